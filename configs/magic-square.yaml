description: Does the magic-square trick survive every redeal?
defaults:
  trials: 1e7
experiments:
  redeals:
    game: {magic_square: {gathers: $gathers, rounds: $rounds}}
    shuffle: uniform
    sweep:
      rounds: [1, 12]
      gathers: 0..5
