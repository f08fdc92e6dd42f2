"""Says why, when what a failed job printed shows that it ran into the sandbox."""

import re
from collections.abc import Iterable
from pathlib import Path

NO_FILE = re.compile(
    r"No such file|not found|does not exist|cannot open|ENOENT|EACCES|Permission denied", re.I
)
NO_NETWORK = re.compile(
    r"Network is unreachable|Connection refused|name resolution|Name or service not known|resolve host"
    r"|ECONNREFUSED|ENETUNREACH|EAI_AGAIN|(urlopen error|socket|connect).*Permission denied|socket.__init__",
    re.IGNORECASE,
)
IN_TMP = re.compile(r"(?<![\w>.])/tmp/")
LAST_CHARACTERS, LONGEST_LINE = 20_000, 500


def reasons(printed: str, absent: Iterable[str], network: bool) -> str:
    """`absent` are the project's files that the job was not given."""
    lines = [line[:LONGEST_LINE] for line in printed[-LAST_CHARACTERS:].splitlines()]
    refusals = "\n".join(filter(NO_FILE.search, lines))
    words = set(re.split(r"""[\s'"`/:,()]+""", refusals))
    found = [
        f"{path} is in the project, but this job may not see it: it is held out, private or ignored by git."
        for path in sorted(path for path in (absent if refusals else ()) if Path(path).name in words)[:3]
    ]
    if not found and IN_TMP.search(refusals) and "denied" in refusals:
        found.append("A job cannot use /tmp. It has a folder of its own, at $TMPDIR.")
    if not network and any(map(NO_NETWORK.search, lines)):
        found.append("This job has no network. An evaluator gets it from `Network: yes` in the goal.")
    return "".join(f"\nsandbox: {reason}" for reason in found)
