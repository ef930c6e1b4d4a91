"""Past a limit, a config is refused before anything large is built."""

import re
from pathlib import Path

import pytest

from pipeline.simulation.simulation import Simulation
from pipeline.util import limits
from tests.config.samples import experiment

ALIASES = "x-0: &a0 [1, 1]\n" + "".join(
    f"x-{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 35)
)
CHAIN = "x-0: &a0 [1]\n" + "".join(f"x-{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 50))
VARIABLES = [f"  v{n}: {{x: [{f'$v{n + 1}, ' * 10}]}}" for n in range(12)] + ["  v12: [cut]"]
REPEATS = "{repeat: {times: 9999, steps: {repeat: {times: 9999, steps: cut}}}}"
DICE = "game: {dice: {player: [1], opponent: [2], rounds: $n}}"


def match(*lines):
    return experiment("game: match", *lines)


PAST_A_LIMIT = {
    "file": ("#" * 1_000_001, limits.MAX_FILE_BYTES),
    "nesting": ("a: " + "[" * 100_000, limits.MAX_NESTING),
    "nesting by aliases": (CHAIN, limits.MAX_NESTING),
    "aliases": (ALIASES, limits.MAX_EXPANSION),
    "variables": (match("shuffle: $v0", "sweep:", *VARIABLES), limits.MAX_EXPANSION),
    "one range": (match("seed: 1..1e30"), limits.MAX_CELLS),
    "a product": (match("seed: 1..1e6", "deck_size: [4, 8]"), limits.MAX_CELLS),
    "a sum": (match("seed: 1..1e6") + "  f: {game: match}", limits.MAX_CELLS),
    "dimensions": (match("sweep:", *(f"  v{n}: [1]" for n in range(21))), limits.MAX_DIMENSIONS),
    "experiments": (
        "experiments:\n" + "".join(f"  e{n}:\n" for n in range(1001)),
        limits.MAX_EXPERIMENTS,
    ),
    "deck": (match("deck_size: 4097"), limits.MAX_DECK_SIZE),
    "the end of a sweep": (match("deck_size: 2..4097", "seed: 1..2"), limits.MAX_DECK_SIZE),
    "steps": (match(f"shuffle: {REPEATS}"), limits.MAX_STEPS),
    "times": (match("shuffle: {swaps: 100001}"), limits.MAX_TIMES),
    "rounds": (experiment(DICE, "sweep: {n: 1..10001}"), limits.MAX_ROUNDS),
    "trials": (match("trials: 1_000_000_000_000_001"), limits.MAX_TRIALS),
    "seed": (match("seed: 2^64"), limits.MAX_SEED),
    "dataset": (match("deck_size: 4096", "seed: 1..100k"), limits.MAX_COUNTS),
    "name": (f"name: {'n' * 121}\n{match()}", limits.MAX_NAME_BYTES),
    "label": (match("seed: $n", f"sweep: {{n: {{{'n' * 1001}: 1}}}}"), limits.MAX_LABEL_LENGTH),
}


@pytest.mark.parametrize(("content", "limit"), PAST_A_LIMIT.values(), ids=PAST_A_LIMIT)
def test_the_limit_is_named_and_few_cells_are_built(refusal, monkeypatch, content, limit):
    built = []
    build = Simulation.__post_init__
    monkeypatch.setattr(Simulation, "__post_init__", lambda self: built.append(build(self)))
    assert f"past the limit of {limit:,}" in refusal(content)
    assert len(built) < 300


def test_the_limits_themselves_are_allowed(load):
    steps = "shuffle: {repeat: {times: 5000, steps: [cut, {swaps: 100000}]}}"
    config = load(match("deck_size: 4096", "trials: 1e15", f"seed: {2**64 - 1}", steps))
    assert len(config.experiments[0].cells[0].simulation.setting.shuffle) == limits.MAX_STEPS


@pytest.mark.slow
def test_a_million_cells_load(load):
    (only,) = load(match("seed: 1..1000", "shuffle: {swaps: $n}", "sweep: {n: 1..1k}")).experiments
    assert len({cell.simulation.key for cell in only.cells}) == limits.MAX_CELLS


def test_the_manual_states_every_limit():
    page = (Path(__file__).parents[2] / "docs" / "configs.md").read_text("utf-8")
    stated = set(re.findall(r"\d[\d,]*\d", page.partition("## Limits")[2]))
    values = {value for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert {f"{value:,}" for value in values} <= stated
