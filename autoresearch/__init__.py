"""In a clone, loads `agent/` under the name that a wheel installs it by.

Its imports are all relative, so the name `agent` stays free for a package of the user's.
"""

import sys
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent import *  # noqa: F403

_spec = spec_from_file_location(__name__, Path(__file__).parents[1] / "agent/__init__.py")
assert _spec and _spec.loader
sys.modules[__name__] = module_from_spec(_spec)
_spec.loader.exec_module(sys.modules[__name__])
