import os

import pytest

from agent.errors import InputError
from agent.sandbox import snapshot as snapshots
from agent.sandbox.base import Job
from agent.sandbox.snapshot import Snapshot

BIG = "x" * (snapshots.LARGEST_IGNORED_COPY + 1)


def test_files_are_frozen_as_they_are_on_disk(project):
    project.write(
        {"a.py": "old", "gone.py": "", "sub dir/goal.md": "", "lib/inner.py": "", "run.sh": "echo ran"}
    )
    project.git("init", "-q", at="lib")
    project.git("add", ".", at="lib")
    project.git("commit", "-m", "inner", at="lib")
    project.git("add", ".")
    project.git("commit", "-m", "outer")
    project.write({"a.py": "dirty", "sub dir/new µ.txt": "new"})
    (project.top / "gone.py").unlink()
    (project.top / "run.sh").chmod(0o755)
    (project.top / "link").symlink_to(project.top / "a.py")
    executor = project.executor("sub dir")
    snapshot = executor.python.snapshot
    project.write({"a.py": "later"})

    assert snapshot.files == {"../a.py", "../lib/inner.py", "../link", "../run.sh", "goal.md", "new µ.txt"}
    assert snapshot.path("../a.py").read_bytes() == b"dirty"
    assert snapshot.path("../lib").is_dir()
    assert snapshot.path("../..") is snapshot.path("/etc/passwd") is snapshot.path("missing") is None
    outcome = executor.run(Job("../run.sh; cat ../link 'new µ.txt'", changes={"../run.sh": b"echo changed"}))
    assert outcome.stdout == "changed\ndirtynew"


def test_secrets_journals_and_environments_are_left_out(project):
    private = [
        ".env",
        ".env.local",
        "deploy/tls.pem",
        "id_rsa",
        "credentials.json",
        "data/.env",
        "secrets/db",
    ]
    private += ["journal/run/events.jsonl", "journal/run/summary.json", "env/pyvenv.cfg", "env/lib/x.py"]
    kept = [".gitignore", "credentials.py", "credentials/store.go", "journal/notes/day.md", "data/rows.csv"]
    project.write(dict.fromkeys(private + kept, "data/"))
    project.git("add", "-f", ".env")
    snapshot = project.snapshot()

    assert snapshot.files == set(kept)
    assert snapshot.path(".git") is None
    assert snapshot.path(".env") is None


def test_ignored_files_are_marked_and_a_declared_cache_is_empty(project):
    project.write({".gitignore": "data/\nbuild/\nresults.json\ntarget/\n", "build/make.sh": ""})
    project.write({"data/big.txt": BIG, "results.json": "old", "build/stale": "", "target/CACHEDIR.TAG": ""})
    project.git("add", "-f", "build/make.sh")
    executor = project.executor()

    assert executor.python.snapshot.ignored == {"data/big.txt", "results.json", "build/stale"}
    line = "wc -c < data/big.txt; echo new > results.json; touch target/fresh; ls target; cat results.json"
    assert executor.run(Job(line)).stdout.split() == [str(len(BIG)), "fresh", "new"]
    assert executor.run(Job("echo spoiled > data/big.txt")).exit_code != 0
    assert (project.top / "data/big.txt").stat().st_size == len(BIG)
    assert (project.top / "results.json").read_bytes() == b"old"


def test_a_hidden_file_is_unreadable_by_any_route(project, monkeypatch):
    monkeypatch.setattr(snapshots, "IGNORED_ENTRIES", 2)
    project.write(
        {".gitignore": "many/\n*.big\nmounted", "tracked": "LABEL", "real": "LABEL", "../disk/a": "LABEL"}
    )
    project.write(
        {"labels.big": "LABEL" + BIG, "many/labels": "LABEL", "many/.env": "LABEL", "many/open": "OPEN"}
    )
    project.write({"folder/labels": "LABEL", "../disk/b": "DISK"})
    (project.top / "alias").symlink_to("real")
    (project.top / "mounted").symlink_to(project.base / "disk")
    executor = project.executor(paths=(str(project.base),))
    snapshot = executor.python.snapshot
    hidden = frozenset({"tracked", "alias", "labels.big", "many/labels", "folder", "mounted/a"})
    names = "tracked alias real labels.big many/labels many/.env folder/labels mounted/a many/open mounted/b"
    line = f"for at in . '{project.top}' {snapshot.tree}; do (cd \"$at\"; head -qc 5 {names}); done"

    assert executor.run(Job(f"head -qc 5 {names}")).stdout == "LABEL" * 7 + "OPENDISK"
    assert executor.run(Job(line, hidden=hidden)).stdout == "OPENDISK" * 3
    assert snapshot.path("many/labels").read_bytes() == b"LABEL"
    assert snapshot.path("many/.env") is None


def test_scratch_inside_the_checkout_is_not_copied_into_itself(project):
    project.write({"a": ""})
    os.mkfifo(project.top / "pipe")
    assert Snapshot.take(project.top, project.top / "scratch").files == {"a"}


def test_a_folder_outside_git_is_an_input_error(project):
    with pytest.raises(InputError, match="not a git repository"):
        Snapshot.take(project.base, project.base / "scratch")
