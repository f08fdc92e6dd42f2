"""Scores the peers' candidates, and everyone's best, with the evaluator and sandbox of the harness."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, zip_longest
from pathlib import Path

from agent.proposing.evidence import choose

from agent.errors import EvaluationFailed
from agent.goal.model import Track
from agent.judging.evaluation.base import Setup
from agent.judging.evaluation.forms import open_evaluator
from agent.judging.evaluation.results import Case, Measurement, Split
from agent.project.scope import Scope
from agent.sandbox.base import Grants, Job
from agent.sandbox.local import LocalExecutor
from agent.sandbox.snapshot import Snapshot
from benchmarks.head_to_head.endpoint import Json
from benchmarks.head_to_head.tasks import Task

TIMEOUT = 120  # seconds for a candidate to answer one split
Measure = Callable[[str, Split], Measurement]


@contextmanager
def open_measure(task: Task, scratch: Path) -> Iterator[Measure]:
    snapshot = Snapshot.take(task.folder, scratch)
    secret = frozenset(Scope(task.track, "research.md", snapshot, snapshot.files, lambda _: "").closed)
    with closing(LocalExecutor(snapshot, Grants(), scratch)) as executor:
        setup = Setup(task.track, executor, task.folder, task.candidate, trusted=Job())
        evaluator = open_evaluator(setup)

        def measure(code: str, split: Split) -> Measurement:
            job = Job(changes={task.candidate: code.encode()}, hidden=secret, timeout=TIMEOUT)
            return evaluator.measure(job, split, seed=0)

        yield measure


def rows_we_show(task: Task, measure: Measure) -> int:
    """How many failing rows this harness puts in a prompt about the baseline."""
    cases = measure(task.code, "train").cases
    return len(choose(cases, task.track.sign, salt="", prefer=set(), focus_rank=None).failing)


def feedback(track: Track, measure: Measure, rows_shown: int, code: str, split: Split) -> Json:
    """Scores for train or gate; inputs, tags and details for train alone."""
    if split not in ("train", "gate"):
        raise ValueError(f"A peer asked for the {split} split.")
    try:
        measured = measure(code, split)
    except EvaluationFailed as failure:
        return {"error": f"{failure.reason}\n{failure.output if split == 'train' else ''}".strip()}
    scores = {"score": measured.metrics[track.metric], "metrics": measured.metrics}
    if split == "gate":
        return {**scores, "cases": {case.id: {"score": case.score} for case in measured.cases}}
    failing = [case for case in measured.cases if case.passed is False]
    return {
        **scores,
        "cases": {case.id: _shown(case) for case in measured.cases},
        "tags": dict(Counter(tag for case in failing for tag in case.tags).most_common()),
        "sample": _sample(failing, random.Random(code))[:rows_shown],
    }


def _shown(case: Case) -> Json:
    return {"score": case.score, "input": case.input, "tags": ", ".join(case.tags), "detail": case.detail}


def _sample(failing: list[Case], chance: random.Random) -> list[str]:
    """Takes from each tag in turn, and other rows for each candidate."""
    by_tag = defaultdict(list)
    for case in chance.sample(failing, len(failing)):
        for tag in case.tags or ("",):
            by_tag[tag].append(case.id)
    in_turn = chain.from_iterable(zip_longest(*by_tag.values()))
    return list(dict.fromkeys(filter(None, in_turn)))
