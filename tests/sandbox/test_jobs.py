import json
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest

from agent.errors import AutoresearchError, InputError
from agent.resources import PACKAGE
from agent.sandbox import output
from agent.sandbox.base import Job


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_nothing_survives_a_job(project):
    project.write({"a": "one", "d/b": "two", "d/c": "three"})
    executor = project.executor()
    look = Job("find . ~ $TMPDIR | sort; cat a d/b d/c; ls -l a | cut -c1-10")
    pristine = executor.run(look).stdout
    mess = """touch -r a ~/then; printf ONE > a; touch -r ~/then a; rm -r d; ln -s ~ d
              mkdir -p x/y; touch x/y/z; chmod 0 x/y x; touch $TMPDIR/t
              echo kept > ~/.cache/note; chmod 0 ."""
    assert executor.run(Job(mess, changes={"new/file": b"", "d/c": None})).stderr == ""

    assert executor.run(look).stdout == pristine


def test_shared_memory_is_not_left_for_the_next_job(project, kernel):
    name = f"/dev/shm/{os.getpid()}-{project.base.name}"
    executor = project.executor()
    line = (
        f"ls {name}*; cat {name} {name}.moved; echo 1 > {name}; echo 2 > {name}.x; mv {name}.x {name}.moved"
    )
    assert executor.run(Job(f"{line}; cat {name} {name}.moved")).stdout == "1\n2\n"
    assert executor.run(Job(line)).stdout == ""
    assert not list(Path("/dev/shm").glob(f"{Path(name).name}*"))


@pytest.mark.parametrize(
    "line",
    ["head -c 40M /dev/zero > ~/.cache/big", "exec > $TMPDIR/big; rm $TMPDIR/big; head -c 40M /dev/zero"],
)
def test_a_job_that_fills_the_disk_is_ended_and_leaves_nothing(project, line):
    executor = project.executor(disk=4 << 20)
    outcome = executor.run(Job(f"{line}; sleep 20"))
    assert "share of the disk" in outcome.fault
    assert not list(executor.root.rglob("big"))
    assert executor.run(Job("head -c 1000000 /dev/zero > small")).fault is None


def test_a_failure_at_the_sandbox_says_why(project, kernel):
    project.write({"gate.csv": "", ".env": ""})
    executor = project.executor()

    def said(line):
        return executor.run(Job(line, hidden=frozenset({"gate.csv"}))).stderr

    assert "sandbox: gate.csv is in the project" in said("cat gate.csv")
    assert "sandbox: .env is in the project" in said("cat .env")
    assert "sandbox:" not in said("cat misspelt.csv")
    with socket.create_server(("127.0.0.1", 0)) as server:
        assert "Network: yes" in said(
            f'python -c "import socket; socket.create_connection({server.getsockname()})"'
        )


def test_changes_never_meet_stale_bytecode(project):
    project.write({"m.py": "x = 0"})
    executor = project.executor()
    jobs = [Job("python -c 'import m; print(m.x)'", changes={"m.py": b"x = %d" % n}) for n in (1, 2)]
    assert [executor.run(job).stdout for job in jobs] == ["1\n", "2\n"]


@pytest.mark.parametrize("path", ["../escape", "/escape", "link/escape"])
def test_a_change_cannot_land_outside_the_copy(project, path):
    (project.top / "link").symlink_to(project.base)
    with pytest.raises(InputError, match="escape"):
        project.executor().run(Job("true", changes={path: b""}))


def test_a_script_gets_arguments_and_input_and_returns_a_large_result(project):
    source = """
        import os, sys
        print(__name__, sys.argv[1:], "pytest" in sys.modules, hash("a"))
        result = os.fdopen(3, "wb")
        result.write(sys.stdin.buffer.read() * 20)
        result.write(b'!')
        sys.exit(7)
    """
    job = project.script(source, args=("a b",), stdin=b"\xff" * 10**6)
    first, second = project.executor().run(job), project.executor().run(job)
    assert first.stdout.startswith("__main__ ['a b'] True")
    assert (first.exit_code, first.result, first.stdout) == (7, b"\xff" * 20 * 10**6 + b"!", second.stdout)


def test_an_endless_loop_times_out_with_its_output_so_far(project):
    executor = project.executor()
    outcome = executor.run(project.script("print('begun')\nwhile True: pass", timeout=0.5))
    assert (outcome.stdout, outcome.fault) == ("begun\n", "timed out after 0.5 s")
    assert executor.run(Job("echo next")).stdout == "next\n"


