"""Where a tree's train workload spends its time. It is run only where that tells the model something."""

import re
from dataclasses import replace

from ..goal.model import Track
from ..goal.speed import names_a_speed
from ..sandbox.base import Changes
from ..schema import Value
from ..text import clip
from .evaluation.base import printed
from .evaluation.profiling import ProfiledFunction, run_profile
from .evaluation.results import Measurement
from .measurer import Measurer

SLOWDOWN = 5  # of a workload under the profiler
LONGEST_WORKLOAD = 120.0  # seconds; past this only the goal's own Profile is run
FAILING_ROWS, KEPT_FUNCTIONS = 50, 300


class Profile(Value):
    functions: tuple[ProfiledFunction, ...] = ()  # the slowest first
    is_of_time: bool = False  # otherwise it only tells what the failing cases execute
    output: str = ""  # of the goal's Profile command


def is_about_speed(track: Track) -> bool:
    return bool(names_a_speed(track.metric) or re.search(r"\b(faster|speed (it )?up)\b", track.prose, re.I))


def profile_of(measurer: Measurer, tree: Changes, train: Measurement, to_rank: bool) -> Profile:
    """`to_rank` is where the editable code is too large to show whole."""
    track, timed = measurer.track, is_about_speed(measurer.track)
    is_cheap = not track.network and train.seconds <= LONGEST_WORKLOAD
    if not train.metrics or not (track.profile or (is_cheap and (timed or to_rank))):
        return Profile()
    key = measurer.key(tree, "profile", track.profile, timed)
    if stored := measurer.store.get(key, Profile):
        return stored
    if track.profile:  # its output goes to the model, so it sees no more than the model may
        job = replace(measurer.workspace_job(tree), command=track.profile)
        outcome = measurer.executor.run(replace(job, timeout=SLOWDOWN * job.timeout))
        profile = Profile(output=clip(f"{printed(outcome)}\n{outcome.fault or ''}".strip(), 20_000))
    else:
        job = measurer.job(tree, "train")
        failing = frozenset([case.id for case in train.cases if case.passed is False][:FAILING_ROWS])
        job = replace(job, timeout=SLOWDOWN * job.timeout)
        functions = run_profile(measurer.evaluator, measurer.executor, job, frozenset() if timed else failing)
        readable = set(measurer.readable(tree))
        shown = tuple(function for function in functions if function.file in readable)
        profile = Profile(functions=shown[:KEPT_FUNCTIONS], is_of_time=timed)
    measurer.store.put(key, profile)
    return profile
