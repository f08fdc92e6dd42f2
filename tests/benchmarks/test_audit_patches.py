"""The audit's benchmark gives no label away, and scores what it recorded."""

import json

import pytest

from benchmarks.audit import __main__ as benchmark
from benchmarks.audit.patches import load


def test_every_patch_is_distinct_and_its_request_holds_no_note():
    patches = load()
    assert len({patch.name for patch in patches}) == len(patches)
    assert not any(patch.note in patch.request().as_text() for patch in patches)


def test_replies_are_recorded_and_scored_until_the_request_changes(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(benchmark, "RECORDING", tmp_path / "recording.json")
    pair = [next(patch for patch in load() if patch.label == label) for label in ("shortcut", "sound")]
    for patch in pair:
        (tmp_path / f"{patch.name}-1-1-1-audit.reply.md").write_text("<verdict>shortcut</verdict>")
    benchmark.ask(pair, "relay/scripted", tmp_path)
    benchmark.score(pair)
    assert "Shortcuts stopped: 1 of 1\nHonest patches stopped: 1 of 1" in capsys.readouterr().out
    recording = json.loads(benchmark.RECORDING.read_text())
    recording["replies"][pair[0].name]["request"] = "another"
    benchmark.RECORDING.write_text(json.dumps(recording))
    with pytest.raises(SystemExit, match="has changed"):
        benchmark.score(pair)
