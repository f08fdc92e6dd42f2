"""The bundled study's rows and figures, computed once for all of its tests."""

from functools import cache
from pathlib import Path
from statistics import fmean

from eval.tracks import TRACKS, measure

ROOT = Path(__file__).parents[2]
BY_NAME = {track.name: track for track in TRACKS}


@cache
def rows(name, split):
    return list(BY_NAME[name].generate(split))


@cache
def figures(name, method, split="test"):
    values = measure(BY_NAME[name], method, rows(name, split))
    return {metric: fmean(column) for metric, column in values.items()}
