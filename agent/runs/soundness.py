"""What `check` can tell about a set-up from the baseline's own runs."""

import re
from collections import Counter
from collections.abc import Iterator

from ..errors import EvaluationFailed, InputError
from ..goal.model import Goal, Track
from ..judging.evaluation.results import Measurement
from ..judging.findings import Baseline
from ..judging.measurer import Measurer
from ..text import clip
from .init import programs
from .init.folder import Folder

NOT_CODE = b"\x01 ((( this is not the file that was here\n"
LACKING = re.compile(r"No module named|command not found|Could not resolve host|\[Errno -?\d+\]")
QUOTED_CHARACTERS = 1000


def goal_warnings(goal: Goal) -> list[str]:
    silent = [name for name, track in goal.tracks.items() if not _has_prose(track, goal.title)]
    where = f" for track {', '.join(silent)}" if len(goal.tracks) > 1 else ""
    empty = (
        f"The goal does not describe the task{where}, so the model knows only the metric's name. "
        "Say under the title what the code is for, and what matters."
    )
    return [*goal.notices, *([empty] if silent else [])]


def _has_prose(track: Track, title: str) -> bool:
    """A title counts once it is a few words long."""
    return bool(re.sub(r"^#.*", "", track.prose, flags=re.MULTILINE).strip()) or len(title.split()) > 2


def prove_loaded(measurer: Measurer, baseline: Baseline) -> str:
    """How it is known that the evaluator loads the editable files. Raises if it does not."""
    editable, observed = measurer.scope.editable, measurer.observed
    if measurer.track.function or baseline.failure:
        return ""
    if observed.watched and (opened := editable & observed.used):
        return f"it opened {min(opened)}"
    if _notices_nonsense(measurer, baseline):
        return "it noticed when the editable files were spoiled"
    train = measurer.measure(measurer.project.start, "train")
    if not observed.watched and train.metrics[measurer.track.metric] == 0:
        return ""  # nonsense cannot score less
    said = _last_words(train)
    raise InputError(
        f"{said}The evaluator does not load the editable files ({min(editable)}). Check `Editable`, "
        "and look for an absolute path or an installed copy of the code."
    )


def _notices_nonsense(measurer: Measurer, baseline: Baseline) -> bool:
    """Costs an evaluation, so it is tried only where the baseline was not seen to open the files."""
    metric, start = measurer.track.metric, measurer.project.start
    try:
        spoiled = measurer.measure({**start, **dict.fromkeys(measurer.scope.editable, NOT_CODE)}, "train")
    except EvaluationFailed:
        return True
    train = measurer.measure(start, "train")
    return abs(spoiled.metrics[metric] - train.metrics[metric]) > 3 * baseline.noise.sd


def track_warnings(measurer: Measurer, baseline: Baseline) -> Iterator[str]:
    yield from _editable_scoring(measurer)
    yield from baseline.data.notes
    if baseline.failure:
        yield f"{baseline.failure}\nThe starting code has no score, so the first patch with one is kept."
        return
    track, train = measurer.track, measurer.measure(measurer.project.start, "train")
    yield from train.warnings
    errors = Counter(case.detail.strip().rpartition("\n")[2] for case in train.cases if case.raised)
    if errors.total() > len(train.cases) / 2:
        yield (
            f"{errors.most_common(1)[0][0]}\n{track.function} raises on {errors.total():,} of "
            f"{len(train.cases):,} train rows, most often as above. Each counts as a wrong answer."
        )
    elif track.evaluator and track.sign > 0 and train.metrics[track.metric] == 0:
        if LACKING.search(train.output):
            raise InputError(
                f"{_last_words(train)}The starting code scores 0 because something is missing, which no "
                "patch can mend. `Python`, `Network` and `Paths` in the goal file grant more."
            )
        yield f"{_last_words(train)}The starting code scores 0. Make sure that the evaluator could run it."


def _last_words(measurement: Measurement) -> str:
    words = clip(measurement.output.strip(), QUOTED_CHARACTERS)
    return f"The evaluator said:\n{words}\n" if words else ""


def _editable_scoring(measurer: Measurer) -> Iterator[str]:
    track, editable = measurer.track, measurer.scope.editable
    folder = Folder(measurer.project.location.folder)
    scripts = programs.named_in(folder, track.evaluator or "")[:1]
    scripts += [name.rpartition(":")[0] for name in (track.scorer, track.aggregate, *track.dataset) if name]
    for name in sorted(editable):
        if name in scripts:
            why = "it works out or reports the score"
        elif programs.is_closed(folder, name):
            why = "its first lines say to leave it alone"
        else:
            continue
        yield (
            f"{name} is editable, though {why}. A patch could change the scoring and seem to gain. "
            "Keep the scoring code in a file that is not under `Editable`."
        )
