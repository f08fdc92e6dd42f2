"""A scripted run with every kind of step, which can be killed at any point and resumed."""

import json
import time
from dataclasses import dataclass

from tests.support.model_server import ModelServer
from tests.support.projects import Project, by_place, finish, model_flags, place, router, rule

SCRIPT = by_place(
    {
        (1, 1): rule("refund"),
        (1, 2): rule("crash"),
        (2, 1, 1): "No patch yet.",
        (2, 1, 2): rule("hello", "billing"),
        (2, 2): rule("login"),
    }
)
FLAGS = ("--parallel", 2)


@dataclass
class Ending:
    outcome: tuple
    events: int
    killed: bool = False
    paid_twice: list | None = None
    leftovers: list | None = None


def scripted_project(base):
    return Project(base, router(rounds=2))


def unbroken(project):
    project.run(SCRIPT, *FLAGS)
    return Ending(project.outcome(), len(whole_lines(project, "events")))


def whole_lines(project, name):
    files = project.folder.glob(f"journal/*/{name}.jsonl")
    return [line for file in files for line in file.read_bytes().split(b"\n")[:-1]]


def crash_and_resume(project, events, delay):
    """Sends SIGKILL `delay` seconds after the run has made its scratch folder and so many events."""
    with ModelServer(SCRIPT) as server:
        command = ["run", *model_flags(server), *FLAGS]
        process = project.start(*command)
        while process.poll() is None and not has_reached(project, events):
            time.sleep(0.002)
        time.sleep(delay)
        process.kill()
        killed = finish(process, code=None).code < 0
        keys = [json.loads(line)["key"] for line in whole_lines(project, "recording")]
        recorded, asked = {(key["round"], key["attempt"], key["step"]) for key in keys}, len(server.requests)
        project.cli(*(["run", "--resume"] if whole_lines(project, "events") else command))
    twice = [place(request) for request in server.requests[asked:] if place(request) in recorded]
    return Ending(project.outcome(), len(whole_lines(project, "events")), killed, twice, project.leftovers())


def has_reached(project, events):
    return len(whole_lines(project, "events")) >= events and any(project.tmp.glob("autoresearch-*/*"))