def test_children_that_hold_stdout_end_with_the_job(project, kernel):
    outcome = project.executor().run(Job("sleep 7101 & (setsid sleep 7101 &); sleep 0.05; echo done"))
    assert (outcome.stdout, outcome.fault) == ("done\n", None)
    assert not project.running("sleep 7101")


@pytest.mark.parametrize("confined", [True, False])
def test_jobs_end_when_the_harness_is_killed(project, confined):
    source = f"""
from pathlib import Path
from agent.sandbox import base, local, snapshot
scratch = Path({str(project.base / "scratch")!r})
frozen = snapshot.Snapshot.take(Path({str(project.top)!r}), scratch)
executor = local.LocalExecutor(frozen, base.Grants(confined={confined}), scratch)
executor.run(base.Job("setsid sleep 7102 & wait"))
"""
    with subprocess.Popen([sys.executable, "-c", source], cwd=PACKAGE.parent) as harness:
        try:
            wait_until(lambda: project.running("sleep 7102"))
        finally:
            harness.kill()
    wait_until(lambda: not project.running("sleep 7102"))


def test_closing_ends_running_jobs_and_removes_the_copies(project):
    executor = project.executor()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(executor.run, Job("sleep 7103"))
        wait_until(lambda: project.running("sleep 7103"))
        temporary = executor.slots[0].temporary
        executor.close()
        with pytest.raises(AutoresearchError, match="closed"):
            job.result()
    assert not (project.running("sleep 7103") or executor.root.exists() or temporary.exists())


def test_a_prompt_for_input_meets_the_end_of_the_file(project):
    assert "EOFError" in project.executor().run(Job("python -c 'input()'")).stderr


def test_endless_output_is_stopped_keeping_head_and_tail(project):
    executor = project.executor()
    outcome = executor.run(Job("echo first; yes again"))
    assert outcome.fault == "wrote more than 256 MB of output"
    assert outcome.stdout.startswith("first\n") and "again" in outcome.stdout[-20:]
    assert len(outcome.stdout) < 100_000
    assert executor.run(Job("head -c 30000000 /dev/zero")).stdout == "\0" * 30_000_000


@pytest.mark.parametrize("children", [1, 3])
def test_too_much_memory_is_a_fault(project, children):
    hog = f"python -c 'import time; x = b\"x\" * ({150 // children} << 20); time.sleep(60)' &"
    outcome = project.executor(memory=100 << 20).run(Job(hog * children + " wait"))
    assert outcome.fault == "used more than 100 MB of memory"


def test_output_names_no_granted_value_or_path_of_this_machine(project, monkeypatch):
    monkeypatch.setenv("MY_KEY", 'sk-"quoted"')
    monkeypatch.setenv("WORKERS", "4")
    project.write({"goal/m.py": "", "up.py": ""})
    source = """
        import json, os, sys, m
        shown = [os.environ["MY_KEY"], os.environ["WORKERS"], m.__file__, os.path.abspath("../up.py")]
        shown += [os.getcwd(), os.environ["HOME"], os.environ["TMPDIR"] + "/x", sys.stdin.read()]
        print(*shown, file=sys.stderr)
        os.write(3, json.dumps(shown).encode())
    """
    job = project.script(source, stdin=bytes(project.top / "goal/n.py"))
    outcome = project.executor("goal", environment=("MY_KEY", "WORKERS", "UNSET")).run(job)
    expected = ["<MY_KEY>", "4", "m.py", "../up.py", ".", "<home>", "<tmp>/x", "n.py"]
    assert json.loads(outcome.result) == outcome.stderr.split() == expected


def test_no_piece_of_a_granted_value_is_left_at_a_cut():
    secret = "QRSTUVWXYZ"
    for shift in range(len(secret)):
        capture = output.Capture(keep=1000 + shift)
        capture.add(b"." * shift + secret.encode() * 5000)
        assert not set(capture.text(output.Scrubber({"a": secret}, {}))) & set(secret)


def test_jobs_of_all_executors_run_side_by_side_unless_one_must_be_alone(project):
    project.write({"../signals/none": ""})
    signals = project.base / "signals"
    executors = [project.executor(paths=(str(signals),)) for _ in range(2)]
    with ThreadPoolExecutor(3) as pool:
        waiting = [Job(f"sleep 710{n} & until [ -e {signals}/go ]; do sleep 0.01; done") for n in (5, 6)]
        jobs = [pool.submit(executors[0].run, job) for job in waiting]
        wait_until(lambda: project.running("sleep 7105") and project.running("sleep 7106"))
        alone = pool.submit(executors[1].run, Job(f"ls {signals}/go", alone=True))
        assert not wait([alone], timeout=0.3).done
        (signals / "go").touch()
        assert [job.result().exit_code for job in (*jobs, alone)] == [0, 0, 0]
