description: How many riffles make High/Low fair, with four piles and with two? Does a cut help?
defaults:
  trials: 1e7
experiments:
  piles:
    game: {high_low: {piles: $piles}}
    shuffle: [{riffle: $riffles}, $ending]
    sweep:
      piles: [4, 2]
      ending: {cut: cut, no_cut: none}
      riffles: 5..14
