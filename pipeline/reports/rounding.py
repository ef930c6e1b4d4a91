"""Numbers as text, with the digits that their intervals support."""

import math
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Context, Decimal

_WIDTH_DIGITS = 2
_SMALLEST_FIXED = Decimal("1e-5")
_LARGEST_FIXED = Decimal("1e9")
_CONTEXT = Context(prec=700)  # enough for any float


def supported_decimals(estimate: float, low: float, high: float) -> int | None:
    """Return the decimal places that give two digits of the interval's half-width."""
    # Fair odds have no upper bound when there was no win, and then no finite estimate either.
    widths = ((high - low) / 2, estimate - low, abs(low))
    half_width = next(filter(math.isfinite, widths), 0)
    if half_width <= 0:
        return None
    return max(0, _WIDTH_DIGITS - 1 - math.floor(math.log10(half_width)))


def interval_texts(estimate: float, low: float, high: float) -> tuple[str, str, str]:
    """Return the three rounded alike. The bounds round outward, so what is shown still holds."""
    decimals = supported_decimals(estimate, low, high)
    if decimals is None:
        return exact_text(estimate), exact_text(low), exact_text(high)
    return (
        _rounded(estimate, decimals, ROUND_HALF_EVEN),
        _rounded(low, decimals, ROUND_FLOOR),
        _rounded(high, decimals, ROUND_CEILING),
    )


def exact_text(value: float, digits: int = 6, *, decimals: int | None = None) -> str:
    """Return `value` to that many digits or decimals, or more if it would look like a whole one."""
    if not math.isfinite(value) or value == 0:
        return _rounded(value, 0, ROUND_HALF_EVEN)
    if abs(value) >= _LARGEST_FIXED:
        return f"{value:.{digits - 1}e}"
    places = max(decimals or 0, digits - 1 - math.floor(math.log10(abs(value))))
    off_whole = abs(value - round(value))
    if off_whole > 1e-13 * abs(value):
        places = max(places, -math.floor(math.log10(off_whole)))
    mantissa, e, exponent = _rounded(value, places, ROUND_HALF_EVEN).partition("e")
    if "." in mantissa and math.isclose(float(mantissa + e + exponent), value, rel_tol=1e-13):
        mantissa = mantissa.rstrip("0").removesuffix(".")
    return mantissa + e + exponent


def z_text(z: float) -> str:
    if not math.isfinite(z):
        return exact_text(z)
    return f"{z:+z.1f}".replace("+0.0", "0.0") if abs(z) < 1e4 else f"{z:+.0e}"


def percent_text(fraction: float) -> str:
    return f"{Decimal(repr(fraction)).scaleb(2):f}%"


def on_decimal_points(texts: Sequence[str]) -> list[str]:
    """Pad numbers on the right, so that their points line up once they are set flush right."""
    tails = [len(text) - text.index(".") if "." in text else 0 for text in texts]
    longest = max(tails, default=0)
    return [text + " " * (longest - tail) for text, tail in zip(texts, tails, strict=True)]


def _rounded(value: float, decimals: int, rounding: str) -> str:
    if not math.isfinite(value):
        return "" if math.isnan(value) else str(value)
    step = Decimal(1).scaleb(-decimals)
    number = Decimal(repr(float(value))).quantize(step, rounding, _CONTEXT)
    if number == 0:
        return "0" if decimals > 6 else f"{number:zf}"
    return f"{number:e}" if abs(number) < _SMALLEST_FIXED else f"{number:f}"
