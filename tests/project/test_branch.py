"""Commits and reverts on the run's branch, under git settings that people really have."""

import pytest

from agent.errors import InputError
from agent.project.branch import Branch
from agent.project.repository import Repository
from tests.support.projects import Project

FILES = {"src/a.py": "one\n", "src/b.py": "other\n", "docs/page.md": "text\n", ".gitignore": "new*\n"}
SETTINGS = {
    "none": [],
    "autocrlf": [("config", "core.autocrlf", "true")],
    "safecrlf": [("config", "core.autocrlf", "true"), ("config", "core.safecrlf", "true")],
    "ignoreStat": [("config", "core.ignoreStat", "true")],
    "splitIndex": [("config", "core.splitIndex", "true")],
    "commitEncoding": [("config", "i18n.commitEncoding", "latin1")],
    "reference": [("config", "revert.reference", "true")],
    "sparse": [("sparse-checkout", "set", "src")],
    "sparse index": [("sparse-checkout", "set", "--sparse-index", "src")],
}


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path, FILES)


def branch_of(project):
    return Branch(
        Repository(project.folder), project.tmp / "worktree", "run", project.git("rev-parse", "HEAD")
    )


def difference(project, old, new):
    return project.git("diff", "--name-status", old, new).split()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_commit_holds_its_changes_alone_and_a_revert_restores_the_tree(project, name):
    for command in SETTINGS[name]:
        project.git(*command)
    before, branch = project.state(), branch_of(project)
    branch.commit({"src/a.py": b"two\n", "tests/test_a.py": b"kept\n"}, "Keep")
    kept = branch.commit({"src/a.py": b"ten\n"}, "Keep µ")
    test = branch.commit({"tests/new.py": b"test\n", "tests/test_a.py": b"amended\n"}, "Test")
    patch = branch.commit({"src/a.py": b"six\n", "src/b.py": None}, "Patch")
    branch.revert([test, patch])
    last = branch.commit({"tests/test_a.py": None}, "Delete")
    assert project.git("show", f"{kept}:src/a.py") == "ten"
    assert project.git("log", "-1", "--encoding=utf-8", "--format=%s", kept) == "Keep µ"
    assert difference(project, "main", kept) == ["M", "src/a.py", "A", "tests/test_a.py"]
    assert difference(project, kept, test) == ["A", "tests/new.py", "M", "tests/test_a.py"]
    assert difference(project, test, patch) == ["M", "src/a.py", "D", "src/b.py"]
    assert difference(project, kept, f"{last}^") == []
    assert project.git("log", "-1", "--format=%s", f"{last}^") == 'Revert "Test"'
    assert difference(project, kept, last) == ["D", "tests/test_a.py"]
    assert project.state() == before


def test_a_filter_such_as_lfs_is_applied_as_in_the_checkout(project):
    project.git("config", "filter.swap.clean", "tr a-z A-Z")
    project.git("config", "filter.swap.smudge", "tr A-Z a-z")
    project.write({".gitattributes": "*.txt filter=swap\n", "prompt.txt": "old\n"})
    project.commit()
    branch = branch_of(project)
    patch = branch.commit({"prompt.txt": b"new\n"}, "Patch")
    branch.revert([patch])
    assert [project.git("show", f"{commit}:prompt.txt") for commit in (patch, "run")] == ["NEW", "OLD"]


def test_a_change_that_git_does_not_see_can_be_reverted(project):
    project.git("config", "core.autocrlf", "input")
    branch = branch_of(project)
    test = branch.commit({"test_a.py": b"test\n"}, "Test")
    branch.revert([test, branch.commit({"src/a.py": b"one\r\n"}, "Only line ends")])
    assert difference(project, "main", "run") == []
    assert project.git("log", "-2", "--format=%s", "run") == 'Revert "Test"\nRevert "Only line ends"'


@pytest.mark.parametrize("path", ["../stray", "{tmp}/stray", "link/stray", ".git", "src/../.GIT"])
def test_nothing_is_written_outside_the_worktree_or_to_gits_own_files(project, path):
    (project.top / "link").symlink_to(project.tmp)
    project.commit()
    branch = branch_of(project)
    branch.revert([branch.commit({"link": None}, "Makes git check the link out")])
    with pytest.raises(InputError, match="outside the project"):
        branch.commit({path.format(tmp=project.tmp): b"text"}, "Stray")
    assert not (project.tmp / "stray").exists()
    assert branch.git.rev_parse("HEAD") == branch.head
