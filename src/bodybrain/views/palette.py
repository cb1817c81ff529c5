"""The colours that all views share. They stay distinct under the common colour blindnesses."""

from functools import cache

import numpy as np

from bodybrain.core.pictures import Picture

THEME = {
    "paper": "#ffffff",
    "sky": "#f2f6fa",
    "water": "#d5e9f5",
    "speck": "#8fb6d0",
    "ground": "#d9d2c3",
    "turf": "#8a806b",
    "ink": "#1d2733",
    "faint": "#66717e",
    "rule": "#dde3ea",
    "torso": "#e4572e",
    "limb": "#2f6fb3",
    "contact": "#f5b82e",
}

SERIES = ("#2f6fb3", "#e4572e", "#228833", "#aa3377", "#ccaa33", "#66ccee", "#66717e")

MATERIALS = {
    "rigid": "#414c5a",
    "soft": "#c3ccd6",
    **dict.fromkeys(("horizontal muscle", "muscle"), "#ee7733"),
    **dict.fromkeys(("vertical muscle", "opposite muscle"), "#3390d0"),
    "root": THEME["torso"],
    "limb": "#5b93cf",
    "on the floor": THEME["contact"],
    "light": "#fff06a",
    **dict.fromkeys(("bar", "spring"), "#8b96a3"),
}
FROM_ABOVE = {
    "robot": THEME["torso"],
    "rival": THEME["limb"],
    "front": THEME["paper"],
    "sensor": THEME["contact"],
    **dict.fromkeys(("wheel", "black"), "#2b333d"),
    "grey": "#a4adb8",
    "white": "#ffffff",
    "red": "#cc3311",
    "green": "#22a06b",
    "blue": "#4b8fe0",
    "yellow": "#eecc33",
}
"""These explain themselves, and so are in no legend."""
SHADES = 4
"""Of a muscle, each way from rest."""


def part_colour(part: int, touching: bool) -> str:
    return THEME["torso" if part == 0 else "contact" if touching else "limb"]


def colour_of(material: str) -> str:
    return MATERIALS.get(material) or FROM_ABOVE.get(material, material)


def fills(picture: Picture) -> list[str]:
    """Each part's colour. A muscle is darker as it contracts, and paler as it lengthens."""
    if not picture.materials:
        return [part_colour(part, flag) for part, flag in enumerate(picture.touching)]
    if picture.actuation is None:
        return [colour_of(material) for material in picture.materials]
    levels = np.rint(SHADES * np.nan_to_num(picture.actuation)).tolist()
    return [
        shaded(MATERIALS[material], 0.4 * level / SHADES)
        for material, level in zip(picture.materials, levels, strict=True)
    ]


@cache
def shaded(colour: str, amount: float) -> str:
    """Towards white by `amount`, or towards black if it is negative."""
    channels = bytes.fromhex(colour[1:])
    return "#" + bytes(round(c + amount * (255 - c if amount > 0 else c)) for c in channels).hex()
