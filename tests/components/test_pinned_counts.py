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
    return f"{simulation.key} {hashlib.sha256(tally.astype('<i8').tobytes()).hexdigest()[:16]}"


def test_every_component_is_pinned():
    assert {*GAMES, *SHUFFLES} <= CASES.keys() == PINNED.keys()


@pytest.mark.parametrize("name", CASES)
def test_counts_are_as_pinned(name):
    assert pin(name) == PINNED[name]


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 features")
def test_counts_are_the_same_without_vector_instructions(tmp_path):
    from numpy._core._multiarray_umath import __cpu_dispatch__

    scalar = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "-sse,-sse2",
        "NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__),
        "PIPELINE_CACHE": str(tmp_path),
    }
    no_vector_registers = """
from pipeline.kernels.sorting import _sort
assert not any(name in code for code in _sort.inspect_asm().values() for name in ("%xmm", "%ymm"))
assert _sort.signatures
"""
    output = subprocess.check_output(
        [sys.executable, "-c", PRINT_PINS + no_vector_registers],
        cwd=Path(__file__).parents[2],
        env=os.environ | scalar,
    )
    assert json.loads(output) == PINNED
