"""The colours that all views share. They stay distinct under the common colour blindnesses."""

THEME = {
    "paper": "#ffffff",
    "sky": "#f2f6fa",
    "ground": "#d9d2c3",
    "turf": "#8a806b",
    "ink": "#1d2733",
    "faint": "#66717e",
    "rule": "#dde3ea",
    "torso": "#e4572e",
    "limb": "#2f6fb3",
    "contact": "#f5b82e",
}


def part_colour(part: int, touching: bool) -> str:
    return THEME["torso" if part == 0 else "contact" if touching else "limb"]
