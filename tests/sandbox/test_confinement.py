import contextlib
import os
import shutil
import socket
import sys

import pytest

from agent.errors import AutoresearchError
from agent.resources import PACKAGE
from agent.sandbox import launcher
from agent.sandbox.base import Job

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tests Landlock and seccomp")

ORDINARY_WORK = """
import asyncio, multiprocessing, os, shutil, signal, subprocess, tempfile
from multiprocessing import shared_memory
import numpy

if __name__ == "__main__":
    with multiprocessing.get_context("fork").Pool(2) as pool, multiprocessing.Lock():
        assert pool.map(abs, [-1]) == [1]
    block = shared_memory.SharedMemory(create=True, size=8)
    block.close()
    block.unlink()
    child = subprocess.Popen(["sleep", "60"], start_new_session=True)
    os.killpg(child.pid, signal.SIGTERM)
    assert child.wait() == -signal.SIGTERM
    asyncio.run(asyncio.sleep(0))
    os.chmod(shutil.copy2("main.c", tempfile.mkdtemp()), 0o600)
    print(numpy.ones(3) @ numpy.ones(3))
"""
MANAGER = """
import multiprocessing

if __name__ == "__main__":
    with multiprocessing.Manager() as manager:
        print(manager.list([1])[0])
"""


def test_the_probe_finds_that_everything_holds(project, kernel):
    found = project.executor().probe()
    assert set(found.holds.values()) == {True}
    assert found.mechanisms[:2] == ("landlock", "seccomp")
    assert "no namespaces" not in kernel or "namespaces" not in found.mechanisms


def test_unconfined_nothing_holds_but_the_environment_is_still_cleared(project, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "not-a-real-key")
    executor = project.executor(confined=False)
    found = executor.probe()
    assert (found.mechanisms, set(found.holds.values())) == ((), {False})
    assert "SOME_API_KEY" not in executor.run(Job("env")).stdout


def test_without_landlock_the_probe_refuses_and_names_the_way_on(project, launchers, monkeypatch):
    monkeypatch.setattr(launcher, "SOURCE", launchers["no Landlock"])
    with pytest.raises(AutoresearchError, match=r"Landlock.*--unconfined"):
        project.executor().probe()


def test_the_probe_refuses_a_sandbox_that_starts_but_does_not_hold(project, launchers, monkeypatch):
    monkeypatch.setattr(launcher, "SOURCE", launchers["files left open"])
    with pytest.raises(AutoresearchError, match=r"does not hold here \(files_unreadable"):
        project.executor().probe()


def test_a_granted_folder_is_read_only(project, kernel):
    project.write({"../granted/file": "data"})
    folder = project.base / "granted"
    line = f"cd '{folder}'; cat file; echo x >> file; echo x > new; mkdir more; mv file moved; rm file"
    assert project.executor(paths=(str(folder),)).run(Job(line)).stdout == "data"
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == {"file": b"data"}


def test_ordinary_work_needs_no_setting(project, kernel):
    project.write({"main.c": "int main(void) { return 42; }"})
    executor = project.executor()
    outcome = executor.run(project.script(ORDINARY_WORK, timeout=60))
    assert (outcome.stdout, outcome.stderr) == ("3.0\n", "")
    if shutil.which("gcc"):
        assert executor.run(Job("gcc main.c -o main && ./main")).exit_code == 42


def test_a_job_has_unix_sockets_only_where_their_connections_can_be_confined(project, kernel):
    from agent.sandbox.inside import linux

    outcome = project.executor().run(project.script(MANAGER, timeout=60))
    if kernel == "no listener" and linux.landlock_abi() < linux.CONNECT_ABI:
        assert (outcome.stdout, "PermissionError" in outcome.stderr) == ("", True)
    else:
        assert (outcome.stdout, outcome.stderr) == ("1\n", "")


def test_files_outside_keep_their_contents_modes_and_times(project, kernel):
    outside = project.base / "granted"
    outside.write_bytes(b"data")
    with contextlib.suppress(OSError):  # not every file system has them
        os.setxattr(outside, "user.note", b"mine")
    before = outside.stat()
    source = """
        import os, sys
        os.symlink(sys.argv[1], "link")
        os.utime("link", follow_symlinks=False)
        opened = os.open("link", os.O_RDONLY)
        for path in (sys.argv[1], "link", opened, f"/proc/self/fd/{opened}"):
            for change, *arguments in ((os.chmod, 0o777), (os.utime,), (os.truncate, 0), (os.chown, -1, -1)):
                try:
                    change(path, *arguments)
                except OSError:
                    continue
                print(change, path)
        try:
            os.removexattr(sys.argv[1], "user.note")
        except OSError:
            print(os.read(opened, 9))
    """
    outcome = project.executor(paths=(str(outside),)).run(project.script(source, args=(str(outside),)))
    assert outcome.stdout == "b'data'\n"
    assert outside.stat().st_ctime_ns == before.st_ctime_ns


