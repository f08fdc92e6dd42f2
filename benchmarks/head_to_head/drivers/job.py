"""What a peer's driver is told, and how it reaches the benchmark. Drivers run in their peer's environment."""

import json
from pathlib import Path
from urllib.request import urlopen

JOB = json.loads(Path("job.json").read_bytes())
PATIENCE = 86_400  # seconds, since a person may be carrying the replies


def act(**request):
    with urlopen(f"{JOB['url']}/act", json.dumps(request).encode()) as answer:
        return json.load(answer)
