"""The variables that tests and benchmarks run with."""

import os
import re

FOREIGN = re.compile(
    r"(ANTHROPIC|OPENAI|AUTORESEARCH|GIT)_.*|.*_proxy|EDITOR|VISUAL|FORCE_COLOR", re.IGNORECASE
)


def isolated(cache):
    return {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CACHE_HOME": str(cache)}
