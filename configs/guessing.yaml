description: >-
  How many of 52 cards can you name before they are turned? This is Bayer and Diaconis's guessing
  table, with the same question for a casino's shelf machine.
defaults:
  trials: 4e6
experiments:
  riffles:
    game: {guess: riffle}
    shuffle: {riffle: $riffles}
    sweep:
      riffles: 1..10
  shelf_machine:
    game: {guess: shelf}
    shuffle: {shelf: {shelves: 10, times: $machine_passes}}
    sweep:
      machine_passes: 1..2
  uniform:
    game: guess
    shuffle: uniform
