"""A model's own script over every train case. Its output reaches later prompts at no cost in calls."""

import json
from concurrent.futures import ThreadPoolExecutor

from ..judging.evaluation.base import SCRIPTS, printed
from ..judging.evaluation.results import Case, Measurement
from ..judging.measurer import Measurer
from ..sandbox.base import Changes, Job
from ..text import clip
from .draft import Draft

TIMEOUT = 60.0
LONGEST_FINDINGS = 8_000


def analyse(draft: Draft) -> None:
    """Starts the script, which runs beside the gate. No train row counts as unseen afterwards."""
    if not (draft.proposal.analysis and draft.lab.may_analyse and draft.train):
        return
    draft.shown.update(case.id for case in draft.train.cases)
    pool = ThreadPoolExecutor(1)
    draft.findings = pool.submit(_run, draft.lab.measurer, draft.tree, draft.proposal.analysis, draft.train)
    pool.shutdown(wait=False)


def _run(measurer: Measurer, tree: Changes, script: str, train: Measurement) -> str:
    job = Job(
        script=SCRIPTS / "analyse.py",
        stdin=json.dumps([script, list(map(_visible, train.cases))]).encode(),
        changes=tree,
        hidden=measurer.secret,
        timeout=TIMEOUT,
        alone=measurer.alone,
    )
    outcome = measurer.executor.run(job)
    return clip(f"{printed(outcome)}\n{outcome.fault or ''}".strip(), LONGEST_FINDINGS)


def _visible(case: Case) -> dict[str, object]:
    """Only what a prompt could show."""
    fields = {name: getattr(case, name) for name in ("id", "score", "passed", "tags", "detail")}
    return fields | {"row": json.loads(case.input)}
