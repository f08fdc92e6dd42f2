"""Repositories and versions of git that differ from the usual."""

import os
import re
import shutil
import subprocess

import git
import pytest

from agent.errors import InputError
from agent.project.branch import Branch
from agent.project.repository import Repository, require_writable
from agent.project.scratch import Scratch
from tests.support.projects import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, {"a.py": "one\n"})


def one_run(project):
    repository = Repository(project.folder)
    name, scratch = repository.branch_name("run"), Scratch(repository)
    branch = Branch(repository, scratch.worktree, name, project.git("rev-parse", "HEAD"))
    branch.revert([branch.commit({"a.py": b"two\n"}, "Patch")])
    return repository, scratch, name


def test_a_branch_named_autoresearch_is_left_alone(project):
    assert Repository(project.folder).branch_name("run") == "autoresearch/run"
    project.git("branch", "autoresearch")
    _, scratch, name = one_run(project)
    scratch.close()
    assert project.git("show", f"{name}^:a.py") == "two"
    assert project.git("rev-parse", "autoresearch") == project.git("rev-parse", "main")


@pytest.mark.skipif(git.Git().version_info < (2, 45), reason="this git has no reftable")
def test_a_reftable_repository_works(project):
    shutil.rmtree(project.folder / ".git")
    project.git("init", "--ref-format=reftable")
    project.git("add", ".")
    project.git("-c", "user.name=A", "-c", "user.email=a@example.invalid", "commit", "-m", "Start")
    repository, scratch, name = one_run(project)
    scratch.close()
    assert project.git("show", f"{name}^:a.py") == "two"
    assert repository.is_ours(name, "HEAD")


def test_a_dead_runs_worktree_goes_and_the_users_missing_one_stays(project):
    project.git("worktree", "add", "-b", "mine", str(project.base / "unplugged"))
    shutil.rmtree(project.base / "unplugged")
    repository, dead, name = one_run(project)
    project.git("worktree", "lock", str(dead.worktree))
    os.close(dead._lock)
    Scratch(repository).close()
    assert re.findall(r"\[(.+)\]", project.git("worktree", "list")) == ["main", "mine"]
    assert not dead.path.exists()
    assert repository.is_ours(name, "main")


def test_a_locked_branch_is_given_up_and_a_deleted_one_is_not(project):
    repository, scratch, name = one_run(project)
    scratch.close()
    command = ["git", "update-ref", "--stdin"]
    with subprocess.Popen(command, cwd=project.folder, stdin=-1, stdout=-1, text=True, bufsize=1) as holder:
        holder.stdin.write(f"start\ndelete refs/heads/{name}\nprepare\n")
        while not (project.folder / f".git/refs/heads/{name}.lock").exists():
            assert holder.poll() is None
        assert not repository.is_ours(name, "main")
    project.git("branch", "-D", name)
    assert repository.is_ours(name, "main")


def test_an_old_git_is_named(project, monkeypatch):
    old = project.base / "git"
    old.write_text("#!/bin/sh\necho git version 2.30.2\n")
    old.chmod(0o755)
    monkeypatch.setenv("PATH", f"{project.base}:{os.environ['PATH']}")
    with pytest.raises(InputError, match=r"needs git 2\.31 or newer, and this is git 2\.30\.2"):
        Repository(project.folder)


def test_a_read_only_folder_is_named(tmp_path, monkeypatch):
    require_writable(tmp_path / "journal/run")
    tmp_path.chmod(0o555)
    if os.getuid() == 0:  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda path, _: path.stat().st_mode & 0o200)
    with pytest.raises(InputError, match=f"{tmp_path} is read-only"):
        require_writable(tmp_path / "journal/run")
