"""The same seed gives the same counts in every release, on every CPU.

If a change has to alter a component's counts, raise its `revision` and then pin the new ones.
"""

import hashlib
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

import pytest

from pipeline.games import GAMES
from pipeline.kernels.blocks import BLOCK
from pipeline.shuffles import SHUFFLES
from pipeline.simulation.compiler import is_compiled_game
from tests.components.cases import CASES

PINNED = json.loads(Path(__file__).with_name("pinned_counts.json").read_text())
FAR = 2**33 * BLOCK

PRINT_PINS = """
import json
from tests.components.test_pinned_counts import CASES, pin
print(json.dumps({name: pin(name) for name in CASES}, indent=1))
"""


def pin(name):
    """The cell's key, and a hash of the counts of its first trials and of some far on."""
    simulation = CASES[name]
    tally = simulation.tally(0, BLOCK + 500) + simulation.tally(FAR, FAR + BLOCK)
    dense, *others = tally.plain()
    content = dense if tally.is_dense else dense + repr(others).encode()
    return f"{simulation.key} {hashlib.sha256(content).hexdigest()[:16]}"


def test_every_component_is_pinned():
    assert {*GAMES, *SHUFFLES} <= CASES.keys() == PINNED.keys()


@pytest.mark.parametrize("name", CASES)
def test_counts_are_as_pinned(name):
    assert pin(name) == PINNED[name]


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 features")
@pytest.mark.parametrize("is_compiled", [False, True])
def test_counts_are_the_same_without_vector_instructions(tmp_path, is_compiled):
    """x86-64 passes floats in SSE registers, so compiled games, which use floats, keep those."""
    from numpy._core._multiarray_umath import __cpu_dispatch__

    names = [name for name in CASES if is_compiled_game(CASES[name].setting.game) == is_compiled]
    scalar = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "" if is_compiled else "-sse,-sse2",
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "PIPELINE_CACHE": str(tmp_path),
    }
    no_vector_registers = """
import inspect
from pipeline.kernels.sorts import _sorter
sort = inspect.getclosurevars(_sorter(13)).nonlocals["compiled"]
assert not any(name in code for code in sort.inspect_asm().values() for name in ("%xmm", "%ymm"))
assert sort.signatures
"""
    program = PRINT_PINS.replace("in CASES", f"in {names}")
    output = subprocess.check_output(
        [sys.executable, "-c", program + ("" if is_compiled else no_vector_registers)],
        cwd=Path(__file__).parents[2],
        env=os.environ | scalar,
    )
    assert json.loads(output) == {name: PINNED[name] for name in names} != {}