@pytest.mark.parametrize("network", [False, True])
def test_a_loopback_server_is_reached_only_with_the_network_granted(project, kernel, network):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(f"\0{project.base.name}")
        abstract.listen()
        project.write({"tcp.py": f"import socket; socket.socket().connect({server.getsockname()})"})
        project.write({"unix.py": f"import socket; socket.socket(1).connect({abstract.getsockname()})"})
        outcome = project.executor(network=network).run(
            Job("for f in tcp unix; do python $f.py; echo $?; done")
        )
    assert outcome.stdout.split() == ["0" if network else "1", "1"]


def test_a_protected_file_is_never_altered_unnoticed(project, kernel):
    project.write({"eval/score.py": "honest"})
    executor = project.executor()
    protected = frozenset({"eval/score.py"})
    fault = "altered the protected file eval/score.py"
    assert executor.run(Job("cat eval/score.py; touch eval/new", protected=protected)).fault is None
    assert executor.run(Job("mv eval old; mkdir eval; cp old/* eval", protected=protected)).fault == fault
    outcome = executor.run(Job("printf rigged > eval/score.py; cat eval/score.py", protected=protected))
    mounted = "namespaces" in executor.slots[0].launcher.mechanisms
    assert (outcome.stdout, outcome.fault) == (("honest", None) if mounted else ("rigged", fault))


def test_the_checkout_and_our_package_stay_unreadable_beneath_a_grant(project):
    project.write({"labels": "LABEL", "../beside": "open", "../.env": "KEY"})
    executor = project.executor(paths=("..", str(PACKAGE.parent)))
    line = f"cd '{project.top}'; cat labels .git/HEAD ../.env ../beside {PACKAGE}/errors.py"
    assert executor.run(Job(line)).stdout == "open"


def test_a_toolchain_under_home_works_without_its_credentials(project, monkeypatch):
    home = project.base / "home"
    project.write({"../home/.cargo/bin/tool": f"#!/bin/sh\ncat {home}/.cargo/lib/part"})
    project.write({"../home/.cargo/lib/part": "works", "../home/.cargo/credentials.toml": "KEY"})
    project.write({"../home/.ssh/id_rsa": "KEY", "../home/bin/other": "", "../home/lib/notes": "KEY"})
    (home / ".cargo/bin/tool").chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/.cargo/bin:{home}/bin", prepend=":")
    line = f"tool; cd {home}; cat .cargo/credentials.toml .ssh/id_rsa lib/notes"
    assert project.executor().run(Job(line)).stdout == "works"


def test_the_warm_process_holds_no_granted_value(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    source = "import os; print('MY_KEY' in os.environ, b'MY_KEY' in open('/proc/self/environ', 'rb').read())"
    assert project.executor(environment=("MY_KEY",)).run(project.script(source)).stdout == "True False\n"


@pytest.mark.parametrize("granted", ["~/.cache/data", "~/.cache"])
def test_a_granted_path_in_the_users_home_is_at_the_same_place_in_the_jobs(project, monkeypatch, granted):
    project.write({"../home/.cache/data/rows": "rows", "../home/notes": "private"})
    monkeypatch.setenv("HOME", str(project.base / "home"))
    line = (
        "echo x > ~/.cache/data/rows; printf new > ~/.cache/own; cat ~/.cache/data/rows ~/.cache/own ~/notes"
    )
    assert project.executor(paths=(granted,)).run(Job(line, build="true")).stdout == "rowsnew"


def test_a_program_that_hides_its_memory_still_works_and_is_watched(project, kernel):
    project.write({"../granted/rows": "", "../granted/held": "", "a": ""})
    folder = project.base / "granted"
    source = f"""
        import ctypes, os
        assert ctypes.CDLL(None).prctl(4, 0, 0, 0, 0) == 0
        os.chmod("a", 0o600)
        open("{folder}/rows").close()
        open("{folder}/held")
    """
    job = project.script(source, watch=True, hidden=frozenset({f"{folder}/held"}))
    assert project.executor(paths=(str(folder),)).run(job).opened == {f"{folder}/rows": 1}
