import json
from pathlib import Path

import limited

EXAMPLES = json.loads(Path(__file__).with_name("examples.json").read_bytes())


def classify(row):
    arguments = (EXAMPLES["signals"], EXAMPLES["digits"], row["queries"])
    return limited.call("model", "classify", arguments, cpu_seconds=0.6)
