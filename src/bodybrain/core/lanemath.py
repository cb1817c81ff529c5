"""Elementary functions on `Lanes`. LLVM would call the C library once for each lane."""

import math

from bodybrain.core.jit import inline
from bodybrain.core.lanes import Lanes, as_bits, as_float, floor, maximum, minimum, to_float, where


@inline
def clamp(value: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Limit `value` to [low, high]. A NaN becomes `low`."""
    return minimum(maximum(value, low), high)


@inline
def cos_sin(angle: Lanes) -> tuple[Lanes, Lanes]:
    """Within 3e-7 for angles up to 100 rad."""
    half_turns = floor(angle * (1 / math.pi) + 0.5)
    # Pi in two parts, the first exact in few bits, so that the remainder keeps its digits.
    x = angle - half_turns * 3.140625 - half_turns * (math.pi - 3.140625)
    sign = 1 - 2 * half_turns + 4 * floor(half_turns * 0.5)
    s = x * x
    cos = 1 + s * (-0.49999934 + s * (0.041664 + s * (-0.0013855946 + s * 2.3194e-05)))
    sin = 1 + s * (-0.16666658 + s * (0.0083330506 + s * (-0.00019809043 + s * 2.605159e-06)))
    return sign * cos, sign * x * sin


@inline
def tanh(value: Lanes) -> Lanes:
    """Within 2e-6. A NaN stays NaN."""
    x = minimum(7.0, maximum(-7.0, value))
    s = x * x
    above = 1 + s * (0.12321703 + s * (0.0022926731 + s * 3.9937342e-06))
    below = 1 + s * (0.45654365 + s * (0.021149872 + s * 0.00014393653))
    return x * above / below


@inline
def log2(value: Lanes) -> Lanes:
    """Within 2e-4, for positive normal numbers."""
    bits = as_bits(value)
    m = as_float(bits & 0x007FFFFF | 0x3F800000) - 1
    series = 1.4425321 + m * (-0.71609153 + m * (0.43948596 + m * (-0.22500965 + m * 0.05919897)))
    return to_float(bits >> 23) - 127 + m * series


@inline
def atan2(y: Lanes, x: Lanes) -> Lanes:
    """Within 2e-5 rad."""
    t = minimum(abs(x), abs(y)) / maximum(maximum(abs(x), abs(y)), 1e-30)
    s = t * t
    angle = t * (0.999866 + s * (-0.3302995 + s * (0.180141 + s * (-0.085133 + s * 0.0208351))))
    angle = where(abs(y) > abs(x), math.pi / 2 - angle, angle)
    angle = where(x < 0, math.pi - angle, angle)
    return where(y < 0, -angle, angle)
