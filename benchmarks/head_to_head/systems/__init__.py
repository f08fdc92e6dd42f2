"""The systems that can be recorded."""

from benchmarks.head_to_head.recording import OURS
from benchmarks.head_to_head.systems.adaevolve import AdaEvolve
from benchmarks.head_to_head.systems.base import System
from benchmarks.head_to_head.systems.harness import Harness
from benchmarks.head_to_head.systems.mini import MiniSweAgent

SYSTEMS: dict[str, type[System]] = {OURS: Harness, "mini-swe-agent": MiniSweAgent, "adaevolve": AdaEvolve}
