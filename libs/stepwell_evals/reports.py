"""What an evaluation has found, as `--json` prints it."""

from collections.abc import Sequence
from math import comb
from statistics import fmean
from typing import Literal, TypeAlias

from stepwell_evals.cases import Call
from stepwell_protocol.base import Json, Message
from stepwell_protocol.runs import Usage

Outcome: TypeAlias = Literal["passed", "failed", "error"]
"""An error has a cause outside the agent, and says nothing about it."""


class Played(Message):
    run_id: str
    task: str
    answer: Json
    calls: list[Call]
    models: list[str]
    usage: Usage


class Trial(Message):
    case: str
    side: str
    repeat: int
    outcome: Outcome
    faults: tuple[str, ...]
    scores: dict[str, float]
    seconds: float
    turns: list[Played]


class Summary(Message):
    name: str
    models: list[str]
    passed: int
    failed: int
    errors: int
    pass_k: list[float]
    """From k = 1: the chance that a case passes k times out of k."""
    scores: dict[str, float]
    model_calls: int
    tokens: int
    cost_usd: float | None
    seconds: float


class Report(Message):
    ok: bool
    """Every trial was made, and the last side has reached the threshold."""
    complete: bool
    threshold: float
    repeats: int
    cases: list[str]
    skipped: list[str]
    sides: list[Summary]
    trials: list[Trial]

    def of(self, case: str, side: str) -> list[Trial]:
        return [each for each in self.trials if (each.case, each.side) == (case, side)]

    def standing(self, case: str, side: str) -> str:
        outcomes = [each.outcome for each in self.of(case, side)]
        if self.repeats == 1 or not outcomes:
            return outcomes[0] if outcomes else "not run"
        errors = outcomes.count("error")
        return f"{outcomes.count('passed')} of {len(outcomes)}" + f", {errors} in error" * bool(errors)

    def figures(self) -> list[list[str]]:
        """Rows of a label, and a value for each side."""
        names = dict.fromkeys(name for side in self.sides for name in side.scores)
        columns = [
            {
                "Model": ", ".join(side.models) or "-",
                "Passed": f"{side.passed} of {side.passed + side.failed + side.errors}",
                "Errors": str(side.errors),
                **{f"pass^{k}": _share(dict(enumerate(side.pass_k, 1)).get(k)) for k in sorted({1, self.repeats})},
                **{f"Score for {name.replace('_', ' ')}": _share(side.scores.get(name)) for name in names},
                "Model calls": f"{side.model_calls:,}",
                "Tokens": f"{side.tokens:,}",
                "Cost": "unknown" if side.cost_usd is None else f"${side.cost_usd:,.4f}",
                "Seconds": f"{side.seconds:,.1f}",
            }
            for side in self.sides
        ]
        return [[label, *(column[label] for column in columns)] for label in columns[0]]

    def verdict(self) -> str:
        if not self.complete:
            due = len(self.cases) * len(self.sides) * self.repeats
            return f"Stopped after {len(self.trials)} of {due} trials."
        last = self.sides[-1]
        reached = f"pass^{self.repeats}{f' of {last.name}' * (len(self.sides) > 1)} is {_share(last.pass_k[-1])}"
        return f"{reached}, which {'meets' if self.ok else 'is below'} the threshold of {_share(self.threshold)}."


def report(
    trials: Sequence[Trial], cases: list[str], skipped: list[str], sides: Sequence[str], repeats: int, threshold: float
) -> Report:
    trials = sorted(trials, key=lambda each: (cases.index(each.case), sides.index(each.side), each.repeat))
    summaries = [_summary(side, [each for each in trials if each.side == side], repeats) for side in sides]
    complete = len(trials) == len(cases) * len(sides) * repeats
    return Report(
        ok=complete and summaries[-1].pass_k[-1] >= threshold,
        complete=complete,
        threshold=threshold,
        repeats=repeats,
        cases=cases,
        skipped=skipped,
        sides=summaries,
        trials=trials,
    )


def averaged(scores: Sequence[dict[str, float]]) -> dict[str, float]:
    names = dict.fromkeys(name for each in scores for name in each)
    return {name: round(fmean(each[name] for each in scores if name in each), 4) for name in names}


def _summary(name: str, trials: Sequence[Trial], repeats: int) -> Summary:
    passes: dict[str, list[bool]] = {}
    for trial in trials:
        passes.setdefault(trial.case, []).append(trial.outcome == "passed")
    chances = [
        [comb(sum(each), k) / comb(len(each), k) for each in passes.values() if len(each) >= k]
        for k in range(1, repeats + 1)
    ]
    outcomes, turns = [each.outcome for each in trials], [turn for each in trials for turn in each.turns]
    costs = [turn.usage.cost_usd for turn in turns if turn.usage.model_calls]
    return Summary(
        name=name,
        models=[*dict.fromkeys(model for turn in turns for model in turn.models)],
        passed=outcomes.count("passed"),
        failed=outcomes.count("failed"),
        errors=outcomes.count("error"),
        pass_k=[fmean(each) for each in chances if each],
        scores=averaged([each.scores for each in trials]),
        model_calls=sum(turn.usage.model_calls for turn in turns),
        tokens=sum(turn.usage.prompt_tokens + turn.usage.completion_tokens for turn in turns),
        cost_usd=None if None in costs or not costs else sum(filter(None, costs)),
        seconds=round(sum(each.seconds for each in trials), 3),
    )


def _share(value: float | None) -> str:
    return "-" if value is None else f"{round(value * 100, 1):g}%"
