from pathlib import Path

import pytest

from pipeline.config.loader import load_config
from pipeline.games import GAMES
from tests.exact.sampling import assert_exact_hooks_hold

CONFIGS = sorted((Path(__file__).parents[2] / "configs").glob("*.yaml"))


def simulations(path):
    experiments = load_config(path).experiments
    return [cell.simulation for experiment in experiments for cell in experiment.cells]


def test_every_game_has_a_config():
    assert {played.setting.game.name for path in CONFIGS for played in simulations(path)} == set(
        GAMES
    )


@pytest.mark.parametrize("path", CONFIGS, ids=lambda path: path.stem)
def test_a_config_asks_a_question_and_its_cells_agree_with_their_exact_values(path):
    assert "?" in load_config(path).description
    known = [assert_exact_hooks_hold(played, 1 << 14) for played in simulations(path)]
    assert any(known) != path.stem.startswith("blackjack")  # That game has no exact values.
