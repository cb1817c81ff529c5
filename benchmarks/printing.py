"""Export many bodies of each family, and count what is printable. Then time some large ones.

    uv run python benchmarks/printing.py COUNT [PRESET | RUN_FOLDER | sizes]...

A preset's bodies are random ones that have drifted by 30 mutations. A run's are its generations'
bests and its last population. Half go to STL and half to 3MF, and each file is checked as it is
reloaded.
"""

import re
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy import ndimage
from speed import FOLDERS, measure

import bodybrain
from bodybrain.fabrication.printing import print_files
from bodybrain.fabrication.settings import Print
from bodybrain.runs.sources import load_config


def bodies(source, count):
    rng = np.random.default_rng(0)
    if Path(source).is_dir():
        run = bodybrain.load(source)
        genetics, bests = run.config.experiment.genetics, [one.genome for one in run.lineup(count)]
        genomes = np.concatenate([bests, run.founders("population").genomes])
    else:
        genetics = load_config(source, {}).experiment.genetics
        genomes = genetics.random(count, rng)
        for _ in range(30):
            genomes = genetics.mutate(genomes, rng)
    return [genetics.develop(genome[None])[0] for genome in genomes[:count]]


def survey(source, count):
    outcomes, start = Counter(), time.process_time()
    for number, body in enumerate(bodies(source, count)):
        try:
            print_files(body, ("stl", "3mf")[number % 2], Print(), {})
            outcomes["sound"] += 1
        except bodybrain.UserError as error:
            outcomes[re.sub(r"'.*'|-?\d[\d.]*", "_", str(error).partition(". ")[0])] += 1
    seconds = (time.process_time() - start) / outcomes.total()
    print(f"{source}, {seconds:.2f} s each:", *(f"{n} {why};" for why, n in outcomes.most_common()))


def sizes():
    for side, fill in ((10, 0.6), (30, 0.6), (30, 1.0)):
        rng, path = np.random.default_rng(0), next(FOLDERS).with_suffix(".toml")
        codes = rng.integers(1, 5, (side,) * 3) * (rng.random((side,) * 3) < fill)
        pieces = ndimage.label(codes)[0]
        codes *= pieces == np.bincount(pieces[pieces > 0]).argmax()
        path.write_text(f"grid = {[[''.join(map(str, row)) for row in layer] for layer in codes]}")
        for form in ("stl", "3mf"):
            cost = measure(
                "export", path, "--format", form, "-o", path.with_name(f"{path.stem}{form}.{form}")
            )
            print(
                f"{side} cubed, {fill:.0%} full, as {form}: {cost.cpu_s:.1f} CPU s, "
                f"{cost.peak_mb:.0f} MB"
            )


if __name__ == "__main__":
    for source in sys.argv[2:]:
        sizes() if source == "sizes" else survey(source, int(sys.argv[1]))
