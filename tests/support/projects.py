"""Small synthetic projects, scripted replies for them, and the real command line to run them with."""

import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.environment import FOREIGN, isolated
from tests.support.model_server import ModelServer, Status

ROOT = Path(__file__).parents[2]
KEY = "not-a-real-key-0123456789"
PERSON = ("-c", "user.name=Pat", "-c", "user.email=pat@example.invalid")
ENTRY = "import sys; from agent.cli import main; main(prog_name='autoresearch')"
PATIENCE = 120  # seconds, after which a command counts as hung


@dataclass
class Result:
    code: int
    out: str
    err: str
    requests: list
    audits: list | None = None

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def prompts(self):
        """The last thing said to the model in each request."""
        return [text_of(request["messages"][-1]) for request in self.requests]


class Project:
    """A git repository in `base`, with the goal's folder at `inside`."""

    def __init__(self, base, files=None, inside=""):
        self.base, self.top = base, base / "my project"
        self.folder, self.tmp = self.top / inside, base / "tmp"
        self.tmp.mkdir(parents=True, exist_ok=True)
        own = {name: value for name, value in os.environ.items() if not FOREIGN.fullmatch(name)}
        self.env = own | isolated(base / "cache") | {"PYTHONPATH": str(ROOT), "TMPDIR": str(self.tmp)}
        self.env |= {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY, "AUTORESEARCH_API_KEY": KEY}
        self.env |= {"COLUMNS": "200", "NO_COLOR": "1"}
        if files:
            self.write(files)
            self.git("init", "-q", "-b", "main", str(self.top))
            self.commit()

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(text.encode())

    def read(self, name):
        return (self.folder / name).read_bytes().decode()

    def edit(self, name, old, new):
        assert old in self.read(name)
        self.write({name: self.read(name).replace(old, new)})

    def hook(self, name, line):
        file = self.top / ".git/hooks" / name
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"#!/bin/sh\n{line}\n", encoding="utf-8")
        file.chmod(0o755)

    def git(self, *args):
        command = ["git", *PERSON, *args]
        return subprocess.check_output(command, cwd=self.folder, env=self.env, encoding="utf-8").rstrip()

    def commit(self, message="Work"):
        self.git("add", "--all", "--", ":/", ":!journal")
        self.git("commit", "-q", "--no-verify", "--no-gpg-sign", "-m", message)

    def state(self):
        """Everything of the user's that a run must leave alone."""
        paths = (path for path in self.top.rglob("*") if not {".git", "journal"} & set(path.parts))
        files = {path: path.is_file() and path.read_bytes() for path in paths}
        return (
            files,
            self.git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD"),
            self.git("ls-files", "-s"),
        )

    def leftovers(self):
        return self.git("worktree", "list").splitlines()[1:] + [path.name for path in self.tmp.iterdir()]

    def command(self, *args):
        """What the `autoresearch` script does, which keeps the current folder off the import path."""
        return [sys.executable, "-P", "-c", ENTRY, *map(str, args)]

    def start(self, *args, **options):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            self.command(*args), cwd=self.folder, env=self.env, encoding="utf-8", **pipes | options
        )

    def cli(self, *args, code=0, **options):
        return finish(self.start(*args, **options), code)

    def run(self, script, *args, provider="openai", code=0, latency=0.0, audit=None, **options):
        with ModelServer(script, latency, **{"audit": audit} if audit else {}) as server:
            result = self.cli("run", *model_flags(server, provider), *args, code=code, **options)
        result.requests, result.audits = server.requests, server.audits
        return result

    @property
    def run_dir(self):
        """Of the run that started last."""
        logs = (self.folder / "journal").glob("*/events.jsonl")
        return max(logs, key=lambda log: json.loads(log.read_bytes().partition(b"\n")[0])["time"]).parent

    def events(self, kind, run_dir=None):
        lines = ((run_dir or self.run_dir) / "events.jsonl").read_bytes().split(b"\n")[:-1]
        return [event for event in map(json.loads, lines) if event["type"] == kind]

    def attempts(self, run_dir=None):
        return self.events("attempt_finished", run_dir)

    def statuses(self, run_dir=None):
        return [attempt["status"] for attempt in self.attempts(run_dir)]

    def outcome(self, run_dir=None):
        """The decisions, the branch's history and its tree, which do not depend on when a run was made."""
        run_dir = run_dir or self.run_dir
        branch = json.loads((run_dir / "summary.json").read_bytes())["branch"]
        decisions = [(a["track"], a["round"], a["attempt"], a["status"]) for a in self.attempts(run_dir)]
        return decisions, self.git("log", "--format=%T %s", branch).splitlines()

    def journal_text(self):
        files = (path for path in (self.folder / "journal").rglob("*") if path.is_file())
        return "\n".join(path.read_bytes().decode() for path in files)


