description: >-
  Which card packet should you pick, and with two copies, or over a dozen rounds?
  What if the packets are badly mixed?
defaults:
  trials: 4e6
experiments:
  # Each pair of packets stands once: `lose` is the other packet's chance of a win.
  well_mixed:
    game:
      packets: {player: $pair.player, opponent: $pair.opponent, copies: $copies, rounds: $rounds}
    shuffle: uniform
    sweep:
      pair: &pairs
        green_v_red: {player: cards.green, opponent: cards.red}
        blue_v_green: {player: cards.blue, opponent: cards.green}
        red_v_blue: {player: cards.red, opponent: cards.blue}
      copies: [1, 2]
      rounds: [1, 12]
  # The packets start with their lowest cards on top.
  one_riffle:
    game:
      packets: {player: $pair.player, opponent: $pair.opponent, rounds: $rounds}
    shuffle: riffle
    sweep:
      pair: *pairs
      rounds: [1, 12]
