description: How often does a card follow one of its own colour?
plugins: [$file]   # relative to this file

experiments:
  riffles:
    game: {$name: {cards: $$cards}}
    shuffle: {riffle: $$riffles}
    trials: 100_000
    sweep:
      cards: [5, 10]
      riffles: 1..7
