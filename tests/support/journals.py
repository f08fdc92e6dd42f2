"""Synthetic journals: scripted events with no code, model or evaluator behind them."""

import random
from datetime import UTC, datetime, timedelta

from agent.goal.model import Goal, Guard, Track
from agent.journal import events as ev
from agent.journal.folders import RunFolders
from agent.journal.store import Journal
from agent.judging.evaluation.results import Case, DataCard
from agent.judging.findings import Basis
from agent.judging.gate.evidence import Change, Estimate
from agent.judging.gate.verdict import Noise, Verdict
from agent.models.base import Key, Reply, Usage
from agent.sandbox.base import Confinement

DIFF = """\
diff --git a/classifier.py b/classifier.py
--- a/classifier.py
+++ b/classifier.py
@@ -1,4 +1,6 @@
 def predict(row):
-    if "refund" in row["text"]:
+    words = row["text"].lower().split()
+    if "refund" in words and "not" not in words:
         return "billing"
     return "other"
"""
SOURCE = 'def predict(row):\n    """Routes a ticket."""\n    return "other"\n'
TEST = """\
from classifier import predict


def test_negation():
    assert predict({"text": "not a refund"}) == "other"
"""
HOSTILE = (
    "</pre></title><script>window.hacked=1</script><img src=x onerror='window.hacked=1'> ![i](x) [l](y)"
    " [bold red]*a*[/] ~~b~~ | {{ 1 }} \x1b[2J\u202e 退款\n```\n# Heading\n"
)
IDEAS = ("Handle negated keywords", "Weight the subject line", "Match 退款 and 发票", "Stem words first")


def change(before, after, spread=0.0):
    def estimate(value):
        return (
            Estimate(value=value, low=value - spread, high=value + spread)
            if spread
            else Estimate(value=value)
        )

    return Change(before=estimate(before), after=estimate(after), delta=estimate(after - before))


