"""The train rows that a model's test cites: written into its file, and left out when it is shown again."""

import json
import re
from collections.abc import Iterable
from pprint import pformat

from ..judging.evaluation.results import Case

ROWS_END = "\n# End of the train rows.\n\n"


def with_rows(test: str, cases: Iterable[Case]) -> str:
    """Writes out each train row that a test cites as `ROWS["id"]`, so that the file stands alone."""
    cited = set(re.findall(r"""["']([^"'\n]+)["']""", test)) if "ROWS[" in test else set()
    rows = {case.id: json.loads(case.input) for case in cases if case.input and case.id in cited}
    if not rows:
        return test
    future = re.compile(r"^from __future__ .*\n", re.MULTILINE)
    table = f"ROWS = {pformat(rows, width=110, sort_dicts=False)}"
    return "".join(future.findall(test)) + table + ROWS_END + future.sub("", test)


def without_rows(test: str) -> str:
    return test.rpartition(ROWS_END)[2]
