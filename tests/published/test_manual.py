"""Every command in a block of the README or the manual runs, and every link leads somewhere.

A line that needs another maker's program, such as a coding agent, is never run. Only its flags are checked.
"""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from agent.cli import main
from tests.support.cluster import local_cluster
from tests.support.model_server import ModelServer
from tests.support.projects import KEY, PATIENCE, ROOT, Project, knob, whole

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OURS = re.compile(r"(?:\w+=\S+ +)*(?:uv run )?(?:autoresearch |python -m (?:agent\.loop|eval)\b)")
OWN_SCRIPT = "python ~/tools/ask.py"  # stands for any script of the reader's, so the test writes one
EVALUATE = "from src.knob import VALUE\n\nprint('seconds:', VALUE)\nprint('loss:', VALUE)\n"
KEYS = {"metric": "seconds", "direction": "minimize", "editable": "src/knob.py"}
FILES = knob(EVALUATE, **KEYS, target=8, min_delta=0.1)
FILES |= {"src/knob.py": FILES.pop("knob.py").replace("1.0001", "9.0001"), "bench.py": EVALUATE}
FILES |= {"test_knob.py": "def test_imports():\n    import src.knob\n"}
FASTER = whole("VALUE = 4.0001", path="src/knob.py")
ASK = f"import sys\nprint('<verdict>sound</verdict>' if '<verdict>' in sys.stdin.read() else {FASTER!r})\n"
FEEDBACK = {"content_features": {}, "explicit_feedback": {"comment": "节奏太慢"}, "implicit_feedback": {}}


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def commands_in(block):
    """A block that begins with `$ ` shows output between its commands. Nor is an indented line a command."""
    text, prompt = block.content.replace("\\\n", " "), "$ " if block.content.startswith("$ ") else ""
    lines = iter(text.splitlines() if prompt or block.info in ("", "sh", "bash") else ())
    for line in lines:
        if line.startswith(prompt) and OURS.match(command := line.removeprefix(prompt)):
            while has_an_open_quote(command):
                command += "\n" + next(lines)
            yield command


def has_an_open_quote(command):
    try:
        shlex.split(command, comments=True)
    except ValueError:
        return True
    return False


def needs_an_outside_program(line):
    return "--agent" in line or ("command/" in line and OWN_SCRIPT not in line)


def blocks(outside=False):
    for page in PAGES:
        for block in (token for token in tokens(page) if token.type in ("fence", "code_block")):
            if lines := [line for line in commands_in(block) if needs_an_outside_program(line) == outside]:
                yield pytest.param(lines, id=f"{page.name}:{block.map[0] + 1}")


def pointed_at(server):
    return {f"{name.upper()}_BASE_URL": server.url(name) for name in ("anthropic", "openai")}


@pytest.fixture(scope="module")
def server():
    with ModelServer(lambda _request: FASTER) as server:
        yield server


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A project whose finished run is also its reference run: a keep, two losses and an unproven gain."""
    project = Project(tmp_path_factory.mktemp("manual"), FILES)
    project.git("config", "user.name", "Pat")
    project.git("config", "user.email", "pat@example.invalid")
    replies = [whole(f"VALUE = {value}001", path="src/knob.py") for value in (8.5, 9.5, 9.6, 8.45)]
    with ModelServer(replies) as server:
        project.env |= pointed_at(server)
        project.cli("run", "--model", "openai/scripted", "--rounds", 4)
    assert project.statuses() == ["keep", "revert", "revert", "revert"]
    shutil.copytree(project.run_dir, project.folder / "journal/reference")
    return project


def project_for(commands, recorded, tmp_path):
    project = Project(tmp_path)
    if any(" -m eval" in command for command in commands):
        for part in ("eval", "candidates", "data", "journal/reference"):
            shutil.copytree(ROOT / part, project.folder / part)
        project.write({"feedback.jsonl": json.dumps(FEEDBACK) + "\n"})
        return project
    shutil.copytree(recorded.top, project.top)
    if any(OWN_SCRIPT in command for command in commands):
        project.write({"../home/tools/ask.py": ASK, "../home/tools/ask.toml": ""})
        project.env |= {"HOME": str(tmp_path / "home"), "MY_KEY": KEY}
        project.env["PATH"] = f"{Path(sys.executable).parent}:{project.env['PATH']}"
    if commands[0].startswith("autoresearch init"):
        shutil.rmtree(project.folder / "journal")
        (project.folder / "research.md").unlink()
    return project


def run_line(project, line):
    """In a shell, as it is written. The two functions stand for what an installation puts on PATH."""
    assert not needs_an_outside_program(line)
    script = f'autoresearch() {{ {shlex.join(project.command())} "$@"; }}\n'
    script += f'python() {{ {shlex.quote(sys.executable)} "$@"; }}\n{line.removeprefix("uv run ")}'
    options = {"cwd": project.folder, "env": project.env, "stdin": subprocess.DEVNULL, "timeout": PATIENCE}
    done = subprocess.run(["sh", "-c", script], capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"


@pytest.mark.parametrize("commands", list(blocks()))
def test_the_commands_of_a_block_run_in_order(commands, recorded, server, tmp_path, monkeypatch):
    """A scripted model on loopback stands in for a named one, and a local cluster for a Ray address."""
    with ExitStack() as stack:
        if any("--ray" in line for line in commands):
            if not find_spec("ray"):  # importing it here would come before the cluster's settings
                pytest.skip("Ray is not installed")
            address = stack.enter_context(local_cluster(monkeypatch, nodes=1)).address
            commands = [re.sub(r"--ray[ =]\S+", f"--ray {address}", line) for line in commands]
        project = project_for(commands, recorded, tmp_path)
        project.env |= pointed_at(server)
        for line in commands:
            run_line(project, re.sub(r"--base-url[ =]\S+", "", line))
            if line.startswith("autoresearch init"):  # so that a run ends after one round
                project.write({"research.md": project.read("research.md") + "\n## Target\n8\n"})


@pytest.mark.parametrize("commands", list(blocks(outside=True)))
def test_a_line_for_an_outside_program_has_flags_that_exist(commands):
    for words in (shlex.split(line, comments=True) for line in commands):
        name, *arguments = words[words.index("autoresearch") + 1 :]
        main.commands[name].make_context(name, arguments)  # parses, and runs nothing


def test_output_is_not_taken_for_a_command():
    page = "```\n$ autoresearch log\nautoresearch apply\n```\n```text\nautoresearch diff\n```\n"
    page += "```\nNext  autoresearch report\n      autoresearch show 1\n```\n"
    page += "```sh\nA=1 autoresearch run --agent '\n  mine'\n```\n"
    found = [line for block in MarkdownIt().parse(page) for line in commands_in(block)]
    assert found == ["autoresearch log", "A=1 autoresearch run --agent '\n  mine'"]
    assert list(map(needs_an_outside_program, found)) == [False, True]


def test_the_quick_start_is_among_the_blocks():
    lines = [line for block in blocks() if block.id.startswith("README") for line in block.values[0]]
    assert {"init", "check", "run", "apply"} <= {line.split()[1] for line in lines}


def anchors(page):
    parsed = tokens(page)
    titles = [parsed[at + 1].content for at, token in enumerate(parsed) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "examples/README.md"], ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    inline = [child for token in tokens(page) for child in token.children or ()]
    for link in filter(None, (child.attrGet("href") or child.attrGet("src") for child in inline)):
        if not link.startswith("https://"):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link
