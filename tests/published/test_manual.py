"""Every command in a fenced block of the README or the manual runs, and every link leads somewhere."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from importlib.util import find_spec

import pytest
from markdown_it import MarkdownIt

from tests.support.cluster import local_cluster
from tests.support.model_server import ModelServer
from tests.support.projects import PATIENCE, ROOT, Project, knob, whole

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
OURS = re.compile(r"\s*(?:\$ )?((?:uv run )?(?:autoresearch |python -m (?:agent\.loop|eval)\b).*)")
EVALUATE = "from src.knob import VALUE\n\nprint('seconds:', VALUE)\n"
FILES = knob(EVALUATE, metric="seconds", direction="minimize", editable="src/knob.py", target=8)
FILES |= {"src/knob.py": FILES.pop("knob.py").replace("1.0001", "9.0001"), "bench.py": EVALUATE}
FILES |= {"test_knob.py": "def test_imports():\n    import src.knob\n"}
FASTER = whole("VALUE = 4.0001", path="src/knob.py")
FEEDBACK = {"content_features": {}, "explicit_feedback": {"comment": "节奏太慢"}, "implicit_feedback": {}}


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse(page.read_text(encoding="utf-8"))


def blocks():
    for page in PAGES:
        for fence in (token for token in tokens(page) if token.type == "fence"):
            lines = fence.content.replace("\\\n", " ").splitlines()
            if commands := [found[1] for line in lines if (found := OURS.match(line))]:
                yield pytest.param(commands, id=f"{page.name}:{fence.map[0] + 1}")


@pytest.fixture(scope="module")
def server():
    with ModelServer(lambda _request: FASTER) as server:
        yield server


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """A project with a finished run, which is also its reference run."""
    project = Project(tmp_path_factory.mktemp("manual"), FILES)
    project.git("config", "user.name", "Pat")
    project.git("config", "user.email", "pat@example.invalid")
    project.cli("run", "--model", f"command/printf %s {shlex.quote(FASTER)}")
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
    if commands[0].startswith("autoresearch init"):
        shutil.rmtree(project.folder / "journal")
        (project.folder / "research.md").unlink()
    return project


def run_line(project, line):
    """In a shell, as it is written. The two functions stand for what an installation puts on PATH."""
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
        project.env |= {f"{name.upper()}_BASE_URL": server.url(name) for name in ("anthropic", "openai")}
        for line in commands:
            run_line(project, re.sub(r"--base-url[ =]\S+", "", line))
            if line.startswith("autoresearch init"):  # so that a run ends after one round
                project.write({"research.md": project.read("research.md") + "\n## Target\n8\n"})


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
