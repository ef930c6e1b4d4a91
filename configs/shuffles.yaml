description: How do the casino, shelf, overhand and naive shuffles compare?
defaults:
  trials: 2e6
experiments:
  # No one number ranks shuffles. Each fails a different test, so hold each row against `perfect`.
  measures:
    game: {mixing: {positions: true}}
    shuffle: $house
    sweep: &houses
      house:
        perfect: uniform
        seven_riffles: {riffle: 7}
        casino: [{riffle: 2}, strip, riffle, cut]
        shelf: {shelf: {shelves: 10}}
        overhand: {overhand: 10}
        naive: naive_swap
  guesses:
    game: {guess: $strategy}
    shuffle: $house
    sweep:
      <<: *houses
      strategy: [riffle, shelf]
