import io
import json

import pytest
from rich.console import Console

from agent.edits.checks import check
from agent.errors import InputError
from agent.goal.model import Track
from agent.views import terminal
from agent.views.live import Display
from tests.support.journals import TICKETS, Script, hostile, typical


def console(**options):
    return Console(**{"file": io.StringIO(), "width": 120, "_environ": {"TERM": "xterm"}} | options)


def printed(function, *arguments, **options):
    screen = console(**options)
    function(screen, *arguments)
    return screen.file.getvalue()


def words(text):
    return " ".join(text.split())


def test_the_log_has_a_line_an_attempt_and_the_result(tmp_path):
    log = words(printed(terminal.print_log, typical(tmp_path / "run").record))
    assert "0 baseline 0.52" in log
    assert "2 revert 0.61 -0.03 Match 退款 and 发票 (No real gain.)" in log
    assert "accuracy 0.5 to 0.85 (+0.35, 95% interval +0.29 to +0.41): improved" in log
    assert "held-out test data (150 cases)" in log


def test_a_round_says_all_that_an_entry_must(tmp_path):
    record = typical(tmp_path / "run").record
    entry = words(printed(terminal.print_round, record, 4))
    for expected in [
        "Diagnosis A keyword counts even when it is negated.",
        '+ words = row["text"].lower().split()',
        "test after pytest tests/regression 3 passed yes",
        "The round before: crash.",
        "Why: Too narrow. Old assert x == 1 New assert x == 2",
        "Case t17, score 0, negation",
        "Needs a person's decision The label of t17 looks wrong.",
    ]:
        assert expected in entry
    assert "Could not be checked The goal names no" in words(printed(terminal.print_round, record, 5))


def test_a_crashed_round_shows_what_fails_in_the_code_that_stands(tmp_path):
    record = typical(tmp_path / "run").record
    assert "45 of 200 train cases fail in the code that stands" in printed(terminal.print_round, record, 3)
    (attempt,) = json.loads(json.dumps(terminal.round_data(record, 3)))["attempts"]
    assert (attempt["verdict"], attempt["still_failing"][0]["id"]) == (None, "t17")


def test_rounds_are_numbered_by_track_and_may_hold_several_attempts(tmp_path):
    script = Script(tmp_path / "run", *(Track(name=name, metric="m", direction="maximize") for name in "ab"))
    for track in "ab":
        script.baseline(1, track)
        for attempt in (1, 2):
            script.attempt("revert", 1, track, round=1, attempt=attempt)
    assert len(terminal.round_data(script.record, 1)["attempts"]) == 4
    attempts = terminal.round_data(script.record, 1, "b")["attempts"]
    assert [(each["track"], each["attempt"]) for each in attempts] == [("b", 1), ("b", 2)]
    with pytest.raises(InputError, match=r"no round 2\. The last is 1"):
        terminal.round_data(script.record, 2)
    with pytest.raises(InputError, match=r"no track 'c'\. It has: a, b"):
        terminal.round_data(script.record, 1, "c")


def test_runs_with_different_metrics_share_no_score_row(tmp_path):
    other = Script(tmp_path / "other", Track(metric="loss", direction="minimize"), effort="high")
    other.baseline(2)
    records = [typical(tmp_path / "run").record, other.record]
    table = words(printed(terminal.print_comparison, records))
    for row in ("accuracy 0.5 to 0.85 -", "loss - 2 to 2", "Effort default high", "Cost $0.14 $0.00"):
        assert row in table
    assert terminal.comparison_data(records)["runs"][0]["tracks"]["main"]["kept"] == 4


def test_a_proposal_shows_a_coloured_diff_intervals_and_cases(tmp_path):
    attempt = typical(tmp_path / "run").record.attempts[0]
    text = words(printed(terminal.print_proposal, attempt, TICKETS))
    assert "+0.12 (+0.104 to +0.136)" in text
    assert "Fixed 2 train cases: t3, t8 Broke 1 train case: t5" in text
    assert "\x1b[32m+    words" in printed(terminal.print_proposal, attempt, TICKETS, force_terminal=True)
    unrun = attempt.model_copy(update={"verdict": None, "checks": ()})
    assert "None of this code has run yet." in printed(terminal.print_proposal, unrun, TICKETS)


def show_everything(screen, record):
    terminal.print_log(screen, record)
    terminal.print_round(screen, record, 1)
    terminal.print_proposal(screen, record.attempts[0], TICKETS)
    with Display(screen, record) as display:
        display.on_event(record.attempts[0])


def test_markup_and_escapes_reach_the_terminal_as_text(tmp_path):
    text = printed(show_everything, hostile(tmp_path / "run").record, width=400)
    assert "\x1b" not in text and "\u202e" not in text
    assert text.count("[bold red]*a*[/]") == text.count(r"\x1b[2J\u202e") > 30


def test_printing_chinese_to_a_cp1252_terminal_does_not_crash(tmp_path):
    stream = io.TextIOWrapper(io.BytesIO(), encoding="cp1252")
    show_everything(console(file=stream), typical(tmp_path / "run").record)
    assert rb"Match \u9000\u6b3e" in stream.buffer.getvalue()


def follow(screen, script):
    with Display(screen, script.record) as display:
        script.journal.listeners.append(display.on_event)
        script.baseline(0.5)
        script.attempt("keep", 0.6, warnings=("The patch names a train row.",))
        display.stage("main", 2, "proposing")
        with display.paused():
            screen.file.write("Accept?")
        script.stop("interrupted")


def test_piped_progress_is_plain_lines_and_a_closing_block(tmp_path):
    text = printed(follow, Script(tmp_path / "run"))
    assert "\x1b" not in text and "proposing" not in text
    assert "1 keep 0.6 +0.1 Weight the subject line Warning: The patch names a train row." in words(text)
    assert "Journal journal/run Next autoresearch run --resume" in words(text)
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
    log = printed(terminal.print_log, script.record)
    assert "(Edit 1 of 1, a.py: it misses.)" in log and "Copy lines" not in log
    assert "Copy lines" in printed(terminal.print_round, script.record, 1)


def test_piped_output_has_no_padding(tmp_path):
    record = typical(tmp_path / "run").record
    for text in (printed(terminal.print_round, record, 4), printed(terminal.print_comparison, [record])):
        assert [line for line in text.splitlines() if line.endswith(" ")] == []


def test_a_dropped_definition_is_in_the_round_and_the_review_but_not_on_the_live_display(tmp_path):
    script, screen = Script(tmp_path / "run", TICKETS), console()
    script.baseline(0.5)
    script.journal.listeners.append(Display(screen, script.record).on_event)
    (dropped,) = check("a.py", "def old(): pass\n", "def new(): pass\n")
    attempt = script.attempt("keep", 0.6, warnings=(dropped, "b.py is deleted"))
    assert "b.py is deleted" in screen.file.getvalue() and dropped not in screen.file.getvalue()
    assert dropped in printed(terminal.print_round, script.record, 1)
    assert dropped in printed(terminal.print_proposal, attempt, TICKETS)
