"""What the harness itself costs, sandbox included, with scripted replies on loopback.

python -m benchmarks.overhead [start] [launch] [attempts] [steps] [flat] [parallel] [uneven]
"""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import pairwise
from pathlib import Path
from statistics import mean, median
from typing import Any

import click

from benchmarks.head_to_head.tokens import TokenCounter
from tests.support import projects
from tests.support.model_server import ModelServer
from tests.support.projects import Project

ATTEMPTS, LONG_RUN, WINDOW = 40, 1000, 100
STEPS, FILES = 10, 5000
LATENCY, SLOW_LATENCY, UNEVEN_WIDTH = 4.0, 30.0, 4
WORDS = ("refund", "crash", "login", "parcel", "quote")
ONE_FAILING_CASE = """\
import json
import knob

print(json.dumps({"score": knob.VALUE, "cases": [{"id": "a", "score": knob.VALUE, "passed": False}]}))
"""


@contextmanager
def temporary(files: dict[str, str]) -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield Project(Path(folder), files)


def seconds_of(command: list[str]) -> float:
    began = time.monotonic()
    subprocess.check_output(command, cwd=projects.ROOT)
    return time.monotonic() - began


def attempt_ms(project: Project) -> list[float]:
    """From the end of one attempt to the end of the next, which leaves nothing out."""
    ends = [datetime.fromisoformat(attempt["time"]) for attempt in project.attempts()]
    return [1000 * (later - earlier).total_seconds() for earlier, later in pairwise(ends)]


def value_for(request: Any) -> float:
    """Every fourth patch is a gain, and the others lose."""
    round: int = projects.place(request)[0]
    return (round if round % 4 == 0 else -round) + 0.00013


def without_test(request: Any) -> str:
    return str(projects.turn(value_for(request)))


def with_test(request: Any) -> str:
    """A gain's test lets the later losses through, so that they reach the gate."""
    value = value_for(request)
    claim = f">= {value} or knob.VALUE < 0" if value > 0 else f"== {value}"
    return str(projects.turn(value, f"import knob\n\ndef test_value():\n    assert knob.VALUE {claim}\n"))


def start() -> Iterator[str]:
    for name, line in {
        "python -m agent.loop": ["-m", "agent.loop"],
        "autoresearch": ["-c", projects.ENTRY],
    }.items():
        command = [sys.executable, *line, "--help"]
        times = [seconds_of(command) for _ in range(15)]
        yield f"{name} --help: {1000 * median(times):.0f} ms"


def launch() -> Iterator[str]:
    def script(request: Any) -> str:
        arrivals.append(time.monotonic())
        return without_test(request)

    arrivals: list[float] = []
    waits = []
    for _ in range(5):
        with temporary(projects.knob(rounds=1)) as project:
            began = time.monotonic()
            project.run(script)
        waits.append(arrivals[-1] - began)
    yield f"From launch to the first request, baseline included: {median(waits):.2f} s"


def attempts() -> Iterator[str]:
    for name, evaluate, script in (
        ("without", projects.EVALUATE, without_test),
        ("with", ONE_FAILING_CASE, with_test),
    ):
        with temporary(projects.knob(evaluate, rounds=ATTEMPTS)) as project:
            project.run(script)
            statuses, times = project.statuses()[1:], attempt_ms(project)
        by_status = {
            s: [ms for ms, own in zip(times, statuses, strict=True) if own == s]
            for s in sorted(set(statuses))
        }
        parts = ", ".join(f"{len(own)} {status} at {mean(own):.0f}" for status, own in by_status.items())
        yield f"An attempt {name} a regression test: {mean(times):.0f} ms ({parts})"


def stepped(editable: str) -> tuple[list[float], list[Any]]:
    """One attempt whose every step edits a file and prints another. Gives each step's cost, and the requests.

    A step's cost is the time from its request to the next, less the time that its command took.
    """

    def script(request: Any) -> str:
        arrivals.append(time.monotonic())
        step = projects.place(request)[2]
        edit = projects.turn(step + 1.00013)
        return str(edit + projects.step(f"cat library/part0/module{step}.py") if step <= STEPS else edit)

    arrivals: list[float] = []
    source = "".join(
        f"def function{number}(value):\n    return value + {number}\n\n\n" for number in range(40)
    )
    library = {f"library/part{number // 50}/module{number}.py": source for number in range(FILES)}
    with temporary(library | projects.knob(rounds=1, editable=editable)) as project:
        requests = project.run(script).requests
        commands = [step["commands"][0] for step in project.events("step_taken")]
    if any(command["exit_code"] for command in commands):
        raise click.ClickException(f"A step's command failed: {commands}")
    gaps = zip(pairwise(arrivals), commands, strict=True)
    return [1000 * (later - earlier - command["seconds"]) for (earlier, later), command in gaps], requests


