"""evorobotpy2's experiment files, as presets with the settings that mean the same."""

import configparser
import math
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from bodybrain.core.errors import UserError, naming, suggest
from bodybrain.core.files import read_text

MAX_BYTES = 20_000
_ES = {"stepsize": 0.01, "noisestddev": 0.02, "samplesize": 20, "wdecay": 0, "saveeach": 60}
_ALGORITHMS: dict[str, dict[str, float]] = {
    "openai-es": {**_ES, "maxmsteps": 1, "symseed": 1},
    "sss": {"maxmsteps": 1, "popsize": 20, "mutation": 0.02, "saveeach": 60},
    "coevo2": {**_ES, "popsize": 80, "selsize": 10, "ngenerations": 1000},
}
_POLICY = {
    "episodes": 1,
    "pepisodes": 1,
    "maxsteps": 1000,
    "nrobots": 1,
    "heterogeneous": 0,
    "nhiddens": 50,
    "nlayers": 1,
    "nhiddens2": 0,
    "architecture": 0,
    "afunction": 2,
    "out_type": 2,
    "bias": 0,
    "winit": 0,
    "wrange": 1,
    "normalize": 0,
    "clip": 0,
    "nbins": 1,
    "action_noise": 0,
    "action_noise_range": 0.01,
}
PHASE = 20
_AS_BUILT = {"encoding.joint_range_deg": 0, "encoding.body_gain": 1, "task.training_variation": 0}
_AS_BUILT |= {"task.training_sensor_noise": 0, "task.training_late_landings": 0}
_WHEELS = {"task.training_variation": 0}, ("task.motor_noise",)
_ENVIRONMENTS: dict[str, tuple[str, Mapping[str, Any], tuple[str, ...]]] = {
    "erdiscrim": ("discrimination", *_WHEELS),
    "erdpole": ("double-pole", {}, ()),
    "erpredprey": ("predator-prey", _WHEELS[0] | {"variant": "marxbot"}, _WHEELS[1]),
    "envbodybraincustom": (
        "walker",
        _AS_BUILT,
        ("task.action_noise", "task.training_action_noise"),
    ),
}
"""Each one's preset, its changes, and its settings for noise on the motors."""


class _Section(dict[str, float]):
    """Its numbers, with the defaults filled in."""

    def __init__(self, name: str, given: Mapping[str, str], defaults: Mapping[str, float]) -> None:
        super().__init__(defaults)
        self._name, self._given = name, given
        for key, text in given.items():
            if key not in defaults:
                raise UserError(f"[{name}] has no key '{key}' here. {suggest(key, defaults)}")
            try:
                self[key] = float(text)
            except ValueError:
                self[key] = math.nan
            if not math.isfinite(self[key]):
                raise UserError(f"[{name}] {key} = {text} is no number. Write it as in 0.02.")

    def require(self, key: str, allowed: Collection[float], where: str = "") -> None:
        if self[key] not in allowed:
            default = "" if key in self._given else ", its default,"
            raise UserError(
                f"[{self._name}] {key} = {self[key]:g}{default} cannot be honoured{where}. "
                f"Set it to {' or '.join(f'{value:g}' for value in allowed)}."
            )


def read_ini(path: Path) -> tuple[str, dict[str, Any]]:
    """A preset, and the dotted settings that make it this experiment."""
    parser = configparser.ConfigParser(
        interpolation=None, inline_comment_prefixes=("#", ";"), default_section="\n"
    )
    lines = read_text(path, MAX_BYTES).splitlines()
    try:
        parser.read_string("\n".join(map(str.strip, lines)), path.name)
    except configparser.Error as error:
        cause = " ".join(str(error).split()).replace("line: ", "line ")
        raise UserError(f"{path} is not a valid .ini file. {cause:.300}") from None
    sections = {name.strip().upper(): dict(parser[name]) for name in parser.sections()}
    with naming(path):
        if sorted(sections) != ["ALGO", "EXP", "POLICY"] or len(parser.sections()) > 3:
            raise UserError("there must be the sections [EXP], [ALGO] and [POLICY], and no more.")
        return _translated(sections)


