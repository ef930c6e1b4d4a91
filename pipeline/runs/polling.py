"""Waiting a limited time for another process to do something."""

from collections.abc import Callable
from typing import TypeVar

_SECONDS_BETWEEN_TRIES = 0.3
_Value = TypeVar("_Value")


def poll(
    read: Callable[[], _Value], seconds: float, until: Callable[[_Value], object] = bool
) -> _Value:
    """Call `read` until its value passes `until` or the time is up, and return the last value."""
    import tenacity  # It loads tornado and asyncio, which `ls` and `status` do without.

    return tenacity.Retrying(
        retry=tenacity.retry_if_result(lambda value: not until(value)),
        stop=tenacity.stop_after_delay(seconds),
        wait=tenacity.wait_fixed(_SECONDS_BETWEEN_TRIES),
        retry_error_callback=lambda state: state.outcome and state.outcome.result(),
    )(read)