def share_sent_before(requests: list[Any]) -> float:
    """Of all input tokens, those in a prefix that an earlier request also began with."""
    counter = TokenCounter()
    counts = [counter.count(list(map(projects.text_of, request["messages"])), "") for request in requests]
    return sum(count.cached for count in counts) / sum(count.cached + count.fresh for count in counts)


def steps() -> Iterator[str]:
    for name, editable in (("one is", "knob.py"), ("all are", "knob.py, library/")):
        (first, *later), requests = stepped(editable)
        yield f"{STEPS} steps among {FILES:,} files, of which {name} editable:"
        yield f"  a step beyond its command: {median(later):.0f} ms, at most {max(later):.0f} ms (limit 50)"
        yield f"  the first step, which also opens the workspace: {first:.0f} ms"
        yield f"  input tokens in a prefix sent before: {share_sent_before(requests):.0%} (at least 80%)"


def flat() -> Iterator[str]:
    resident: list[float] = []

    def script(request: Any) -> str:
        if projects.place(request)[0] in (WINDOW, LONG_RUN):
            resident.append(int(subprocess.check_output(["ps", "-o", "rss=", "-p", str(run.pid)])) / 1024)
        return without_test(request)

    with temporary(projects.knob(rounds=LONG_RUN)) as project, ModelServer(script) as server:
        run = project.start("run", *projects.model_flags(server), stdout=subprocess.DEVNULL)
        run.communicate()
        times = attempt_ms(project)
    sizes = [len(projects.asked(request)[0]) for request in server.requests]
    yield f"Attempts 1 to {WINDOW}, and the last {WINDOW} of {len(sizes):,}:"
    yield f"  time {mean(times[:WINDOW]):.0f} ms, {mean(times[-WINDOW:]):.0f} ms"
    yield f"  longest prompt {max(sizes[:WINDOW]):,} characters, {max(sizes[-WINDOW:]):,} characters"
    yield f"  memory {resident[0]:.0f} MB, {resident[1]:.0f} MB"


def parallel() -> Iterator[str]:
    def script(request: Any) -> str:
        return str(projects.rule(WORDS[max(projects.place(request)[:2]) - 1]))

    for rounds, width in ((len(WORDS), 1), (1, len(WORDS))):
        with temporary(projects.router(rounds=rounds)) as project:
            began = time.monotonic()
            summary = project.run(script, "--parallel", width, "--json", latency=LATENCY).json
            seconds = time.monotonic() - began
        score = summary["tracks"]["main"]["final"]["accuracy"]
        yield f"--rounds {rounds} --parallel {width}, {LATENCY:g} s a reply: {score:.3f} in {seconds:.1f} s"


def uneven() -> Iterator[str]:
    """Each round has one slow reply, and it falls to each worker in turn."""

    def script(request: Any) -> str:
        round, attempt, _ = projects.place(request)
        time.sleep(SLOW_LATENCY if round == attempt else LATENCY)
        return str(projects.turn(10 * round + attempt + 0.0001))

    with temporary(projects.knob(rounds=UNEVEN_WIDTH)) as project, ModelServer(script) as server:
        began = time.monotonic()
        project.start("run", *projects.model_flags(server), "--parallel", UNEVEN_WIDTH).communicate()
        seconds, attempts = time.monotonic() - began, len(project.attempts())
    yield (
        f"--rounds {UNEVEN_WIDTH} --parallel {UNEVEN_WIDTH}, {LATENCY:g} s a reply and {SLOW_LATENCY:g} s "
        f"for one a round: {attempts} attempts in {seconds:.1f} s"
    )


PARTS = {part.__name__: part for part in (start, launch, attempts, steps, flat, parallel, uneven)}


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(PARTS))
def main(names: tuple[str, ...]) -> None:
    for name in names or PARTS:
        for line in PARTS[name]():
            click.echo(line)


if __name__ == "__main__":
    main()
