"""Replays, reports and exported brains."""

import json
import re
import runpy
from html.parser import HTMLParser

import imageio_ffmpeg
import numpy as np
import pytest
from PIL import Image, ImageColor

import bodybrain
from bodybrain.views.camera import ASPECT, follow
from bodybrain.views.palette import THEME
from conftest import tiny_run

HOSTILE = "</script><img src=x>'''\"\"\"$\\x{"


def tags(path):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(path.read_text(encoding="utf-8"))
    return found


@pytest.fixture(scope="module")
def recording(walker):
    return walker.champion.record(walker.seeds("test")[0])


def test_a_replay_is_the_first_test_episode(walker, recording):
    assert recording.fitness[-1] == pytest.approx(bodybrain.evaluate(walker, episodes=1)["fitness"])


def test_the_camera_keeps_the_robot_in_view(recording):
    camera = follow(recording)
    points = np.array([picture.outlines.reshape(-1, 2) for picture in recording.pictures])
    reach = abs(points - camera.centres_m[:, None]).max(axis=(0, 1))
    assert (reach < [camera.width_m / 2, camera.width_m / ASPECT / 2]).all()


def test_gif(walker, tmp_path):
    with Image.open(bodybrain.replay(walker, tmp_path / "walker.GIF")) as gif:
        assert gif.n_frames * gif.info["duration"] == pytest.approx(8000, abs=50)
        gif.seek(100)
        pixels = np.asarray(gif.convert("RGB"), int)
    for colour in ("limb", "ground", "sky"):
        assert (abs(pixels - ImageColor.getrgb(THEME[colour])).max(axis=2) < 30).sum() > 100


def test_mp4(tmp_path):
    path = bodybrain.replay(tiny_run(tmp_path), tmp_path / "-a b:c.mp4", engine="box2d")
    assert imageio_ffmpeg.count_frames_and_secs(path)[0] == 41


def test_pages_stand_alone(walker):
    for name in ("replay.html", "report.html"):
        found = tags(walker.path / name)
        links = [a[key] for _, a in found for key in ("src", "href", "xlink:href") if key in a]
        assert all(link.startswith(("#", "data:")) for link in links)
        assert {"type": "range", "max": "400"}.items() <= next(
            a for t, a in found if t == "input"
        ).items()
    assert [tag for tag, _ in tags(walker.path / "report.html")].count("svg") == 5


def test_the_player_holds_the_episode(walker, recording):
    page = (walker.path / "replay.html").read_text(encoding="utf-8")
    data = json.loads(re.search(r"const replay = (\{.*?\}), theme", page)[1])
    outlines = np.array(data["points"])[:, data["parts"]]
    np.testing.assert_allclose(
        outlines, [p.outlines / data["unit"] for p in recording.pictures], atol=0.51
    )


def test_an_unfinished_run_has_a_report(tmp_path):
    tiny_run(tmp_path, **{"budget.generations": 1})
    (tmp_path / "summary.json").unlink()
    assert "unfinished" in bodybrain.report(tmp_path).read_text(encoding="utf-8")


def test_names_stay_text(tmp_path):
    run = tiny_run(tmp_path, **{"encoding.body": {"part": [{"name": "torso"}, {"name": HOSTILE}]}})
    assert "img" not in [tag for tag, _ in tags(tmp_path / "report.html")]
    module = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))
    assert module["MOTORS"][0][0] == f"{HOSTILE}.motor"


def test_the_exported_brain_acts_as_the_champion_does_over_an_episode(walker, tmp_path):
    brain, champion = (
        runpy.run_path(bodybrain.export(walker, "python", tmp_path / "brain.py"))["Brain"](),
        walker.champion,
    )
    seen = []
    champion.play(
        walker.seeds("test", 1), watch=lambda world, _: seen.append(world.observe()[:, 0].copy())
    )
    brain.reset()
    champion.reset()
    ours = np.array([champion.act(observation) for observation in seen])
    assert ours.std() > 0.1
    np.testing.assert_allclose([brain.act(observation) for observation in seen], ours, atol=1e-4)


def test_export_without_normalisation(tmp_path):
    run = tiny_run(tmp_path, **{"controller.normalise": False})
    brain = runpy.run_path(bodybrain.export(run, "python", tmp_path / "brain.py"))["Brain"]()
    np.testing.assert_allclose(brain.act([9] * 35), run.champion.act([9] * 35), atol=1e-4)
