import io
import json
from contextlib import ExitStack

import pytest
from rich.console import Console

from agent.edits.checks import check
from agent.errors import InputError
from agent.goal.model import Track
from agent.journal import events as ev
from agent.judging.audit import Audit
from agent.models.base import Key
from agent.views import terminal
from agent.views.live import Display
from tests.support.journals import TICKETS, Script, hostile, typical, with_cases
from tests.support.projects import Project, knob
from tests.support.terminal import Terminal


def console(**options):
    return Console(**{"file": io.StringIO(), "width": 120, "_environ": {"TERM": "xterm"}} | options)


def printed(function, *arguments, **options):
    screen = console(**options)
    function(screen, *arguments)
    return screen.file.getvalue()


def words(text):
    return " ".join(text.split())


def test_the_log_has_a_line_an_attempt_and_the_result(tmp_path):
    log = words(printed(terminal.print_log, typical(tmp_path / "run").state))
    assert "0 baseline 0.52" in log
    assert "2 revert 0.61 -0.03 66 B Match 退款 and 发票 (No real gain.)" in log
    assert "accuracy 0.5 to 0.85 (+0.35, 95% interval +0.29 to +0.41): improved" in log
    assert "held-out test data (150 cases)" in log


def test_a_round_says_all_that_an_entry_must(tmp_path):
    state = typical(tmp_path / "run").state
    entry = words(printed(terminal.print_round, state, 4))
    for expected in [
        "Diagnosis A keyword counts even when it is negated.",
        '+ words = row["text"].lower().split()',
        "test after yes 3 passed pytest tests/regression",
        "The round before: crash.",
        "Why: Too narrow. Old assert x == 1 New assert x == 2",
        "Case t17, score 0, negation",
        "Needs a person's decision The label of t17 looks wrong.",
    ]:
        assert expected in entry
    assert "Could not be checked The goal names no" in words(printed(terminal.print_round, state, 5))


def test_a_crashed_round_shows_what_fails_in_the_code_that_stands(tmp_path):
    state = typical(tmp_path / "run").state
    assert "45 of 200 train cases fail in the code that stands" in printed(terminal.print_round, state, 3)
    (attempt,) = json.loads(json.dumps(terminal.round_data(state, 3)))["attempts"]
    assert (attempt["verdict"], attempt["still_failing"][0]["id"]) == (None, "t17")


def test_rounds_are_numbered_by_track_and_may_hold_several_attempts(tmp_path):
    script = Script(tmp_path / "run", *(Track(name=name, metric="m", direction="maximize") for name in "ab"))
    for track in "ab":
        script.baseline(1, track)
        for attempt in (1, 2):
            script.attempt("revert", 1, track, round=1, attempt=attempt)
    assert len(terminal.round_data(script.state, 1)["attempts"]) == 4
    attempts = terminal.round_data(script.state, 1, "b")["attempts"]
    assert [(each["track"], each["attempt"]) for each in attempts] == [("b", 1), ("b", 2)]
    with pytest.raises(InputError, match=r"no round 2\. The last is 1"):
        terminal.round_data(script.state, 2)
    with pytest.raises(InputError, match=r"no track 'c'\. It has: a, b"):
        terminal.round_data(script.state, 1, "c")


def test_runs_with_different_metrics_share_no_score_row(tmp_path):
    other = Script(tmp_path / "other", Track(metric="loss", direction="minimize"), effort="high")
    other.baseline(2)
    states = [typical(tmp_path / "run").state, other.state]
    table = words(printed(terminal.print_comparison, states))
    for row in ("accuracy 0.5 to 0.85 -", "loss - 2 to 2", "Effort default high", "Cost $0.14 $0.00"):
        assert row in table
    assert terminal.comparison_data(states)["runs"][0]["tracks"]["main"]["kept"] == 4


def test_a_proposal_shows_a_coloured_diff_intervals_and_cases(tmp_path):
    state = typical(tmp_path / "run").state
    attempt = state.whole(state.attempts[0])
    text = words(printed(terminal.print_proposal, attempt, TICKETS))
    assert "+0.12 (+0.104 to +0.136)" in text
    assert "Fixed 2 train cases: t3, t8" in text and "Broke 1 train case: t5" in text
    assert "\x1b[32m+    words" in printed(terminal.print_proposal, attempt, TICKETS, force_terminal=True)
    unrun = attempt.model_copy(update={"verdict": None, "checks": ()})
    assert "None of this code has run yet." in printed(terminal.print_proposal, unrun, TICKETS)


def show_everything(screen, state):
    terminal.print_log(screen, state)
    terminal.print_round(screen, state, 1)
    terminal.print_proposal(screen, state.whole(state.attempts[0]), TICKETS)


def test_markup_and_escapes_reach_the_terminal_as_text(tmp_path):
    text = printed(show_everything, hostile(tmp_path / "run").state, width=1000)
    assert "\x1b" not in text and "\u202e" not in text
    assert text.count("[bold red]*a*[/]") == text.count(r"\x1b[2J\u202e") > 30


