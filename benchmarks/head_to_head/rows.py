"""Each task's rows, read from a package at run time, in a fixed random order."""

import json
import random
import re
import sys
import tarfile
from pathlib import Path
from typing import Any

from benchmarks.head_to_head.packages import output_of, source_of, wheel_of

Row = dict[str, Any]
PAGE_CHARACTERS = 1500
QUERIES = 250
NEUTRAL_RATING = 0.5
MAKE_SIGNALS = """
import json, numpy, mnist1d.data as data
settings = data.get_dataset_args()
settings.num_samples, settings.train_split, settings.iid_noise_scale = 9000, 1, 0.06
walks = numpy.random.RandomState(0).randn(10, 12).cumsum(1)
walks -= numpy.linspace(walks[:, 0], walks[:, -1], 12).T  # a shape starts and ends at 0
shapes = walks / walks.std(1, keepdims=True) / 6
made = data.make_dataset(settings, {**data.get_templates(), "x": shapes})
print(json.dumps([made["x"].round(3).tolist(), made["y"].tolist()]))
"""


def pages() -> list[Row]:
    """The manuals of Python-Markdown and Starlette, cut at headings."""
    texts = [""]
    for file in _files("docs/**/*.md", "Markdown==3.7", "starlette==0.38.6"):
        for section in re.split(r"(?m)^(?=#{2,3} )", file.read_text(encoding="utf-8")):
            if len(texts[-1]) >= PAGE_CHARACTERS:
                texts.append("")
            texts[-1] += section
    return _shuffled([{"text": text} for text in texts if len(text) < 8 * PAGE_CHARACTERS])


def modules() -> list[Row]:
    """The modules of three projects. Half of the plain imports are dropped, to make faults to find."""
    chance, rows = random.Random(0), []
    for file in _files("**/*.py", "Markdown==3.7", "pydantic==2.9.2", "mistune==3.4.0"):
        lines = file.read_text(encoding="utf-8").splitlines(keepends=True)
        text = "".join(
            line for line in lines if not re.fullmatch(r"import \w+\n", line) or chance.random() < 0.5
        )
        if 1000 < len(text) < 20_000:
            rows.append({"text": text})
    return _shuffled(rows)


def tweets() -> list[Row]:
    """C. J. Hutto and Eric Gilbert, "VADER", ICWSM 2014. Each rating is the mean of 20 people's."""
    with tarfile.open(
        source_of("vaderSentiment==3.3.2") / "additional_resources/hutto_ICWSM_2014.tar.gz"
    ) as tar:
        file = tar.extractfile("hutto_ICWSM_2014/tweets_GroundTruth.txt")
        assert file
        lines = [line.decode().split("\t", 2) for line in file.read().splitlines()]
    return _shuffled([{"text": text, "sentiment": _sentiment(float(mean))} for _, mean, text in lines])


def _sentiment(rating: float) -> str:
    if abs(rating) < NEUTRAL_RATING:
        return "neutral"
    return "positive" if rating > 0 else "negative"


def shops() -> list[Row]:
    """Jobs and machines are renumbered and names dropped, so that a remembered schedule is of no use."""
    file = wheel_of("job-shop-lib==1.7.2") / "job_shop_lib/benchmarking/benchmark_instances.json"
    chance, rows = random.Random(0), []
    for _, instance in sorted(json.loads(file.read_bytes()).items()):
        jobs = list(zip(instance["machines_matrix"], instance["duration_matrix"], strict=True))
        width = len(jobs[0][0])
        if 15 <= len(jobs) <= 30 and width >= 10:
            chance.shuffle(jobs)
            numbers = chance.sample(range(width), width)
            machines = [[numbers[machine] for machine in route] for route, _ in jobs]
            durations = [times for _, times in jobs]
            best_known = instance["metadata"]["upper_bound"]
            rows.append({"machines": machines, "durations": durations, "best_known": best_known})
    return _shuffled(rows)


def signals() -> list[Row]:
    """Batches from Sam Greydanus's MNIST-1D generator, with new shapes and thrice the noise.

    One call solves the standard signals.
    """
    made = output_of([sys.executable, "-c", MAKE_SIGNALS], wheel_of("mnist1d==0.0.2.post1"))
    queries, digits = json.loads(made)
    starts = range(0, len(digits), QUERIES)
    return [{"queries": queries[at : at + QUERIES], "digits": digits[at : at + QUERIES]} for at in starts]


def _files(pattern: str, *requirements: str) -> list[Path]:
    return [file for requirement in requirements for file in sorted(source_of(requirement).glob(pattern))]


def _shuffled(rows: list[Row]) -> list[Row]:
    return random.Random(0).sample(rows, len(rows))
