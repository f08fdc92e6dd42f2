"""What a track has learned so far. All of it is folded from events, so a resumed run knows the same."""

from collections import deque

from ..journal.events import AttemptFinished, BaselineMeasured
from ..judging.gate.trial import POOL_SIZE
from ..judging.gate.verdict import Verdict
from ..judging.measurer import Measurer
from ..project.trees import Patch, encoded
from ..sandbox.base import Changes

RECENT = 200
AMPLE_GATE = 1_000  # rows
UNLIMITED_PLATEAU = 20  # rounds, where the goal limits neither rounds nor plateau


class Lab:
    def __init__(self, measurer: Measurer, baseline: BaselineMeasured) -> None:
        self.measurer, self.baseline = measurer, baseline
        self.track = measurer.track.holding_pass(baseline.metrics)
        self.metrics = dict(baseline.metrics)  # the kept code's, on the gate split
        self.best = {guard.metric: self.metrics[guard.metric] for guard in self.track.guards}
        self.noisy = baseline.noise.noisy or self.track.network
        self.recent: deque[AttemptFinished] = deque(maxlen=RECENT)
        self.verdicts: deque[Verdict] = deque(maxlen=RECENT)
        self.measured = 0
        self.last_gain = 0  # a round
        self.shown: set[str] = set()
        self.dropped: dict[str, int] = {}  # fingerprint to round
        self.pool: deque[tuple[AttemptFinished, Patch]] = deque(maxlen=POOL_SIZE)

    def absorb(self, attempt: AttemptFinished, parent: Changes) -> None:
        self.recent.append(attempt)
        self.shown.update(attempt.shown)
        if attempt.verdict:
            self.verdicts.append(attempt.verdict)
            self.measured += 1
        if attempt.status == "keep":
            self._keep(attempt)
        elif attempt.status != "invalid" and attempt.fingerprint:
            self.dropped[attempt.fingerprint] = attempt.round
        broke_a_guard = attempt.verdict and attempt.verdict.broken_guards
        if attempt.status == "revert" and attempt.files and not broke_a_guard:
            before = {path: self.measurer.project.read(parent, path) for path in attempt.files}
            self.pool.append((attempt, Patch(before, encoded(attempt.files))))

    def _keep(self, attempt: AttemptFinished) -> None:
        assert attempt.verdict
        self.last_gain = attempt.round
        self.noisy |= attempt.verdict.noisy
        self.metrics |= {name: change.after.value for name, change in attempt.verdict.changes.items()}
        self.track = self.track.holding_pass(attempt.train.metrics if attempt.train else {})
        for guard in self.track.guards:
            value = self.metrics[guard.metric] if guard.metric in self.best else guard.bound or 0.0
            choose = max if guard.direction == "maximize" else min
            self.best[guard.metric] = choose(self.best.get(guard.metric, value), value)
        for entry in [entry for entry in self.pool if (entry[0].round, entry[0].attempt) in attempt.pooled]:
            self.pool.remove(entry)

    @property
    def may_analyse(self) -> bool:
        """Whether the gate split is large enough to do without unseen train rows."""
        return self.baseline.data.sizes.get("gate", 0) >= AMPLE_GATE

    @property
    def target_reached(self) -> bool:
        metric = self.track.metric
        scale = max(self.baseline.metrics[metric], self.metrics[metric], key=abs)
        return self.track.reached(self.metrics[metric], self.track.scaled_target(scale))

    def plateau(self, rounds: int | None) -> int | None:
        return self.track.plateau or (UNLIMITED_PLATEAU if rounds is None else None)
