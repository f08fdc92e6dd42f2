"""The examples of docs/python.md, from a wheel that is installed in an environment of its own."""

import json
import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from jupyter_client.manager import KernelManager

from tests.support.model_server import ModelServer
from tests.support.projects import PATIENCE, QUEUES, ROOT, Project, jsonl, knob, tickets, turn, whole

MANUAL = (ROOT / "docs/python.md").read_text(encoding="utf-8")
ROWS, SCORE, PROMPT, REPOSITORY, OWN_MODEL = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
ROUTE = f"def route(row):\n    return {QUEUES}[row['text'].split()[0]]"
ROUTE_TEST = "from candidate import route\ndef test_it():\n    assert route({'text': 'crash'}) == 'bugs'\n"
SINE = whole("def sine(x):\n    return x - x**3 / 6", path="candidate.py")


@pytest.fixture(scope="module")
def python(tmp_path_factory):
    """Its dependencies are this environment's, and the clone is not on its path."""
    folder = tmp_path_factory.mktemp("installed")
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    venv.create(folder, symlinks=True)
    python = folder / "bin/python"
    install = ["install", "--quiet", "--no-index", "--no-deps", wheel]
    subprocess.run([sys.executable, "-m", "pip", "--python", python, *install], check=True)
    (packages,) = folder.glob("lib/*/site-packages")
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    return python


@pytest.fixture
def project(tmp_path):
    project = Project(tmp_path, knob(target=2))
    project.env = {name: value for name, value in project.env.items() if name != "PYTHONPATH"}
    (tmp_path / "tickets.jsonl").write_text(jsonl(tickets(35)), encoding="utf-8")
    return project


def run(project, *command, **variables):
    options = {"cwd": project.base, "env": project.env | variables, "timeout": PATIENCE}
    done = subprocess.run(command, capture_output=True, encoding="utf-8", **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def one_round(example):
    return example.replace("rounds=5", "rounds=1")


def classifier(request):
    prompt, ticket = (message["content"] for message in request["messages"])
    return QUEUES[ticket.split()[0]] if "billing" in prompt else "other"


@pytest.mark.parametrize(
    ("example", "reply", "printed"),
    [
        (ROWS, whole(ROUTE, path="candidate.py", test=ROUTE_TEST), "improved {'accuracy'"),
        (PROMPT, whole("Say billing, bugs or other.", path="prompt.txt"), "Say billing"),
        (REPOSITORY, turn(2), "1 keep Set it to 2"),
        (OWN_MODEL + "print(summary['stop'])", turn(2), "target"),
    ],
    ids=["rows", "prompt", "repository", "own model"],
)
def test_an_example_runs(example, reply, printed, python, project):
    with ModelServer(lambda _: reply) as model, ModelServer(classifier) as small:
        urls = {"ANTHROPIC_BASE_URL": model.url("anthropic"), "OPENAI_BASE_URL": small.url("openai")}
        assert printed in run(project, python, "-c", one_round(example), **urls)


def test_a_notebook_shows_progress_and_the_chart(python, project, monkeypatch):
    spec = project.base / "kernels/installed/kernel.json"
    spec.parent.mkdir(parents=True)
    command = [str(python), "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec.write_text(json.dumps({"argv": command, "display_name": "installed"}), encoding="utf-8")
    monkeypatch.setenv("JUPYTER_PATH", str(project.base))
    kernel, shown = KernelManager(kernel_name="installed"), []
    with ModelServer([SINE]) as model:
        variables = {
            "ANTHROPIC_BASE_URL": model.url("anthropic"),
            "IPYTHONDIR": str(project.base / "ipython"),
        }
        kernel.start_kernel(cwd=project.base, env=project.env | variables)
        client = kernel.client()
        try:
            client.start_channels()
            client.wait_for_ready(PATIENCE)
            done = client.execute_interactive(one_round(SCORE), output_hook=shown.append, timeout=PATIENCE)
        finally:
            client.stop_channels()
            kernel.shutdown_kernel(now=True)
    assert done["content"]["status"] == "ok", done["content"]
    contents = [message["content"] for message in shown]
    text = "".join(content["text"] for content in contents if content.get("name") == "stdout")
    charts = [chart for content in contents if (chart := content.get("data", {}).get("image/svg+xml"))]
    assert (
        "Rewrite it" in text and text.splitlines()[-1].startswith("0.07") and "autoresearch apply" not in text
    )
    assert len(set(charts)) > 1 and "0.07" in charts[-1]
    assert "def worst_error" in json.dumps(model.audits)


@pytest.mark.parametrize("first", ["agent.mine, autoresearch", "autoresearch, agent.mine"])
@pytest.mark.parametrize("files", [["mine.py"], ["mine.py", "__init__.py"]], ids=["namespace", "package"])
def test_it_stands_beside_a_package_named_agent(first, files, python, project):
    (project.base / "agent").mkdir()
    for name in files:
        (project.base / "agent" / name).touch()
    assert run(project, python, "-c", f"import {first}; print(autoresearch.run.__name__)") == "run\n"


def test_the_import_loads_no_dependency(python, project):
    script = "import sys; old = set(sys.modules); import autoresearch; print(*set(sys.modules) - old)"
    loaded = {name.partition(".")[0] for name in run(project, python, "-c", script).split()}
    assert loaded - sys.stdlib_module_names == {"autoresearch"}


def test_the_wheel_holds_both_commands_and_its_types(python, project):
    assert "--rounds" in run(project, python, "-m", "agent.loop", "--help")
    assert "apply" in run(project, python.with_name("autoresearch"), "--help")
    package = Path(run(project, python, "-c", "import autoresearch as a; print(a.__file__)").strip()).parent
    assert package.is_relative_to(python.parents[1]) and (package / "py.typed").is_file()
