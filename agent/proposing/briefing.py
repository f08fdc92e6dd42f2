"""Stage 1: what the model is shown. All of it comes from the train split."""

from dataclasses import dataclass

from ..journal.events import AttemptFinished
from ..journal.near_miss import STUCK_AFTER, near_miss
from ..judging.evaluation.results import Case, Measurement
from ..lab.lab import Lab
from ..models.base import Key
from ..project.trees import encoded
from ..sandbox.base import Changes
from . import evidence
from .cited_rows import without_rows
from .excerpts import editable_code, text_of
from .prompts import Prompts

HISTORY, SHOWN_TESTS, REGRETTED = 12, 8, 8


@dataclass(frozen=True)
class Brief:
    system: str
    prompt: str
    parent: Changes
    base: Changes  # a near miss on top of the parent, where that is the code shown
    train: Measurement
    shown: frozenset[str]
    test_required: bool


def understand(lab: Lab, prompts: Prompts, tree: Changes, key: Key, parallel: int) -> Brief:
    measurer, parent = lab.measurer, lab.measurer.view(tree)
    miss = near_miss(lab.recent, key.round, key.attempt)
    base = encoded(miss.files) if miss else {}
    code = {**parent, **base}
    kept, train = measurer.known(parent, "train"), measurer.known(code, "train")
    history = list(lab.recent)[-HISTORY:]
    focus_rank = key.attempt - 1 if parallel > 1 else None
    chosen = evidence.choose(train.cases, lab.track.sign, str(key), _preferred(lab, train), focus_rank)
    if miss:
        regretted = [case for case in train.cases if case.id in miss.broken and case not in chosen.failing]
    else:
        regretted = _broken_by_last_loss(history)
    cases = [*chosen.failing, *chosen.passing, *regretted[:REGRETTED]]
    test_required = not lab.noisy and any(case.passed is False for case in kept.cases)
    excerpts, unseen_files = editable_code(lab, code)
    tests = measurer.regression_tests(code)
    prompt = prompts.render(
        "round",
        key=key,
        parallel=parallel,
        track=lab.track,
        train=train,
        failing_count=sum(case.passed is False for case in train.cases),
        evidence=chosen,
        regretted=regretted[:REGRETTED],
        miss=miss,
        kept=kept,
        layout=evidence.Layout(cases),
        excerpts=excerpts,
        unseen_files=unseen_files,
        history=history,
        analysed=[attempt for attempt in history if attempt.findings][-2:],
        tests={path: without_rows(text_of(lab, code, path)) for path in tests[-SHOWN_TESTS:]},
        test_count=len(tests),
        test_required=test_required,
        stuck=key.round - 1 - lab.last_gain >= STUCK_AFTER,
    )
    system = prompts.render(
        "system", track=lab.track, held_out=measurer.evaluator.held_out, may_analyse=lab.may_analyse
    )
    return Brief(system, prompt, parent, base, train, frozenset(case.id for case in cases), test_required)


def _preferred(lab: Lab, train: Measurement) -> set[str]:
    """New rows teach more, but a small dataset keeps half of train unseen, as evidence for the gate."""
    ids = {case.id for case in train.cases}
    return lab.shown if not lab.may_analyse and len(lab.shown) >= len(ids) / 2 else ids - lab.shown


def _broken_by_last_loss(history: list[AttemptFinished]) -> list[Case]:
    if not history or history[-1].status == "keep" or not history[-1].train:
        return []
    cases = [case for case in history[-1].train.hard_cases if case.id in history[-1].broken]
    return [case for case in cases if " characters cut]\n" not in case.input]
