"""The variables that tests and benchmarks run with."""

import os
import re

FOREIGN = re.compile(
    r"(ANTHROPIC|OPENAI|AZURE|AWS|GOOGLE|CLOUD_ML|GEMINI|OPENROUTER|OLLAMA|AUTORESEARCH|GIT)_.*"
    r"|.*_proxy|EDITOR|VISUAL|FORCE_COLOR|PYTHONDONTWRITEBYTECODE",
    re.IGNORECASE,
)


def isolated(cache):
    return {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "XDG_CACHE_HOME": str(cache)}
