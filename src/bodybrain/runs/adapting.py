"""Finding, in a few trials, a behaviour in a map that still works after damage."""

from typing import Any

import numpy as np

from bodybrain.core.errors import UserError
from bodybrain.core.files import AnyPath
from bodybrain.evaluation.robot import Robot
from bodybrain.runs import examine
from bodybrain.runs.dotted import Dotted
from bodybrain.runs.stored import Run
from bodybrain.search.adaptation import trial_and_error

MOST_TRIALS = 1000


def adapt(
    run: Run | AnyPath,
    *,
    settings: Dotted | None = None,
    engine: str | None = None,
    trials: int = 20,
    seed: int | None = None,
) -> dict[str, Any]:
    """Try cells of a run's map in a changed world, such as `{"task.dead": ["knee.motor"]}`.

    A trial is one episode. The champion, and the cell that did best, are then tested there.
    """
    run = examine.load(run)
    if (elites := run.elites) is None:
        raise UserError(
            f'{run.path} has no map to adapt from. Evolve with the search "map-elites".'
        )
    if not 1 <= trials <= MOST_TRIALS:
        raise UserError(f"There cannot be {trials} trials. Give 1 to {MOST_TRIALS:,}.")
    if not run.config.experiment.genetics.same_body(elites.genomes, elites.genomes[::-1]).all():
        raise UserError(
            "The cells of this map have different bodies, and a damaged robot cannot change its "
            "own. Evolve the map with encoding.evolve_body = false."
        )
    champion, seeds = run.robot(None, engine, settings), iter(run.seeds("adaptation", trials, seed))

    def robot(row: int) -> Robot:
        return Robot(champion.experiment, run.elite(row))

    def trial(row: int) -> float:
        return float(robot(row).play(np.array([next(seeds)])).fitness[0])

    tried = trial_and_error(elites.behaviours, elites.fitness, trial, trials)
    best, test = max(tried, key=tried.__getitem__), run.seeds("test", seed=seed)
    return {
        "trials": [
            {"individual": f"cell:{elites.cells[r]}", "fitness": f} for r, f in tried.items()
        ],
        "individual": f"cell:{elites.cells[best]}",
        "fitness": float(robot(best).play(test).fitness.mean()),
        "champion_fitness": float(champion.play(test).fitness.mean()),
    }
