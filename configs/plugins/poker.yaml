description: Which poker hands does a poor shuffle of a new deck deal?
plugins: [poker.py, wash.py]

experiments:
  hands:
    game: {poker: {players: 4}}
    shuffle: $house
    trials: 1e6
    sweep:
      house:
        perfect: uniform
        three riffles: [{riffle: 3}, cut]
        overhand: [{overhand: 5}, cut]
        washed: [{wash: {reach: 10, times: 2}}, cut]