def finish(process, code=0):
    try:
        out, err = process.communicate(timeout=PATIENCE)
    finally:
        process.kill()
    result = Result(process.returncode, out, err, [])
    assert code in (None, result.code), f"exit status {result.code}\n{result.text}"
    assert not re.search(r'File ".*/agent/', result.text), result.text
    return result


def model_flags(server, provider="openai"):
    return ["--model", f"{provider}/scripted", "--base-url", server.url(provider)]


def text_of(message):
    content = message["content"]
    return content if isinstance(content, str) else "".join(block["text"] for block in content)


def asked(request):
    return [text_of(message) for message in request["messages"] if message["role"] == "user"]


def place(request):
    """The round, attempt and step that a request asks for."""
    first, *repairs = asked(request)
    round = re.findall(r"^# Round (\d+)", first, re.M)[-1]
    attempt = re.search(r"researcher (\d+) of", first)
    return int(round), int(attempt[1]) if attempt else 1, 1 + len(repairs)


def by_place(replies):
    """A script that gives the same reply however often it is asked. A key is a round, or a longer `place`."""

    def answer(request):
        keys = (place(request), place(request)[:2], place(request)[0])
        return next((replies[key] for key in keys if key in replies), Status(400, "nothing is scripted"))

    return answer


def goal(**keys):
    sections = [
        f"## {name.replace('_', ' ').capitalize()}\n{value}\n" for name, value in keys.items() if value
    ]
    return "\n".join(["# Research Goal\nDo better.\n", *sections])


def patch(path, old, new):
    return f"<patch>\n{path}\n<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n</patch>\n"


def reply(summary, edits, test=""):
    head = f'<diagnosis label="scripted">Because: {summary}.</diagnosis>\n<summary>{summary}</summary>\n'
    return head + (f"<test>\n{test}</test>\n" if test else "") + edits


# A function evaluator: route tickets by one word. Each rule below is worth a seventh of the rows.

QUEUES = {"refund": "billing", "crash": "bugs", "login": "access", "parcel": "post", "quote": "sales"}
QUEUES |= {"resign": "people", "hello": "other"}
ROUTER = """\
RULES = {
    # rules
}


def route(row):
    words = row["text"].split()
    return next((queue for word, queue in RULES.items() if word in words), "other")
"""


def tickets(count=280):
    kinds = list(QUEUES.items()) * count
    return [
        {"id": f"t{number:04}x", "text": f"{word} mark{number:04}x", "queue": queue}
        for number, (word, queue) in enumerate(kinds[:count])
    ]


def jsonl(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def router(**keys):
    usual = {"metric": "accuracy", "editable": "router.py", "dataset": "tickets.jsonl"}
    usual |= {"function": "router.py:route", "labels": "queue"}
    return {"research.md": goal(**usual | keys), "router.py": ROUTER, "tickets.jsonl": jsonl(tickets())}


def routing_test(text, queue):
    claim = f"route({{'text': {text!r}}}) == {queue!r}"
    return f"from router import route\n\ndef test_route():\n    assert {claim}\n"


def add_rule(word, queue=None):
    return patch("router.py", "    # rules", f"    {word!r}: {queue or QUEUES[word]!r},\n    # rules")


def rule(word, queue=None):
    """With a word's own queue, a gain. With another for `hello`, a loss."""
    return reply(f"Route {word}", add_rule(word, queue), routing_test(word, queue or QUEUES[word]))


# A command evaluator with no cases, so that tests are optional: the score is a constant in the code.

EVALUATE = "import json\nimport knob\n\nprint(json.dumps({'score': knob.VALUE}))\n"


def knob(evaluate=EVALUATE, value=1.0001, **keys):
    usual = {
        "metric": "score",
        "direction": "maximize",
        "editable": "knob.py",
        "evaluator": "python evaluate.py",
    }
    return {"research.md": goal(**usual | keys), "knob.py": f"VALUE = {value}\n", "evaluate.py": evaluate}


def whole(source, summary="Rewrite it", path="knob.py", test=""):
    return reply(summary, f'<file path="{path}">\n{source}\n</file>\n', test)


def turn(value, test=""):
    return whole(f"VALUE = {value}", f"Set it to {value}", test=test)


def step(*lines):
    return "".join(f"<run>{line}</run>\n" for line in lines)
