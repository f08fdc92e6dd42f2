import sys
import venv

import pytest

from agent.errors import InputError
from agent.sandbox.base import Job
from agent.sandbox.interpreter import find_python

RUN_PYTEST = "import sys, pytest; sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider']))"


def make_environment(path):
    venv.create(path, symlinks=True)
    return next(path.glob("lib/*/site-packages"))


def test_the_projects_own_environment_is_used_and_is_lent_pytest(project):
    (make_environment(project.top / ".venv") / "only_here.py").write_bytes(b"")
    project.write({"test_it.py": "def test_it():\n    import only_here"})
    executor = project.executor()
    assert "1 passed" in executor.run(project.script(RUN_PYTEST)).stdout
    line = "pytest -q && python3 -c 'import only_here' && .venv/bin/python -c 'import only_here'"
    assert executor.run(Job(line)).exit_code == 0


def test_imports_lead_to_the_copy_when_the_checkout_is_installed_as_editable(project):
    packages = make_environment(project.top / ".venv")
    files = ["python/by_pth.py", "code/by_finder/__init__.py", "lib/__init__.py", "src/plain/__init__.py"]
    files += ["goal/beside.py", "goal/agent/mine.py"]
    project.write(dict.fromkeys(files, "where = 'checkout'"))
    mapping = {"by_finder": str(project.top / "code/by_finder"), "renamed": str(project.top / "lib")}
    (packages / "project.pth").write_bytes(bytes(project.top / "python"))
    (packages / "__editable___project_finder.py").write_bytes(
        f"MAPPING: dict[str, str] = {mapping}\n".encode()
    )
    (packages / "agent").mkdir()
    (packages / "agent/__init__.py").touch()
    modules = ["by_pth", "by_finder", "renamed", "plain", "beside", "agent.mine"]
    source = f"import importlib; print(*(importlib.import_module(name).where for name in {modules}))"
    changes = {f"../{name}": b"where = 'copy'" for name in files}
    executor = project.executor("goal")
    for job in (project.script(source, changes=changes), Job(f'cd /; python -c "{source}"', changes=changes)):
        assert executor.run(job).stdout.split() == ["copy"] * len(modules)


def test_the_copys_modules_win_over_those_of_the_warm_process(project):
    project.write({"pluggy/__init__.py": "mine = True"})
    job = project.script(
        "import os, sys, pluggy; os.write(3, repr((pluggy.mine, sys.argv[1:])).encode())", args=("a",)
    )
    assert project.executor().run(job).result == b"(True, ['a'])"


def test_the_interpreter_is_chosen_in_order(project, monkeypatch):
    snapshot = project.snapshot()
    assert find_python(snapshot, None) == sys.executable
    for name in ("on path", "active", "named"):
        make_environment(project.base / name)
    project.write({"../tool/pipx_metadata.json": "{}"})
    monkeypatch.setattr(sys, "prefix", str(project.base / "tool"))
    monkeypatch.setenv("PATH", str(project.base / "on path/bin"), prepend=":")
    assert find_python(snapshot, None) == str(project.base / "on path/bin/python3")
    monkeypatch.setenv("VIRTUAL_ENV", str(project.base / "active"))
    assert find_python(snapshot, None) == str(project.base / "active/bin/python")
    make_environment(project.top / "venv")
    assert find_python(snapshot, None) == str(project.top / "venv/bin/python")
    assert find_python(snapshot, "../named/bin/python").endswith("named/bin/python")


@pytest.mark.parametrize(
    ("grants", "cause"),
    [
        ({"python": "python0"}, "python0"),
        ({"python": "false"}, "as Python"),
        ({"paths": ("nowhere",)}, "nowhere"),
    ],
)
def test_a_grant_that_cannot_be_met_is_an_input_error(project, grants, cause):
    with pytest.raises(InputError, match=cause):
        project.executor(**grants)
