"""A lab in which robots' bodies and brains evolve together.

Each command of the command line is a function here. Names load on first use, so that importing
the package, and `bodybrain --help`, cost nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bodybrain.core.errors import BodyBrainError as BodyBrainError
    from bodybrain.core.errors import UserError as UserError
    from bodybrain.core.noise import Noise as Noise
    from bodybrain.morphology.ground import Ground as Ground
    from bodybrain.runs.adapting import adapt as adapt
    from bodybrain.runs.catalogue import init as init
    from bodybrain.runs.catalogue import list as list
    from bodybrain.runs.circuits import circuit as circuit
    from bodybrain.runs.conduct import resume as resume
    from bodybrain.runs.conduct import run as run
    from bodybrain.runs.examine import audit as audit
    from bodybrain.runs.examine import evaluate as evaluate
    from bodybrain.runs.examine import load as load
    from bodybrain.runs.examine import plot as plot
    from bodybrain.runs.examine import replay as replay
    from bodybrain.runs.exporting import export as export
    from bodybrain.runs.stored import Run as Run
    from bodybrain.studies.conduct import study as study
    from bodybrain.studies.stored import Study as Study
    from bodybrain.studies.stored import report as report
    from bodybrain.tasks.linkage import LinkageTask as LinkageTask

_HOMES = {
    "core.errors": ("BodyBrainError", "UserError"),
    "core.noise": ("Noise",),
    "morphology.ground": ("Ground",),
    "runs.adapting": ("adapt",),
    "runs.catalogue": ("init", "list"),
    "runs.circuits": ("circuit",),
    "runs.conduct": ("run", "resume"),
    "runs.examine": ("load", "evaluate", "audit", "replay", "plot"),
    "runs.exporting": ("export",),
    "runs.stored": ("Run",),
    "studies.conduct": ("study",),
    "studies.stored": ("Study", "report"),
    "tasks.linkage": ("LinkageTask",),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"bodybrain.{module}"), name)
    raise AttributeError(f"module 'bodybrain' has no attribute '{name}'")


def __dir__() -> tuple[str, ...]:
    return tuple(name for names in _HOMES.values() for name in names)
