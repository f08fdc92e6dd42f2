"""A wheel installs this as `agent/loop.py`, for `python -m agent.loop`. It hides no package of that name."""

import runpy

if __name__ == "__main__":
    runpy.run_module("autoresearch.loop", run_name="__main__")
