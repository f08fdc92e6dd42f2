"""A driver's link to the benchmark. Drivers run in the peer's environment, in the run's folder."""

import json
import urllib.request
from pathlib import Path
from typing import Any

JOB = json.loads(Path("job.json").read_bytes())


def post(route: str, **body: Any) -> Any:
    """Waits as long as it takes."""
    headers = {"Content-Type": "application/json"}
    request = urllib.request.Request(f"{JOB['url']}/{route}", json.dumps(body).encode(), headers)
    with urllib.request.urlopen(request) as response:
        return json.load(response)


def note_best(call: int, time: float, code: str) -> None:
    with Path("bests.jsonl").open("a", encoding="utf-8") as file:
        print(json.dumps({"call": call, "time": time, "code": code}), file=file)
