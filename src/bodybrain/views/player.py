"""A replay as one self-contained HTML page."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bodybrain.core.records import Recording
from bodybrain.views.camera import ASPECT, follow, torso_x
from bodybrain.views.pages import render


def player_data(recording: Recording) -> dict[str, Any]:
    """What the script in player.html draws. Lengths are rounded to the millimetre."""

    def rounded(values: ArrayLike) -> Any:
        return np.asarray(values, float).round(3).tolist()

    camera, pictures = follow(recording), recording.pictures
    return {
        "step": recording.step_s,
        "aspect": ASPECT,
        "width": camera.width_m,
        "start": camera.start_m,
        "mark": camera.mark_m,
        "centres": rounded(camera.centres_m),
        "ground": rounded(pictures[0].ground),
        "outlines": rounded([picture.outlines for picture in pictures]),
        "joints": rounded([picture.joints for picture in pictures]),
        "touching": [picture.touching.astype(int).tolist() for picture in pictures],
        "distance": rounded(torso_x(recording) - camera.start_m),
        "fitness": rounded(recording.fitness),
    }


def replay_page(recording: Recording, title: str) -> str:
    return render("replay.html", title=title, replay=player_data(recording))
