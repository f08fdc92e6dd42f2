"""What the model is told, and the files that its workspace is given. Its figures are all from train."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from ..journal.state import State
from ..judging.evaluation.results import Measurement
from ..judging.measurer import Measurer
from ..models.base import Message, Request
from . import cases, limits
from .budget import Budget
from .cited_rows import without_rows
from .fields import describe_fields
from .memory import Memory
from .orientation import orient
from .overfitting import is_overfitted
from .prompts import Prompts
from .strategy import Plan

HISTORY, SHOWN_TESTS, REGRETTED = 12, 8, 8


@dataclass(frozen=True)
class Brief:
    plan: Plan
    system: str
    prompt: str
    train: Measurement  # the parent's
    test_required: bool
    dropped: dict[str, int]  # the round of each tree that has lost
    command_seconds: float
    files: Callable[[], dict[str, bytes]]  # for the workspace, made only if one is opened
    report: Callable[[Measurement], str]  # what `score` prints

    def request(self, effort: str | None) -> Request:
        return Request(
            system=self.system, messages=(Message(role="user", content=self.prompt),), effort=effort
        )


@dataclass(frozen=True)
class Briefer:
    state: State
    prompts: Prompts
    memory: Memory
    budget: Budget
    for_agent: bool = False

    def calls_left(self, measurer: Measurer) -> int | None:
        """For proposing: one is set aside where a keep is sure to need an audit."""
        left, evaluator = self.budget.calls_left, measurer.evaluator
        return (
            None if left is None else max(left - (not (evaluator.held_out and evaluator.labels_isolated)), 0)
        )

    def brief(self, measurer: Measurer, plan: Plan) -> Brief:
        state, key, tree = self.state, plan.key, plan.footing.parent_tree
        own = plan.track
        track, baseline, parallel = own.goal, own.baseline, state.settings.parallel
        assert baseline
        is_stub = not own.metrics
        train = Measurement(metrics={}) if is_stub else measurer.measure(tree, "train")
        kept = measurer.measure(plan.footing.kept_tree, "train") if plan.footing.unproven else train
        history = [state.whole(row) for row in own.attempts[-HISTORY:]]
        since = [state.whole(row) for row in state.tracks[key.track].attempts[len(own.attempts) :]]
        focus = key.attempt - 1 if parallel > 1 else None
        sample = cases.choose(train.cases, track.sign, str(key), focus, measurer.evaluator.timed)
        last = history[-1] if history and history[-1].status != "keep" else None
        regretted = [
            case
            for case in (last.train.hard_cases if last and last.train else ())
            if last and case.id in last.broken and " characters cut]\n" not in case.input
        ][:REGRETTED]
        failing = [case for case in train.cases if case.passed is False]
        test_required = bool(failing) and not own.noisy and plan.ask != "mend"
        tests = measurer.regression_tests(tree)
        seconds = max(limits.COMMAND_SECONDS, 2 * baseline.seconds)
        prompt = self.prompts.render(
            "round",
            key=key,
            plan=plan,
            parallel=parallel,
            track=track,
            baseline=baseline,
            train=train,
            kept=kept,
            is_stub=is_stub,
            overfitted=not measurer.evaluator.timed and is_overfitted(own, kept),
            code_size=measurer.code_size(tree),
            failing_count=len(failing),
            sample=sample,
            regretted=regretted,
            layout=cases.Layout([*sample.failing, *sample.passing, *regretted]),
            orientation=orient(measurer, tree, train, history),
            fields=describe_fields(measurer.evaluator.train_rows),
            history=history,
            undone={
                row.id for row in own.attempts[-HISTORY:] if row.status == "keep" and row not in own.kept
            },
            earlier_runs=self.memory.earlier_attempts(key.track),
            notes=self.memory.notes(key.track, without=since),
            tests={path: without_rows(measurer.project.text(tree, path)) for path in tests[-SHOWN_TESTS:]},
            test_count=len(tests),
            test_required=test_required,
            calls_left=self.calls_left(measurer),
        )
        system = self.prompts.render(
            "system",
            track=track,
            target=own.target,
            held_out=measurer.evaluator.held_out,
            has_rows=bool(measurer.evaluator.train_rows),
            timed=measurer.evaluator.timed,
            for_agent=self.for_agent,
            steps=limits.STEPS,
            step_output=limits.STEP_OUTPUT,
            step_seconds=round(max(limits.STEP_SECONDS, 2 * baseline.seconds)),
            command_seconds=round(seconds),
            attempt_seconds=round(limits.COMMANDS_AN_ATTEMPT * seconds),
        )
        files = partial(self._files, measurer, plan, train)
        report = partial(self._report, measurer, train)
        return Brief(plan, system, prompt, train, test_required, own.dropped, seconds, files, report)

    def _files(self, measurer: Measurer, plan: Plan, train: Measurement) -> dict[str, bytes]:
        files = {"train.jsonl": measurer.evaluator.train_rows, "results.jsonl": cases.as_jsonl(train.cases)}
        for folder, attempt in self.memory.all_attempts(self.state, plan.key):
            files[f"{folder}/patch.diff"] = (attempt.own_diff or attempt.diff).encode()
            files[f"{folder}/result.md"] = self.prompts.render("attempt", attempt=attempt).encode()
        return {name: content for name, content in files.items() if content}

    def _report(self, measurer: Measurer, parent: Measurement, train: Measurement) -> str:
        fixed, broken = train.flipped(parent)
        sample = cases.choose(
            [case for case in train.cases if not case.passed], measurer.track.sign, "", None
        )
        shown = sorted(sample.failing, key=lambda case: case.id not in broken)[:REGRETTED]
        values = {"fixed": fixed, "broken": broken, "shown": shown, "layout": cases.Layout(shown)}
        return self.prompts.render("score", train=train, parent=parent, **values)
