description: >-
  Which Rowett or Efron die should you pick, and with two copies, or over a dozen rounds?
defaults:
  trials: 1e7
experiments:
  # Each pair of dice stands once: `lose` is the other die's chance of a win.
  rowett:
    game:
      dice: {player: $pair.player, opponent: $pair.opponent, copies: $copies, rounds: $rounds}
    sweep:
      pair:
        green_v_red: {player: rowett.green, opponent: rowett.red}
        blue_v_green: {player: rowett.blue, opponent: rowett.green}
        red_v_blue: {player: rowett.red, opponent: rowett.blue}
      copies: [1, 2]
      rounds: [1, 12]
  efron:
    game:
      dice: {player: $pair.player, opponent: $pair.opponent, copies: $copies, rounds: $rounds}
    sweep:
      pair:
        a_v_b: {player: efron.a, opponent: efron.b}
        b_v_c: {player: efron.b, opponent: efron.c}
        c_v_d: {player: efron.c, opponent: efron.d}
        d_v_a: {player: efron.d, opponent: efron.a}
        c_v_a: {player: efron.c, opponent: efron.a}
        b_v_d: {player: efron.b, opponent: efron.d}
      copies: [1, 2]
      rounds: [1, 12]
