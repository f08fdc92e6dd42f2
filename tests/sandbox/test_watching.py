import pytest

from agent.sandbox.base import Job


def test_opens_are_counted_in_the_copy_behind_links_and_under_grants(project, kernel):
    project.write({".gitignore": "*.big", "goal/data.big": "x" * 2_000_000, "goal/a": "", "goal/unread": "1"})
    project.write({"up": "", "goal/m.py": "", "goal/result": "old", "../granted/deep/file": ""})
    granted = project.base / "granted"
    line = f"""cat a a ../up data.big {granted}/deep/file missing > /dev/null; ls . {granted}
               python -c 'import m'; echo new > result; mkdir out; echo 1 > out/x; cat out/x; exit 3"""
    executor = project.executor("goal", paths=(str(granted),))
    for _ in range(2):
        outcome = executor.run(Job(line, watch=True))
        assert outcome.opened == {"a": 2, "../up": 1, "data.big": 1, "m.py": 1, f"{granted}/deep/file": 1}
        assert (outcome.written, outcome.exit_code) == ({"result", "out/x"}, 3)
    assert executor.run(Job(line)).opened == {}


@pytest.mark.parametrize(
    "line",
    ["ln -s $PWD/rows ~/x; cat ~/x", "ln rows ~/x; cat ~/x", "mv rows ~/x; cat ~/x", "cat 0<> rows"],
)
def test_a_file_read_under_another_name_or_mode_is_still_seen(project, line):
    project.write({"rows": "data"})
    outcome = project.executor().run(Job(line, watch=True))
    assert (outcome.stdout, set(outcome.opened)) == ("data", {"rows"})


def test_more_opens_than_the_kernel_queues_are_all_counted(project):
    project.write({"a": ""})
    job = project.script(
        "import time\nfor n in range(9000): open('a').close(); n % 999 or time.sleep(0.02)", watch=True
    )
    assert project.executor(confined=False).run(job).opened == {"a": 9000}


def test_processor_time_includes_children_that_nobody_waits_for(project):
    burn = "import time\nwhile time.process_time() < 0.2: pass\nopen('done', 'w')\ntime.sleep(60)"
    project.write({"burn.py": burn})
    outcome = project.executor().run(Job("(python burn.py &); until [ -e done ]; do sleep 0.05; done"))
    assert outcome.cpu_seconds >= 0.2
