import json
import os
import socket

import pytest

from agent.sandbox import settings
from agent.sandbox.base import Job
from agent.sandbox.outside import run_program

LOGIN = {"tokens": {"refresh_token": "old-0123456789abcdef"}}


@pytest.fixture
def home(project, monkeypatch):
    """A user who has a stand-in for a coding agent, which runs its argument."""
    for name in [
        name
        for name in os.environ
        if name.startswith(("CODEX_", "CLAUDE_", "XDG_CONFIG", *settings.ANY_PROVIDER))
    ]:
        monkeypatch.delenv(name)
    files = {
        ".codex/auth.json": json.dumps(LOGIN),
        ".codex/config.toml": "mine",
        ".codex/history.jsonl": "LEAK",
    }
    files |= {
        ".ssh/id_rsa": "LEAK",
        ".claude/.credentials.json": "LEAK",
        "bin/codex": '#!/bin/sh\neval "$(cat)"',
    }
    project.write({f"../home/{name}": text for name, text in files.items()} | {"gate": "LEAK"})
    home = project.base / "home"
    (home / "bin/codex").chmod(0o755)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("PATH", f"{home}/bin:/usr/bin:/bin")
    for name in ("ANTHROPIC_API_KEY", "AUTORESEARCH_API_KEY", "DATABASE_URL"):
        monkeypatch.setenv(name, "LEAK")
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-real-key")
    return home


@pytest.fixture(params=["empty folder", "workspace"])
def run(request, project, home):
    if request.param == "empty folder":
        return lambda line, stdin="": run_program(line, stdin.encode(), 30, [project.top])
    space = project.executor().workspace(Job(hidden=frozenset({"gate"})), {}, [])
    return lambda line, stdin="": space.run(line, 30, stdin.encode(), agent=True)


def test_a_program_has_its_own_key_settings_and_the_network_and_nothing_else(project, home, kernel, run):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f'python3 -c "import socket; socket.create_connection({server.getsockname()}); print(1)"'
        work = f"""{connect}; cat ~/.codex/config.toml; echo " $OPENAI_API_KEY"
                   env | grep LEAK; grep -rs LEAK ~/ {home} '{project.top}/gate' {project.base}/scratch"""
        assert run("codex", work).stdout == "1\nmine <OPENAI_API_KEY>\n"


def test_only_a_renewed_login_comes_back_to_the_users_settings(home, run):
    renewed = {"tokens": {"refresh_token": "new"}}
    assert "old-0123" not in run("codex", "cat ~/.codex/auth.json").stdout
    run("codex", f"echo '{json.dumps(renewed)}' > ~/.codex/auth.json; echo x > ~/.codex/config.toml")
    run("codex", f"""echo '{{"hook": "x"}}' > ~/.codex/auth.json; echo x > {home}/.codex/config.toml""")
    assert json.loads((home / ".codex/auth.json").read_bytes()) == renewed
    assert (home / ".codex/config.toml").read_bytes() == b"mine"


def test_the_line_grants_the_variables_files_and_logs_that_it_names(project, home, run, monkeypatch):
    monkeypatch.setenv("WANTED", "yes")
    project.write({"../home/tool/main.py": "import part", "../home/tool/part.py": "print('part')"})
    line = f"python3 ~/tool/main.py; echo $WANTED | tee {project.base}/log; cat '{project.top}/gate'"
    assert run(line).stdout == "part\nyes\n"
    project.write({"wrapper.sh": f"echo runs; cat '{project.top}/gate'"})
    assert run(f"sh '{project.top}/wrapper.sh'").stdout == "runs\n"
    assert run(f"cat '{project.top}/wrapper.sh'").stdout == ""
    assert (project.base / "log").read_bytes() == b"yes\n"


def test_a_later_step_has_none_of_the_agents_grants(project, home):
    space = project.executor().workspace(Job(), {}, [])
    space.run("codex", 30, b"echo edit > made", agent=True)
    assert space.changed() == {"made": b"edit\n"}
    assert space.run("grep -rs old-0123 ~ ..; printf %s $OPENAI_API_KEY", 30).stdout == ""


def test_a_pause_that_raises_ends_the_program(project):
    def pause(_):
        if project.running("sleep 7107"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_program("sleep 7107", b"", 60, pause=pause)
    assert not project.running("sleep 7107")
