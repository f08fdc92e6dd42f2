"""The loop: select a parent, propose, prove, judge, record. `python -m agent.loop` runs it."""

if __name__ == "__main__":  # first, so that `--help` does not wait for the imports below
    from .cli.run import run as command

    command(prog_name="python -m agent.loop")

from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress

from .errors import AutoresearchError, EvaluationFailed, Stop, Stopped, explain
from .journal.events import START, RunStopped
from .journal.outcome import objections
from .judging import judge, proof
from .judging.attempt import Attempt
from .models.base import Cancelled
from .proposing.base import Proposing
from .proposing.strategy import Plan
from .runs.arrivals import Arrivals
from .runs.record import changed_cases, committed, event_of
from .runs.run import Run

CATCH_UP = 10.0  # seconds for a resumed attempt to get back to where it was, before others go on without it


def play_rounds(run: Run, workers: ThreadPoolExecutor) -> None:
    """Attempts are proposed and proven side by side. Each lands when it is ready, and its next begins."""
    arrivals = Arrivals(in_step=run.state.settings.parallel == 1)

    def begin(plans: list[Plan]) -> None:
        begun = {plan.key: select(run, plan) for plan in plans}
        run.mark_begun(plans)
        arrivals.under_way |= {key: workers.submit(propose, run, one) for key, one in begun.items()}

    begin(run.unfinished())
    timeout: float | None = CATCH_UP
    while True:
        for attempt in arrivals.take(timeout):
            record(run, decide(run, attempt))
        timeout = None
        try:
            begin(run.next_plans(arrivals.under_way))
        except (Stopped, AutoresearchError, EvaluationFailed):
            if not arrivals.under_way:  # or else those are paid for, and may yet lift the stop
                raise


def select(run: Run, plan: Plan) -> AbstractContextManager[Proposing]:
    """1. From the parent that the strategy chose, gather the code, its failures and what was tried."""
    run.watcher.stage(plan.key.track, plan.key.round, "understand")
    return run.proposer.begin(plan)


def propose(run: Run, begun: AbstractContextManager[Proposing]) -> Attempt:
    """2. Get a diagnosis, a test and a patch. What fails goes back with the exact error; a crash, once."""
    with begun as proposing:
        attempt, crash = prove(run, proposing.propose()), None
        for _ in range(proposing.repairs):
            if not attempt.repairable or (crash and attempt.status == "crash"):
                break
            crash = attempt if attempt.status == "crash" else crash
            proposing.send_back(attempt)
            attempt = prove(run, proposing.propose())
    return crash if crash and attempt.status == "invalid" else attempt


def prove(run: Run, attempt: Attempt) -> Attempt:
    """3. The test must fail on the parent and pass on the patch, with every other test. Then train runs."""
    if attempt.status:
        return attempt
    key = attempt.key
    run.watcher.stage(key.track, key.round, "prove")
    baseline = run.state.tracks[key.track].baseline
    parent_runs = attempt.footing.kept != START or bool(baseline and baseline.metrics)
    return proof.prove(run.measurers[key.track], attempt, parent_runs=parent_runs)


def decide(run: Run, attempt: Attempt) -> Attempt:
    """4. Keep a gain that is real, breaks no guard and is no shortcut. A person may have the last word."""
    if attempt.status:
        return attempt
    measurer, judges = run.measurers[attempt.key.track], run.judges
    run.watcher.stage(attempt.key.track, attempt.key.round, "decide")
    if (footing := run.landing(attempt)) != attempt.footing:
        attempt = judge.moved(measurer, attempt, footing)
    if attempt.status is None:
        attempt = judges.gate(measurer, attempt)
    if attempt.status == "keep":
        attempt = judges.audit(measurer, attempt)
    if attempt.status == "keep":
        attempt = judges.review(measurer, attempt)
    return attempt


def record(run: Run, attempt: Attempt) -> None:
    """5. Commit, revert what was not kept, and append the event that every other file is drawn from."""
    measurer = run.measurers[attempt.key.track]
    event = committed(run.branch, event_of(measurer, attempt))
    if cases := changed_cases(attempt, event):
        run.journal.add_cases(cases)
    run.journal.append(event.model_copy(update={"spending": measurer.take_spending()}))
    run.recorded(event)


def research(run: Run) -> None:
    """Plays the run to its end, and records how it ended. The final test has the last word."""
    try:
        stopped = until_stopped(run)
        if stopped.stop != "review":
            with suppress(Stopped):  # too few evaluations are left
                run.measure_finals()
    except BaseException as error:
        with suppress(OSError):  # a full disk
            if isinstance(error, KeyboardInterrupt):
                end(run, "interrupted", "Interrupted.")
            else:
                end(run, "error", run.project.without_paths(explain(error)))
        raise
    end(run, stopped.stop, " ".join([stopped.reason, *objections(run.state)]))


def end(run: Run, stop: Stop, reason: str) -> None:
    spending = {name: measurer.take_spending() for name, measurer in run.measurers.items()}
    run.journal.append(RunStopped(stop=stop, reason=reason, spending=spending))


def until_stopped(run: Run) -> Stopped:
    settings = run.state.settings
    relayed = (settings.model or "").startswith("relay/")  # a person can answer every track at once
    workers = ThreadPoolExecutor(settings.parallel * (len(run.measurers) if relayed else 1))
    try:
        try:
            play_rounds(run, workers)
        except Cancelled:
            run.budget.check()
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