def _translated(sections: dict[str, dict[str, str]]) -> tuple[str, dict[str, Any]]:
    environment, method = (sections["EXP"].pop(key, "") for key in ("environment", "algo"))
    for key in sections["EXP"]:
        raise UserError(f"[EXP] has no key '{key}'. {suggest(key, ('environment', 'algo'))}")
    if (method := method.lower() or "openai-es") not in _ALGORITHMS:
        raise UserError(f"[EXP] algo = {method} cannot be honoured. Use OpenAI-ES, SSS or coevo2.")
    preset, own, noises = _environment(environment)
    algo = _Section("ALGO", sections["ALGO"], _ALGORITHMS[method])
    policy, contest = _Section("POLICY", sections["POLICY"], _POLICY), preset == "predator-prey"
    if contest != (method == "coevo2"):
        raise UserError(
            "[EXP] algo = coevo2 goes with environment = ErPredprey, and with no other."
        )
    policy.require("nrobots", [1 + contest], f" in {environment}")
    policy.require("heterogeneous", [contest] if contest else [0, 1], f" in {environment}")
    policy.require("action_noise", [0, 1] if noises else [0], f" in {environment}")
    noise = policy["action_noise"] * policy["action_noise_range"]
    settings = {**own, **dict.fromkeys(noises, noise), **_search(method, algo), **_brain(policy)}
    settings |= {"task.episodes": policy["episodes"], "task.steps": policy["maxsteps"]}
    if not contest:
        settings |= {"champion.every": 1, "champion.episodes": policy["pepisodes"]}
    return preset, settings


def _environment(name: str) -> tuple[str, Mapping[str, Any], tuple[str, ...]]:
    if name.lower() in _ENVIRONMENTS:
        return _ENVIRONMENTS[name.lower()]
    if not name or name.startswith("Er") or "Bullet" in name or "Custom" in name:
        raise UserError(
            f"[EXP] environment = {name} cannot be honoured. Use ErDiscrim, ErDpole, ErPredprey, "
            "envBodybrainCustom, or one of Gymnasium's, such as Hopper-v5."
        )
    return (
        "gym",
        {"task.name": f"gym/{name}", "task.stretch_actions": False},
        ("task.action_noise",),
    )


def _search(method: str, algo: _Section) -> dict[str, Any]:
    if method == "sss":
        search = {"search.name": "sss", "search.population": algo["popsize"]}
        search |= {"encoding.mutation_size": algo["mutation"]}
    else:
        algo.require("wdecay", [0, 1])
        search = {"search.name": "openai-es", "search.population": 2 * algo["samplesize"]}
        search |= {"search.sigma": algo["noisestddev"], "search.step_size": algo["stepsize"]}
        search |= {"search.weight_decay": 0.005 * algo["wdecay"]}
    if method == "openai-es":
        algo.require("symseed", [1])
    if method != "coevo2":
        return search | {"budget.steps": round(1e6 * algo["maxmsteps"])}
    sizes = {"size": algo["popsize"], "learners": algo["selsize"], "opponents": algo["selsize"]}
    search |= {f"schedule.{key}": value for key, value in (sizes | {"phase": PHASE}).items()}
    # There the sides take turns to have a phase, and here they have theirs together.
    return search | {"budget.generations": PHASE * math.ceil(algo["ngenerations"] / 2)}


def _brain(policy: _Section) -> dict[str, Any]:
    for key, allowed in {
        "bias": [1],
        "nbins": [1],
        "normalize": [0, 1],
        "winit": [0, 1, 2],
    }.items():
        policy.require(key, allowed)
    policy.require("architecture", range(4))
    policy.require("clip", [policy["normalize"]], f" with normalize = {policy['normalize']:g}")
    kind, units, second = int(policy["architecture"]), policy["nhiddens"], policy["nhiddens2"]
    where = f" with architecture = {kind}"
    policy.require("out_type", [2 if kind else 3], where)
    policy.require(
        "afunction", range(1, 5) if kind == 3 else [2], where
    )  # an LSTM has no use for it
    policy.require("nlayers", [1] if kind else range(1, 9), where)
    layers = [2 * units - second, second] if second and policy["nlayers"] == 2 else None
    brains: list[dict[str, Any]] = [
        {"name": "feedforward", "hidden": layers or [units] * int(policy["nlayers"])},
        {"name": "recurrent", "units": units, "loops": "layers"},
        {"name": "recurrent", "units": units, "loops": "all"},
        {"name": "lstm", "units": units},
    ]
    start = ("unit", "glorot", "uniform")[(1, 0, 2).index(int(policy["winit"]))]
    brain = brains[kind] | {"normalise": bool(policy["normalize"]), "first_weights": start}
    return {f"controller.{k}": v for k, v in (brain | {"weight_range": policy["wrange"]}).items()}
