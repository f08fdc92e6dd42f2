"""Stage 5: an attempt as commits on the run's branch."""

from ..project.branch import Branch
from ..text import one_line, plain
from .draft import Draft

LONGEST_SUBJECT, LONGEST_BODY = 100, 4000


def commit(branch: Branch, draft: Draft) -> tuple[str, ...]:
    """Commits the test, then the patch, and reverts both unless the attempt is kept."""
    if draft.status == "invalid" or not draft.code:
        return ()
    subject = one_line(draft.proposal.summary)[:LONGEST_SUBJECT] or f"Round {draft.key.round}"
    body = plain(f"{draft.proposal.diagnosis[:LONGEST_BODY]}\n\n{draft.reason[:LONGEST_BODY]}".strip())
    steps = [(draft.tests, f"Test: {subject}"), (draft.code, f"{subject}\n\n{body}")]
    commits = [branch.commit(changes, message) for changes, message in steps if changes]
    if draft.status != "keep":
        branch.revert(commits)
    return tuple(commits)
