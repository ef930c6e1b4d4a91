description: How many riffles make High/Low solitaire fair? A perfectly mixed deck wins half the time.
seed: 1994
defaults:
  deck_size: 52
  trials: 1e8
experiments:
  riffles:
    game: {high_low: {piles: 4}}
    shuffle: [{riffle: $riffles}, cut]
    sweep:
      riffles: 1..12
