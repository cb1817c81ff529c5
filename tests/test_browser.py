"""The HTML pages in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

import bodybrain
from conftest import stored

CHROMIUM = shutil.which("chromium")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed")

LISTEN = """<script>
const errors = [];
addEventListener("error", event => errors.push(event.message ?? "a file did not load"), true);
</script>"""
PROBE = """<script>
addEventListener("load", () => {
  const found = {errors, frames: [], fetched: performance.getEntriesByType("resource").length};
  const scrubber = document.getElementById("scrubber");
  for (const place of scrubber ? [0, scrubber.max] : []) {
    scrubber.value = place;
    scrubber.dispatchEvent(new Event("input"));
    const pixels = view.getContext("2d").getImageData(0, 0, view.width, view.height).data;
    const words = new Uint32Array(pixels.buffer), sum = words.reduce((a, b) => a + b, 0);
    found.frames.push({colours: new Set(words).size, sum, readout: readout.value});
  }
  const pictures = [...document.querySelectorAll("svg, img")];
  found.pictures = pictures.filter(picture => picture.clientHeight > 20).length;
  found.overflow = document.documentElement.scrollWidth - innerWidth;
  document.title = JSON.stringify(found);
});
</script>"""


def opened(page, folder):
    """What a script finds in the page, once it has loaded."""
    text = page.read_text(encoding="utf-8").replace("<title>", LISTEN + "<title>", 1)
    (probed := folder / "probed.html").write_text(text + PROBE, encoding="utf-8")
    quiet = "gpu", "quic", "background-networking", "component-update", "sync"
    options = [*(f"--disable-{name}" for name in quiet), f"--user-data-dir={folder / 'profile'}"]
    options += ["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = [CHROMIUM, "--headless", "--no-first-run", *options, "--dump-dom", probed.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    found = json.loads(html.unescape(re.search("<title>(.*?)</title>", dom)[1]))
    assert (found["errors"], found["fetched"]) == ([], 0)
    assert found["overflow"] <= 0
    return found


@pytest.mark.parametrize("preset", ["cells", "sims-swimmer", "navigation"])
def test_a_replay_draws_and_scrubs_to_its_score(preset, tmp_path):
    run = stored(preset, tmp_path)
    first, last = opened(bodybrain.replay(run, tmp_path / "replay.html"), tmp_path)["frames"]
    assert min(first["colours"], last["colours"]) > 20
    assert first["sum"] != last["sum"]
    fitness = bodybrain.evaluate(run, episodes=1)["fitness"]
    assert float(last["readout"].split()[-1]) == pytest.approx(fitness, abs=0.06)


def test_a_report_shows_its_figures_and_its_player(walker, tmp_path):
    found = opened(walker.path / "report.html", tmp_path)
    assert found["pictures"] >= 3
    assert found["frames"][1]["colours"] > 20


def test_a_circuit_s_report_shows_its_schematic(tmp_path):
    assert opened(bodybrain.report(stored("circuit", tmp_path)), tmp_path)["pictures"] >= 2
