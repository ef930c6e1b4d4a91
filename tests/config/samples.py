"""Configs and comparisons that these tests share."""

import json

from pipeline.config.loader import load_config

CLEAN = """\
name: houses
description: Seven riffles do not make this game fair.
seed: 1994
confidence: 0.9
interval: exact
defaults: {deck_size: 52, trials: 1000000}
experiments:
  riffles:
    game: high_low
    shuffle: [{riffle: $riffles}, cut]
    sweep: {riffles: 1..3}
  houses:
    game: {match: {lose_at: 3}}
    deck_size: [24, 52]
    shuffle: $house
    sweep:
      house:
        perfect: uniform
        Café 洗牌: [{riffle: 2}, strip, riffle, {cut: uniform}]
    exclude: [{deck_size: 24, house: perfect}]
    trials: {half_width: 0.0001, max: 1000000000, metric: fair_odds}
  dice:
    game: {dice: {player: rowett.green, opponent: [1, 2, 3]}}
"""


def experiment(*lines):
    """A config whose one experiment has these lines, the first of them on line 3."""
    return "experiments:\n  e:\n" + "".join(f"    {line}\n" for line in lines)


def same_cells(first, second):
    # Unlike ==, repr tells 1 from 1.0 and True, and sees the order of a mapping.
    return repr(first.experiments) == repr(second.experiments)


def same_run(first, second):
    return same_cells(first, second) and json.dumps(first.resolved) == json.dumps(second.resolved)


def reloaded(config):
    stored = json.loads(json.dumps(config.resolved, allow_nan=False))
    return load_config(stored, plugins=config.plugins)
