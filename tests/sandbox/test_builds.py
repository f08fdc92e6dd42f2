import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent.sandbox import builds
from agent.sandbox.base import Job

MAKEFILE = """
app: main.o value.o
\t@cc -o app main.o value.o
%.o: %.c
\t@echo $< >> compiled; cc -c $<
"""
STAMP = "python -c 'import uuid; print(uuid.uuid4())'"


def value(number):
    return {"value.c": f"int value(void) {{ return {number}; }}".encode()}


@pytest.mark.skipif(not (shutil.which("make") and shutil.which("cc")), reason="needs make and a C compiler")
def test_each_tree_is_compiled_on_top_of_the_starting_code_only(project):
    project.write({"Makefile": MAKEFILE, "main.c": "int value(void); int main(void) { return value(); }"})
    project.write({"value.c": value(1)["value.c"].decode()})
    executor = project.executor()

    def run(changes):
        return executor.run(Job("make -s; cat compiled; ./app", build="make", changes=changes, watch=True))

    for number in (2, 3, 1, 2):
        outcome = run(value(number))
        assert outcome.exit_code == number
        assert outcome.stdout.split() == ["main.c", "value.c", "value.c"][: 2 if number == 1 else 3]
        assert "main.c" in outcome.opened and not outcome.written
    broken = run(value("nonsense"))
    assert broken.build_failed and broken.exit_code and "nonsense" in broken.stderr
    assert run({}).exit_code == 1


def test_every_slot_gets_the_one_build_with_its_home_and_its_own_paths(project):
    project.write({"a": "", "gone": ""})
    executor = project.executor()
    build = f"{STAMP} > ~/.cache/weights; echo $PWD > where; ln -s $PWD/a link; rm gone"
    line = '[ "$(cat where)" = "$PWD" -a "$(readlink link)" = "$PWD/a" -a ! -e gone ] && cat ~/.cache/weights'
    job = Job(f"sleep 0.1; {line} && echo spoilt > ~/.cache/weights", build=build)
    held = executor.workspace(job, {}, [])
    with ThreadPoolExecutor(2) as pool:
        printed = {outcome.stdout for outcome in pool.map(executor.run, [job] * 4)}
    assert printed == {held.run(line, 30).stdout} and len(printed.pop()) == 37
    assert held.changed() == {}


def test_a_build_neither_sees_nor_replaces_what_is_hidden_from_it(project):
    project.write({"data/gate": "real"})
    build = "cat data/gate > stash; rm -r data; mkdir fake; echo fake > fake/gate; ln -s fake data"
    job = Job("cat stash data/gate", build=build, build_hidden=frozenset({"data/gate"}))
    assert project.executor().run(job).stdout == "real"


def test_the_builds_of_old_trees_are_removed(project, monkeypatch):
    monkeypatch.setattr(builds, "REMEMBERED", 2)
    executor = project.executor()
    for number in (1, 2, 3, 4, 1):
        job = Job("cat built", build="cat value.c > built; true", changes=value(number))
        assert f"return {number}" in executor.run(job).stdout
    assert len(list(executor.root.glob("build-*"))) == 3


def test_the_starting_builds_cache_reaches_later_runs_while_what_it_read_is_unchanged(project, monkeypatch):
    project.write({"fetch.sh": f"[ -e ~/.cache/weights ] || {{ cat model; {STAMP}; }} > ~/.cache/weights"})
    project.write({"model": "small ", "other.py": ""})

    def run(**changes):
        return project.executor().run(Job("cat ~/.cache/weights", build="sh fetch.sh", watch=True, **changes))

    first = run()
    assert run(changes={"fetch.sh": b"echo patched > ~/.cache/weights"}).stdout == "patched\n"
    project.write({"other.py": "changed"})
    again = run()
    assert (again.stdout, again.opened) == (first.stdout, first.opened)
    assert "small" not in run(hidden=frozenset({"model"})).stdout
    assert "small" in run().stdout
    project.write({"model": "large "})
    assert "large" in (large := run().stdout)
    monkeypatch.setenv("REVISION", "2")
    job = Job("cat ~/.cache/weights", build="sh fetch.sh")
    assert project.executor(environment=("REVISION",)).run(job).stdout != large


def test_a_build_makes_anew_an_old_product_that_is_hidden(project):
    project.write({"app": "stale", "out/lib": "stale"})
    executor = project.executor()
    build = "mkdir -p out; cat value.c >> app; echo built >> out/lib"
    job = Job("cat app out/lib", build=build, hidden=frozenset({"app", "out"}), changes={"value.c": b"new "})
    assert executor.run(job).stdout == "new built\nbuilt\n"


def test_nothing_is_built_again_for_a_new_test_or_for_hiding_what_it_never_read(project):
    project.write({"read": "secret", "unread": ""})
    executor = project.executor()

    def run(**fields):
        return executor.run(
            Job("cat stamp test.py", build=f"{{ {STAMP}; cat read; }} > stamp; true", **fields)
        ).stdout

    first = run()
    assert run(hidden=frozenset({"unread"})) == first
    assert run(changes={"test.py": b"test"}, unbuilt=frozenset({"test.py"})) == f"{first}test"
    assert "secret" not in run(hidden=frozenset({"read"}))
