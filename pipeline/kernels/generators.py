"""One SFC64 generator, for one trial. Its state is a tuple, which stays in the CPU's registers."""

import functools
from collections.abc import Callable
from typing import Any

from numba import extending
from numpy import int64, uint64

from pipeline.kernels.addresses import high_word, peek, poke

GeneratorState = tuple[uint64, uint64, uint64, uint64]
Implementation = Callable[..., Any] | None

# Not strict, or a lambda would be refused for lacking annotations.
INLINE: dict[str, Any] = {"jit_options": {"forceinline": True}, "strict": False}

inlined: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.register_jitable(
    forceinline=True
)


def by_types(choose: Callable[..., Implementation]) -> Callable[..., Any]:
    """A function for compiled code, from one that is given Numba's types and returns the body."""

    @functools.wraps(choose)
    def function(*arguments: Any) -> Any:
        raise NotImplementedError("It exists only in compiled code.")

    extending.overload(function, **INLINE)(choose)
    return function


@inlined
def seeded(words: int) -> GeneratorState:
    return uint64(peek(words, 0)), uint64(peek(words, 1)), uint64(peek(words, 2)), uint64(1)


@inlined
def load(address: int) -> GeneratorState:
    a, b, c, _ = seeded(address)
    return a, b, c, uint64(peek(address, 3))


@inlined
def save(address: int, state: GeneratorState) -> None:
    poke(address, 0, state[0])
    poke(address, 1, state[1])
    poke(address, 2, state[2])
    poke(address, 3, state[3])


@inlined
def step(state: GeneratorState) -> tuple[uint64, GeneratorState]:
    a, b, c, counter = state
    word, rotated = a + b + counter, c << uint64(24) | c >> uint64(40)
    return word, (b ^ b >> uint64(11), c + (c << uint64(3)), rotated + word, counter + uint64(1))


@inlined
def step_below(state: GeneratorState, bound: uint64) -> tuple[int64, GeneratorState]:
    """Lemire's method: word * bound overflows into the draw, and a few low parts are redrawn."""
    word, state = step(state)
    while word * bound < bound and word * bound < (uint64(0) - bound) % bound:
        word, state = step(state)
    return int64(high_word(word, bound)), state


@inlined
def below(address: int, count: int) -> Any:
    """A number below `count`, from the generator that is kept at that address."""
    if count < 1:
        raise ValueError("there is nothing to draw from")
    draw, state = step_below(load(address), uint64(count))
    save(address, state)
    return draw


@inlined
def spawned(address: int) -> GeneratorState:
    """A new generator, seeded by the one that is kept at that address."""
    a, state = step(load(address))
    b, state = step(state)
    c, state = step(state)
    save(address, state)
    return a, b, c, uint64(1)
