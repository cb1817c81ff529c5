"""What an audit finds."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from bodybrain.core.records import Results

FRAGILE_BELOW = 0.6
EXPLOIT_BELOW = 0.25
"""Shares of the score that is kept."""

Verdict = Literal["holds", "unchecked", "fragile", "exploit"]
_BY_SEVERITY: tuple[Verdict, ...] = ("holds", "unchecked", "fragile", "exploit")


@dataclass(frozen=True)
class Check:
    name: str
    passed: bool | None
    """None if the check could not be made, or does not apply."""
    detail: str
    implies: Verdict = "holds"

    @property
    def outcome(self) -> str:
        return {True: "passed", False: "FAILED", None: "no verdict"}[self.passed]


@dataclass(frozen=True)
class Audit:
    checks: tuple[Check, ...]

    @property
    def verdict(self) -> Verdict:
        return max((check.implies for check in self.checks), key=_BY_SEVERITY.index)

    def to_json(self) -> dict[str, object]:
        checks = [{"name": c.name, "passed": c.passed, "detail": c.detail} for c in self.checks]
        return {"verdict": self.verdict, "checks": checks}


def kept(name: str, results: Results, score: float, note: str = "", vital: bool = False) -> Check:
    """`vital` marks a change that leaves the true physics as it was."""
    now, lost = results.fitness.mean(), np.count_nonzero(results.failures)
    # In this form the share also makes sense for a score below zero.
    share = 1 - (score - now) / max(abs(score), 1e-9)
    words = f"keeps {share:.0%}" if abs(share) < 10 else "scores"
    detail = f"{words}: {now:.4g} against {score:.4g} {note}".strip()
    detail += f"; {lost} episodes failed" if lost else ""
    if share >= FRAGILE_BELOW:
        return Check(name, True, detail)
    return Check(name, False, detail, "exploit" if vital and share < EXPLOIT_BELOW else "fragile")
