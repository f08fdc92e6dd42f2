"""The loop: understand, propose, prove, decide, record. `python -m agent.loop` runs it."""

if __name__ == "__main__":  # first, so that `--help` does not wait for the imports below
    from .cli.run import run as command

    command(prog_name="python -m agent.loop")

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from .attempt import analysis, judge, ledger, proof, proposal, review
from .attempt.caller import Stopped, check_budget
from .attempt.conversation import Conversation
from .attempt.draft import Draft
from .errors import EvaluationFailed, UnusableReply, explain
from .journal.events import RunStopped
from .judging.evaluation.base import LimitExceeded
from .models.base import Cancelled, Key
from .proposing import briefing
from .runs.run import Run

REPAIRS = 2  # times that a reply goes back; a crash goes back once


def play_rounds(run: Run, workers: ThreadPoolExecutor) -> None:
    """A round's attempts are proposed and proven side by side, and land in order."""
    for keys in run.rounds():
        drafts = [understand(run, key) for key in keys]
        run.catch_up()  # with those of this round that landed before an interruption
        for draft in workers.map(partial(propose, run), drafts):
            record(run, decide(run, draft))


def understand(run: Run, key: Key) -> Draft:
    """1. Gather the goal, the code, the failures and what was tried before."""
    run.display.stage(key.track, key.round, "understand")
    lab = run.labs[key.track]
    brief = briefing.understand(lab, run.prompts, run.tree, key, run.settings.parallel)
    return Draft(lab, key, brief, brief.parent)


def propose(run: Run, draft: Draft) -> Draft:
    """2. Ask for a diagnosis, a test and a patch. What cannot be used goes back with the exact error."""
    if run.replay and draft.lab.track.network:
        return run.replay.retrace(draft)
    conversation = Conversation(run.caller, run.prompts, draft.brief)
    crash: Draft | None = None
    for repairs_left in range(REPAIRS, -1, -1):
        draft = draft.again()
        try:
            run.display.stage(draft.key.track, draft.key.round, "propose")
            draft.proposal = conversation.propose(draft)
            if not draft.proposal.edits:
                return draft.end("invalid", "The model asked for a person's decision, and sent no patch.")
            proposal.lay_out(draft)
            return prove(run, draft)
        except UnusableReply as error:
            draft.end("invalid", str(error))
            output = error.output
        except EvaluationFailed as failure:
            proof.crashed(draft, failure)
            if crash or isinstance(failure, LimitExceeded):
                return draft
            crash, output = draft, failure.output
        if repairs_left:
            conversation.send_back(draft, draft.reason, output)
    return crash or draft


def prove(run: Run, draft: Draft) -> Draft:
    """3. The test must fail before the patch and pass after it, with every earlier test."""
    if run.settings.review == "strict" and (word := run.reviewer.decide(draft)).decision == "reject":
        return review.rejected(draft, word)
    run.display.stage(draft.key.track, draft.key.round, "prove")
    proof.see_red(draft)
    proof.see_green(draft)
    proof.first_run(draft)
    analysis.analyse(draft)
    return draft


def decide(run: Run, draft: Draft) -> Draft:
    """4. Keep a gain that is real and breaks no guard. A person may have the last word."""
    run.display.stage(draft.key.track, draft.key.round, "decide")
    head = draft.lab.measurer.view(run.tree)
    if draft.status is None and head != draft.parent:
        draft = judge.restack(draft, head, [draft.patch])
    if draft.status is None:
        draft = judge.pool(judge.judge(draft, run.gate), run.gate)
    while draft.status == "keep" and run.settings.review != "off":
        word = run.reviewer.decide(draft)
        if word.decision != "edit":
            return review.rejected(draft, word) if word.decision == "reject" else draft
        edited = judge.edited(draft, word.files, run.gate)
        if edited.status == "keep":
            draft = edited
        else:
            run.display.say(f"Your edit is set aside, and the model's patch stands. {edited.reason}")
    return draft


def record(run: Run, draft: Draft) -> None:
    """5. Commit, revert what was dropped, and append the event that every other file is drawn from."""
    commits = ledger.commit(run.branch, draft)
    attempt = draft.event(run.branch.head, commits)
    run.journal.append(attempt.model_copy(update={"evaluator_cost_usd": draft.lab.measurer.take_cost()}))
    run.catch_up()
    if run.replay:
        run.replay.verify(draft.key, attempt)


def research(run: Run) -> None:
    """Plays the run to its end, and records how it ended."""
    try:
        stopped = until_stopped(run)
        if stopped.stop != "review":
            run.measure_finals()
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        reason = "Interrupted." if interrupted else run.project.without_paths(explain(error))
        with suppress(OSError):  # a full disk
            run.journal.append(RunStopped(stop="interrupted" if interrupted else "error", reason=reason))
        raise
    run.journal.append(RunStopped(stop=stopped.stop, reason=stopped.reason))


def until_stopped(run: Run) -> Stopped:
    relayed = (run.settings.model or "").startswith("relay/")  # a person can answer every track at once
    workers = ThreadPoolExecutor(run.settings.parallel * (len(run.labs) if relayed else 1))
    try:
        try:
            play_rounds(run, workers)
        except Cancelled:
            check_budget(run.journal.record)
        raise Cancelled
    except Stopped as stopped:
        if not relayed:
            workers.shutdown(cancel_futures=True)  # replies on their way are paid for, so record them
        return stopped
    except BaseException:
        run.cancelled.set()
        run.project.end_jobs()
        raise
    finally:
        run.cancelled.set()
        workers.shutdown(cancel_futures=True)
