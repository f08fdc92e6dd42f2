import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

from agent.sandbox import launcher
from agent.sandbox.base import Grants, Job
from agent.sandbox.local import LocalExecutor
from agent.sandbox.snapshot import Snapshot

# Lesser kernels are simulated by running a copy of the launcher in which the kernel's answers are replaced.
NO_NAMESPACES = "\ndef _unshare():\n    raise PermissionError\n"
KERNELS = {
    "this kernel": "",
    "no namespaces": NO_NAMESPACES,
    "no namespaces, Landlock 2": NO_NAMESPACES + "\nlandlock_abi = lambda: 2\n",
    "no listener": "\ndef listen_to_nothing():\n    raise OSError(16, 'busy')\n",
    "no Landlock": "\nCREATE_RULESET = 9999\n",
    "files left open": "\n_restrict_files = lambda *_: None\n",
}


class Project:
    """A git repository, with executors over it."""

    def __init__(self, base):
        self.base = base
        self.top = base / "my project"
        self.top.mkdir()
        self.git("init", "-q")
        self.executors = []

    def git(self, *arguments, at="."):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
        subprocess.run(["git", *identity, *arguments], cwd=self.top / at, check=True, capture_output=True)

    def write(self, files):
        for name, text in files.items():
            (self.top / name).parent.mkdir(parents=True, exist_ok=True)
            (self.top / name).write_text(text, encoding="utf-8")

    def snapshot(self, folder="."):
        return Snapshot.take(self.top / folder, self.base / "scratch")

    def executor(self, folder=".", **grants):
        self.executors.append(LocalExecutor(self.snapshot(folder), Grants(**grants), self.base / "scratch"))
        return self.executors[-1]

    def script(self, source, **fields):
        path = self.base / f"script{len(list(self.base.glob('script*')))}.py"
        path.write_text(textwrap.dedent(source), encoding="utf-8")
        return Job(script=path, **fields)

    def running(self, marker):
        listed = subprocess.run(["ps", "-axo", "args"], capture_output=True, check=True).stdout
        return any(line.startswith(marker.encode()) for line in listed.splitlines())


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "PYTHONPATH"):
        monkeypatch.delenv(name, raising=False)
    made = Project(tmp_path)
    yield made
    for executor in made.executors:
        executor.close()


@pytest.fixture(scope="session")
def launchers(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp("launcher") for name in KERNELS}
    for name, folder in folders.items():
        shutil.copytree(launcher.SOURCE / "inside", folder / "inside")
        with Path(folder, "inside/linux.py").open("a", encoding="utf-8") as file:
            file.write(KERNELS[name])
    return folders


@pytest.fixture(params=list(KERNELS)[:4])
def kernel(request, launchers, monkeypatch):
    monkeypatch.setattr(launcher, "SOURCE", launchers[request.param])
    return request.param
