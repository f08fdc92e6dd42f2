"""Turns a run of the bundled study into this harness's recordings, one for each track."""

from pathlib import Path

from agent.errors import InputError
from agent.journal import events as ev
from benchmarks.head_to_head.recording import OURS, Recording, StoredReply, fingerprint
from benchmarks.head_to_head.systems import keeps, read_events
from benchmarks.head_to_head.tasks import STUDY_TRACKS


def recordings_of(run: Path, repeat: int) -> list[Recording]:
    if not ((run / "events.jsonl").is_file() and (run / "recording.jsonl").is_file()):
        raise InputError(f"{run} is not a run: it needs events.jsonl and recording.jsonl.")
    events = read_events(run / "events.jsonl")
    settings = [event.settings for event in events if isinstance(event, ev.RunStarted | ev.RunResumed)]
    if any(setting.parallel != 1 or setting.review != "off" for setting in settings):
        raise InputError("The benchmark compares unattended, serial runs: no --parallel or --review.")
    lines = (run / "recording.jsonl").read_bytes().splitlines()
    exchanges = {exchange.key: exchange for exchange in map(ev.Exchange.model_validate_json, lines)}
    recordings = []
    for track in STUDY_TRACKS:
        if own := [exchange for key, exchange in exchanges.items() if key.track == track]:
            recording = Recording(
                task=track,
                system=OURS,
                repeat=repeat,
                model=str(settings[0].model).split("/", 1)[-1],
                budget=own[-1].key.round,
                kept=[call for call, _ in keeps(events, track)],
                replies=[StoredReply(prompt_sha256=fingerprint(e.request), text=e.reply.text) for e in own],
            )
            recordings.append(recording)
    if not recordings:
        raise InputError(f"{run} has no replies for {' or '.join(STUDY_TRACKS)}.")
    return recordings