def train_state(failing, detail="expected other, got billing"):
    case = Case(
        id="t17", score=0.0, passed=False, tags=("negation",), detail=detail, input='{"text": "我不要退款"}'
    )
    tags = {"negation": failing // 2, "chinese": failing // 3, "typo": min(failing, 9)}
    return ev.TrainState(metrics={}, cases=200, failing=failing, tags=tags, hard_cases=(case,) * 3)


class Script:
    """Writes a journal one event at a time, on a clock of its own."""

    def __init__(
        self, run_dir, *tracks, title="Route support tickets to the right queue", replay_of=None, **settings
    ):
        self.run_dir = run_dir
        self.tracks = {
            track.name: track for track in tracks or [Track(metric="accuracy", direction="maximize")]
        }
        self.time = datetime(2026, 1, 1, tzinfo=UTC)
        self.best = {}
        started = ev.RunStarted(
            time=self.time,
            run=run_dir.name,
            branch=f"autoresearch/{run_dir.name}",
            commit="a" * 40,
            settings=ev.Settings(model="scripted/test", **settings),
            goal_path="research.md",
            goal_text="# Research Goal\nKeep latency under 5 µs → 很快\n",
            goal=Goal(title=title, tracks=self.tracks),
            files={"classifier.py": SOURCE},
            replay_of=replay_of,
            inputs={"evaluate.py": "0" * 64},
            sandbox=Confinement(mechanisms=("landlock", "seccomp"), holds={"network": True}),
        )
        self.journal = Journal(RunFolders(run_dir.with_suffix(".record"), run_dir), started)
        self.state, self.recording = self.journal.state, self.journal.recording

    def add(self, kind, **fields):
        self.time += timedelta(seconds=7)
        event = kind(time=self.time, **fields)
        self.journal.append(event)
        return event

    def baseline(self, value, track="main", cases=True, held_out=True):
        """With no value, the starting code is a stub."""
        goal = self.tracks[track]
        self.best[track] = value or 0
        card = DataCard(
            sizes={"train": 200, "gate": 150, "test": 150},
            fields={"id": "string", "text": "string", "queue": "string"},
            labels=("queue",),
            sample={"id": "t1", "text": "请给我发票", "queue": "billing"},
        )
        self.add(
            ev.BaselineMeasured,
            track=track,
            metrics={}
            if value is None
            else {goal.metric: value} | {guard.metric: 0.8 for guard in goal.guards},
            failure="NotImplementedError" if value is None else "",
            code_size=len(SOURCE),
            target=goal.target,
            noise=Noise(runs=2, sd=0, detectable=0),
            seconds=1,
            train=train_state(90) if cases else ev.TrainState(metrics={}),
            data=card if cases else DataCard(),
            basis=Basis(held_out=held_out, labels_isolated=cases, seed_variance_measured=False),
        )

    def call(self, key, prompt="Improve the classifier.", reply="<summary>Negation</summary>", cost=0.02):
        usage = Usage(input_tokens=4000, output_tokens=500, cost_usd=cost)
        self.journal.add_exchange(
            ev.Exchange(
                key=key, system="You improve code.", prompt=prompt, reply=Reply(text=reply, usage=usage)
            )
        )
        self.add(ev.ModelCalled, key=key, usage=usage, seconds=3, finish="stop", truncated=False)

    def attempt(self, status, value=None, track="main", round=None, attempt=1, call=None, **fields):
        goal, history = self.tracks[track], self.state.tracks[track]
        round = round or (history.attempts[-1].round + 1 if history.attempts else 1)
        self.call(Key(track=track, round=round, attempt=attempt), **(call or {}))
        promising, status = status == "promising", status.replace("promising", "revert")
        line = history.line
        defaults = {"summary": IDEAS[round % len(IDEAS)], "reason": "The evaluation timed out after 60 s."}
        if value is not None:
            changes = {goal.metric: change(self.best[track], value, abs(value) / 40)}
            changes |= {guard.metric: change(0.8, 0.79 + round % 4 / 100) for guard in goal.guards}
            outcome = "promising" if promising else status
            reason = "The gain is beyond noise." if status == "keep" else "No real gain."
            defaults |= {
                "reason": reason,
                "verdict": Verdict(outcome=outcome, reason=reason, hint="", changes=changes),
                "train": train_state(90 // (len(history.kept) + 2)) if history.baseline.train.cases else None,
                "fixed": ("t3", "t8"),
                "broken": ("t5",),
            }
        if status == "keep":
            self.best[track] = value
        checks = (
            ev.Check(name="test before", command="pytest test_001.py", ok=True, result="failed", output="E"),
            ev.Check(name="test after", command="pytest tests/regression", ok=True, result="3 passed"),
        )
        commit = f"{round:07x}".ljust(40, "b")
        defaults |= {"diagnosis": "A keyword counts even when it is negated.", "label": "negation_missed"}
        defaults |= {"diff": DIFF, "test": TEST, "test_path": "tests/regression/test_001.py"}
        defaults |= {"checks": checks, "commit": commit, "head": commit}
        defaults |= {"parent": line.tip.id, "against": line.kept.id, "includes": line.tip.unproven}
        code = SOURCE.replace('"other"', f'"queue {round}"')
        defaults |= {"files": {"classifier.py": code}, "code_size": len(code)}
        place = {"track": track, "round": round, "attempt": attempt, "status": status}
        return self.add(ev.AttemptFinished, **place, **defaults | fields)

    def final(self, before, after, spread=0.0, track="main", kind=ev.FinalMeasured, **fields):
        changes = {self.tracks[track].metric: change(before, after, spread)}
        self.add(kind, **{"track": track, "changes": changes, "runs": 1, "cases": 150} | fields)

    def cases(self, candidate, *cases):
        self.journal.add_cases(ev.CaseResults(track="main", candidate=candidate, cases=cases))

    def stop(self, stop="rounds"):
        self.add(ev.RunStopped, stop=stop, reason="The scripted run is over.")
        self.journal.close()
        return self


TICKETS = Track(
    metric="accuracy",
    direction="maximize",
    target=0.9,
    evaluator="python evaluate.py {split}",
    guards=(Guard(metric="recall", direction="maximize", bound=0.75),),
    references={"logistic regression": 0.78},
    definitions={"accuracy": "Right queues / tickets. Zero: no ticket reaches its queue."},
    out_of_scope=("Spam filtering",),
)


def typical(run_dir):
    script = Script(run_dir, TICKETS)
    script.baseline(0.52)
    script.attempt("keep", 0.64)
    script.attempt("revert", 0.61)
    script.attempt("crash")
    amendment = ev.Amendment(
        test="test_001.py", old="assert x == 1", new="assert x == 2", reason="Too narrow."
    )
    script.attempt("keep", 0.75, amendments=(amendment,), needs_decision="The label of t17 looks wrong.")
    script.attempt("revert", 0.755, unchecked=("The goal names no test command.",))
    script.attempt("keep", 0.83)
    script.attempt("keep", 0.87)
    script.final(0.5, 0.85, 0.06)
    return script.stop()


def hostile(run_dir):
    """Markup and control characters in every text that a model, a dataset or a user supplies."""
    texts = {"references": {HOSTILE: 0.7}, "definitions": {HOSTILE: HOSTILE}, "out_of_scope": (HOSTILE,)}
    script = Script(run_dir, TICKETS.model_copy(update=texts), title=HOSTILE)
    script.baseline(0.5)
    case = Case(id=HOSTILE, score=0.0, passed=False, tags=(HOSTILE,), detail=HOSTILE, input=HOSTILE)
    script.cases(ev.START, case)
    shell = ev.ShellLine(command=HOSTILE, output=HOSTILE)
    script.add(ev.StepTaken, key=Key(track="main", round=1), commands=(shell,), files={HOSTILE: ""})
    script.attempt(
        "keep",
        0.6,
        files={"classifier.py": HOSTILE, "<img src=x>.txt": HOSTILE},
        call={"prompt": HOSTILE, "reply": HOSTILE},
        checks=(ev.Check(name=HOSTILE, command=HOSTILE, ok=False, result=HOSTILE, output=HOSTILE),),
        amendments=(ev.Amendment(test=HOSTILE, old=HOSTILE, new=HOSTILE, reason=HOSTILE),),
        train=ev.TrainState(metrics={}, cases=1, failing=1, tags={HOSTILE: 1}, hard_cases=(case,)),
        **dict.fromkeys(["reason", "label", "diagnosis", "summary", "diff", "test"], HOSTILE),
        **dict.fromkeys(["test_path", "needs_decision", "notes", "output"], HOSTILE),
        **dict.fromkeys(["errors", "warnings", "unchecked", "fixed"], (HOSTILE,)),
    )
    script.add(ev.Noted, text=HOSTILE)
    return script.stop()


def with_cases(run_dir):
    """Of 30 cases 19 fail. A keep fixes two and breaks one, and a dropped patch then fixes and breaks one."""

    def case(number, passed, **fields):
        score = 1.0 if passed else 0.9 - number / 100
        return Case(f"c{number}", score, passed, ("odd" if number % 2 else "even",), **fields)

    script = Script(run_dir)
    script.baseline(0.5)
    script.cases(
        ev.START, *(case(n, n >= 19, input=f'{{"text": "ticket {n}\\nsecond line"}}') for n in range(30))
    )
    script.cases("1.1", case(0, True), case(1, True), case(20, False))
    train = ev.TrainState(metrics={}, cases=30, failing=18)
    script.attempt("keep", 0.6, fixed=("c0", "c1"), broken=("c20",), train=train)
    script.cases("2.1", case(2, True), case(21, False, detail="got billing"))
    script.attempt("revert", 0.6, fixed=("c2",), broken=("c21",), train=train)
    return script


def add_attempts(script, attempts, prompt="Improve the classifier."):
    """A slow climb: about one attempt in twelve is kept and one in twenty crashes."""
    chance = random.Random(0)
    for _ in range(attempts):
        best, draw = script.best["main"], chance.random()
        if draw < 0.08:
            status, value = "keep", best + (0.95 - best) * chance.uniform(0.005, 0.05)
        else:
            status, value = ("crash", None) if draw > 0.95 else ("revert", best - chance.expovariate(40))
        script.attempt(status, value, call={"prompt": prompt, "reply": DIFF + TEST})
