"""A model's own script over every train case. Its output reaches later prompts at no cost in calls."""

import json

from agent.attempt.draft import Draft
from agent.evaluation.base import SCRIPTS, printed
from agent.evaluation.results import Case
from agent.sandbox.base import Job
from agent.views.text import clip

TIMEOUT = 60.0
LONGEST_FINDINGS = 8_000


def analyse(draft: Draft) -> None:
    """The script gets only what a prompt could show. No train row counts as unseen afterwards."""
    if not (draft.proposal.analysis and draft.lab.may_analyse and draft.train):
        return
    cases = [_visible(case) for case in draft.train.cases]
    bench = draft.lab.bench
    job = Job(
        script=SCRIPTS / "analyse.py",
        stdin=json.dumps([draft.proposal.analysis, cases]).encode(),
        changes=draft.tree,
        hidden=bench.secret,
        timeout=TIMEOUT,
        cache="analysis",
        alone=bench.alone,
    )
    outcome = bench.executor.run(job)
    draft.findings = clip(f"{printed(outcome)}\n{outcome.fault or ''}".strip(), LONGEST_FINDINGS)
    draft.shown.update(case.id for case in draft.train.cases)


def _visible(case: Case) -> dict[str, object]:
    fields = {name: getattr(case, name) for name in ("id", "score", "passed", "tags", "detail")}
    return fields | {"row": json.loads(case.input)}
