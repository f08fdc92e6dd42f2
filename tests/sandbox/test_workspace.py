import socket

import pytest

from agent.errors import AutoresearchError
from agent.sandbox.base import Job


def test_files_last_between_steps_and_nothing_after_the_close(project):
    project.write({"goal/a": "1", "goal/b": "2", "goal/same": "3", "up": "4"})
    executor = project.executor("goal")
    space = executor.workspace(Job(changes={"c": b"5"}), {"rows/train": b"rows"}, [])
    space.write({"a": b"one", "new/d": b"6", "../up": None})
    space.run(
        "rm b; touch same c; echo home > ~/h; echo tmp > $TMPDIR/t; echo x > $AUTORESEARCH_FILES/rows/train",
        30,
    )
    seen = space.run("cat a ~/h $TMPDIR/t $AUTORESEARCH_FILES/rows/train -; echo $X", 30, b"in", {"X": "x"})
    assert seen.stdout == "onehome\ntmp\nrowsinx\n"
    assert space.changed() == {"a": b"one", "b": None, "new/d": b"6", "../up": None}
    assert (space.read("c"), space.read("b"), space.read("../../x")) == (b"5", None, None)
    space.close()
    assert executor.run(Job("cat a b ~/h $TMPDIR/t new/d ../../files/rows/train ../up")).stdout == "124"
    with pytest.raises(AutoresearchError, match="closed"):
        space.run("true", 30)


def test_it_holds_no_hidden_file_key_history_or_network(project, kernel, monkeypatch):
    monkeypatch.setenv("MY_KEY", "not-a-real-key")
    project.write({"gate": "LABEL"})
    executor = project.executor(network=True, environment=("MY_KEY",))
    assert executor.run(Job("cat gate")).stdout == "LABEL"
    space = executor.workspace(Job(hidden=frozenset({"gate"})), {}, [])
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'python -c "import socket; socket.create_connection({server.getsockname()}); print(1)"'
        search = f"grep -rs LABEL . ~ {project.base}; cat '{project.top}/gate'"
        line = f"{connect}; {search}; git log; printf %s $MY_KEY"
        assert space.run(line, 30).stdout == ""


def test_a_command_is_served_while_the_line_and_its_clock_stand_still(project, kernel):
    project.write({"a": "1"})
    executor = project.executor()
    space = executor.workspace(Job(), {}, ["score", "other"])

    def serve(name):
        before = space.read("ticks")
        job = Job("cat a; sleep 1.1" if name == "score" else "cat a", changes=space.changed(), alone=True)
        text = executor.run(job).stdout
        assert space.read("ticks") == before
        return 4, f"{name} {text}"

    ticking = "while :; do echo >> ticks; sleep 0.01; done"
    line = f"{ticking} & printf 2 > a; score; echo $?; printf 3 > a; other | cat"
    outcome = space.run(line, 1, serve=serve)
    assert (outcome.stdout, outcome.fault) == ("score 2\n4\nother 3\n", None)


def test_links_pipes_and_huge_files_are_never_followed(project):
    project.write({"a": "1", "d/b": "2", "c": "3", "../outside/b": "private"})
    outside = project.base / "outside"
    space = project.executor().workspace(Job(), {}, [])
    space.run(
        f"rm -r a c d; ln -s {outside}/b a; ln -s {outside} d; mkfifo c; truncate -s 99G huge; chmod 0 .", 30
    )
    assert space.changed() == dict.fromkeys(["a", "c", "d/b"])
    assert {space.read(name) for name in ("a", "c", "d/b", "huge")} == {None}
    space.write({"d/b": None})
    space.write({"a": b"x", "c": b"y", "d/b": b"z"})
    assert space.run("cat a c d/b", 30).stdout == "xyz"
    assert (outside / "b").read_bytes() == b"private"


def test_it_outlasts_a_step_that_passes_a_limit_or_removes_its_folder(project):
    project.write({"goal/a": "1"})
    space = project.executor("goal", disk=4 << 20).workspace(Job(), {}, [])
    space.write({"a": b"2"})
    assert "timed out" in space.run("sleep 9", 0.1).fault
    assert "output" in space.run("yes", 30).fault
    assert "disk" in space.run("head -c 40000000 /dev/zero > big; sleep 20", 30).fault
    assert space.run("cat a; ls; rm -r ../goal", 30).stdout == "2a\n"
    assert space.run("echo on", 30).stdout == "on\n"