def test_printing_chinese_to_a_cp1252_terminal_does_not_crash(tmp_path):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    show_everything(console(file=stream), typical(tmp_path / "run").state)
    assert rb"Match \u9000\u6b3e" in stream.buffer.getvalue()


def take_step(script):
    shell = ev.ShellLine(command="grep refund", output="long output", exit_code=1)
    script.add(ev.StepTaken, key=Key(track="main", round=1, step=1), commands=(shell,))


def test_a_round_gives_its_ancestors_steps_notes_audit_and_output(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    take_step(script)
    script.attempt("promising", 0.52, notes="Try stems.")
    script.attempt("revert", 0.9, audit=Audit(verdict="shortcut", reason="It caches."), output="loss 3")
    first, second = (words(printed(terminal.print_round, script.state, n, None, n == 2)) for n in (1, 2))
    assert "promising:" in first and "Try stems." in first
    assert "$ grep refund" in first and "long output" not in first
    assert "long output" in printed(terminal.print_round, script.state, 1, None, True)
    for expected in ("written on round 1", "unproven work of round 1", "shortcut It caches.", "loss 3"):
        assert expected in second
    assert terminal.round_data(script.state, 2)["attempts"][0]["pooled"] == [[1, 1]]


def test_a_dropped_round_gives_the_inputs_of_the_cases_that_it_fixed_and_broke(tmp_path):
    text = words(printed(terminal.print_round, with_cases(tmp_path / "run").state, 2))
    assert "Fixed 1 train case: c2 Case c2, score 1, even text: ticket 2 second line" in text
    assert "Broke 1 train case: c21 Case c21, score 0.69, odd text: ticket 21 second line got billing" in text


def test_a_dry_run_is_readable_in_a_terminal(tmp_path):
    project = Project(tmp_path, knob())
    project.write({".autoresearch/prompts/system.md.j2": "First rule.\nSecond rule."})
    with Terminal(project, "run", "--dry-run") as screen:
        pass
    assert "First rule. Second rule." in words(screen.text)


def follow(screen, script):
    with Display(screen) as display, ExitStack() as stack:
        display.stage("main", None, "measuring the starting code")
        stack.enter_context(display.following(script.journal))
        script.baseline(0.5)
        take_step(script)
        script.attempt("keep", 0.6, warnings=("The patch names a train row.",))
        display.stage("main", 2, "proposing")
        with display.paused():
            screen.file.write("Accept?")
        script.stop("interrupted")


def test_piped_progress_is_plain_lines_and_a_closing_block(tmp_path):
    text = printed(follow, Script(tmp_path / "run"))
    assert "\x1b" not in text and "long output" not in text
    for stage in (
        "measuring the starting code",
        "round 1: Step 1: $ grep refund (exit 1",
        "round 2: proposing",
    ):
        assert stage in text
    assert "1 keep 0.6 +0.1 66 B Weight the subject line Warning: The patch names a train row." in words(text)
    assert "/run Next autoresearch run --resume" in words(text)
    assert text.endswith("autoresearch apply run\n")


def test_a_terminal_gets_a_status_line_and_its_cursor_back_for_a_prompt(tmp_path):
    text = printed(follow, Script(tmp_path / "run"), force_terminal=True)
    assert "round 2 | proposing | accuracy 0.6 | 4,500 tokens | cost $0.0200" in text
    before_prompt = text.partition("Accept?")[0]
    assert before_prompt.rfind("\x1b[?25h") > before_prompt.rfind("\x1b[?25l")


def test_an_invalid_attempts_line_gives_the_fault_and_its_round_the_whole_error(tmp_path):
    script = Script(tmp_path / "run")
    script.baseline(0.5)
    script.attempt("invalid", reason="Nothing was applied. Edit 1 of 1, a.py: it misses. Copy lines:\nx = 1")
    log = printed(terminal.print_log, script.state)
    assert "(Edit 1 of 1, a.py: it misses.)" in log and "Copy lines" not in log
    assert "Copy lines" in printed(terminal.print_round, script.state, 1)


def test_piped_output_has_no_padding(tmp_path):
    state = typical(tmp_path / "run").state
    for text in (printed(terminal.print_round, state, 4), printed(terminal.print_comparison, [state])):
        assert [line for line in text.splitlines() if line.endswith(" ")] == []


def test_a_dropped_definition_is_in_the_round_and_the_review_but_not_on_the_live_display(tmp_path):
    script, screen = Script(tmp_path / "run", TICKETS), console()
    script.baseline(0.5)
    (dropped,) = check("a.py", "def old(): pass\n", "def new(): pass\n")
    with Display(screen).following(script.journal):
        attempt = script.attempt("keep", 0.6, warnings=(dropped, "b.py is deleted"))
    assert "b.py is deleted" in screen.file.getvalue() and dropped not in screen.file.getvalue()
    assert dropped in printed(terminal.print_round, script.state, 1)
    assert dropped in printed(terminal.print_proposal, attempt, TICKETS)
