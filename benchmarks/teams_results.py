"""The controls of a team's runs: muted, larger, and how honest the last generation's signals are.

uv run python benchmarks/teams_results.py RUN...
"""

import statistics
import sys

import bodybrain


def controls(path):
    run = bodybrain.load(path)
    task, last = run.config.experiment.task, run.summary["generations"]
    changes = {"muted": {"task.muted": True}}
    if run.config.names["task"] == "path-formation":
        discs = [
            p.model_dump() | {"x_m": x, "y_m": 2.5}
            for p, x in zip(task.patches, (1.5, 3.5), strict=True)
        ]
        far = {"task.robots": 50, "task.size_m": [5, 5], "task.patches": discs, "task.steps": 6000}
        changes |= {
            "alone": {"task.robots": 1},
            "50 far": far,
            "50 far, muted": far | changes["muted"],
        }
    if task.grip != "none":
        changes = {
            "ring of 8": {"task.robots": 8, "task.grip": "ring"},
            "loose": {"task.links": "loose"},
        }
    figures = {"test": run.summary["test_fitness"]}
    for name, settings in changes.items():
        figures[name] = bodybrain.evaluate(run, settings=settings, episodes=16)["fitness"]
    latest = bodybrain.evaluate(run, individual=last)
    return figures | {
        "last": latest["fitness"],
        "last bits": latest["measures"].get("signal_bits", 0),
    }


if __name__ == "__main__":
    rows = [controls(path) for path in sys.argv[1:]]
    for name in rows[0]:
        values = [row[name] for row in rows]
        print(f"{name}: {statistics.median(values):.3g} of", ", ".join(f"{v:.3g}" for v in values))
