"""`file.py:evaluate`, called with the program's path as OpenEvolve does. Nothing is held out."""

import json
import re

from ....errors import EvaluationFailed
from ....goal.model import Track
from ....sandbox.base import Job
from ..base import Setup, call, printed
from ..output import from_mapping
from ..results import DataCard, Measurement, Split


def fits(track: Track) -> bool:
    return bool(re.fullmatch(r"\S+\.py:\w+", track.evaluator or ""))


class ProgramEvaluator:
    held_out = False
    labels_isolated = False

    def __init__(self, setup: Setup) -> None:
        self.setup, self.function = setup, setup.track.evaluator or ""
        self.card = DataCard()

    def measure(self, job: Job, split: Split, seed: int) -> Measurement:
        argument = json.dumps(self.setup.program).encode()
        data, outcome = call(self.setup.executor, job, "once", self.function, argument)
        if not isinstance(data, dict):
            raise EvaluationFailed(f"{self.function} returned no dict of metrics", printed(outcome))
        return from_mapping(data, self.setup.track).model_copy(update={"seconds": outcome.seconds})


create = ProgramEvaluator
