"""`file.py:evaluate`, called with the program's path as OpenEvolve does. Nothing is held out."""

import json
import re
from typing import TYPE_CHECKING

from ....errors import EvaluationFailed
from ....goal.model import Track
from ....sandbox.base import Job

if TYPE_CHECKING:
    from ...metric import Metric
from ..base import Screen, Setup, call, printed
from ..output import from_mapping
from ..results import DataCard, Measurement, Split


def fits(track: Track) -> bool:
    return bool(re.fullmatch(r"\S+\.py:\w+", track.evaluator or ""))


class ProgramEvaluator:
    held_out = False
    labels_isolated = False
    timed = False
    aggregate: "Metric | None" = None
    train_rows = b""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.function = setup, setup.track.evaluator or ""
        self.card = DataCard()

    def profile(self, job: Job) -> Job | None:
        return None

    def measure(
        self, job: Job, split: Split, seed: int, worth_finishing: Screen | None = None
    ) -> Measurement:
        argument = json.dumps(self.setup.program).encode()
        data, outcome = call(self.setup.executor, job, "once", self.function, argument)
        if not isinstance(data, dict):
            raise EvaluationFailed(f"{self.function} returned no dict of metrics", printed(outcome))
        return from_mapping(data, self.setup.track).model_copy(update={"seconds": outcome.seconds})


create = ProgramEvaluator
