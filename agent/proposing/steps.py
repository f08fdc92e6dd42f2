"""An attempt's workspace. Each step is an event, so a resumed run finds the same files and output."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial

from ..edits.reply import after_echo, last_words
from ..errors import AutoresearchError, EvaluationFailed, UnusableReply
from ..journal.events import ShellLine, StepTaken
from ..journal.store import Journal
from ..judging import proof
from ..judging.attempt import Attempt
from ..judging.evaluation.base import in_full, printed
from ..judging.measurer import Measurer
from ..models.base import Key, Reply, Usage
from ..models.metered import estimate_tokens
from ..models.redaction import without_keys
from ..project.trees import encoded, text_of
from ..sandbox.base import Changes, Workspace
from ..text import clip
from .brief import Brief
from .cases import as_jsonl
from .limits import AGENT_SECONDS, COMMANDS_A_STEP, COMMANDS_AN_ATTEMPT, STEP_OUTPUT

SCORE, TESTS = "score", "run-tests"  # on the workspace's PATH
SCRATCH_CHARACTERS = 200_000  # of other files than the editable ones, that one step's event holds
LayOut = Callable[[Changes], Attempt]


class Steps:
    def __init__(self, measurer: Measurer, brief: Brief, journal: Journal) -> None:
        self.measurer, self.brief, self.journal = measurer, brief, journal
        self.parent = brief.plan.footing.parent_tree
        self.files: dict[str, bytes | None] = {}  # the text files that differ from the parent's
        self.ignored: list[str] = []  # project files that the last step changed, and a patch may not
        self.taken = False
        self._seconds = 0.0
        self._unplayed: list[StepTaken] = []  # steps that the workspace has not seen

    @property
    def code(self) -> Changes:
        return editable_part(self.measurer, self.files)

    @property
    def tree(self) -> Changes:
        return {**self.parent, **self.code}

    @property
    def has_time(self) -> bool:
        return self._seconds < COMMANDS_AN_ATTEMPT * self.brief.command_seconds

    def take(self, key: Key, edits: Changes, commands: Sequence[str], lay_out: LayOut) -> Sequence[ShellLine]:
        if recorded := self.restore(key):
            return recorded.commands
        if not commands:
            self._unplayed.append(self._record(key, (), {**self.files, **edits}))
            return ()
        workspace = self._caught_up()
        workspace.write(edits)
        room = STEP_OUTPUT // min(len(commands), COMMANDS_A_STEP)
        lines = [self._run(line, room, lay_out) for line in commands[:COMMANDS_A_STEP]]
        lines += [
            ShellLine(command=line, output="Not run: too many.") for line in commands[COMMANDS_A_STEP:][:1]
        ]
        return self._record(key, lines, self._changed()).commands

    def run_agent(self, key: Key, line: str, prompt: str, lay_out: LayOut) -> Reply:
        outcome = self._caught_up().run(
            line, AGENT_SECONDS, prompt.encode(), self._variables, partial(self._serve, lay_out), agent=True
        )
        files, output = self._changed(), without_keys(after_echo(printed(outcome), prompt))
        if outcome.exit_code and not outcome.fault and files == self.files:
            raise AutoresearchError(f"The agent exited with status {outcome.exit_code}.\n{clip(output)}")
        output = clip(f"{output}\n{outcome.fault or ''}".strip(), STEP_OUTPUT)
        ran = ShellLine(command="", output=output, exit_code=outcome.exit_code, seconds=outcome.seconds)
        self._record(key, [ran], files)
        words = without_keys(last_words(after_echo(outcome.stdout, prompt)))
        usage = Usage(
            input_tokens=estimate_tokens(prompt), output_tokens=estimate_tokens(words), estimated=True
        )
        return Reply(text=words, usage=usage, seconds=outcome.seconds)

    def restore(self, key: Key) -> StepTaken | None:
        """Takes in a step that the record holds."""
        steps = (event for event in reversed(self.journal.state.during(key)) if isinstance(event, StepTaken))
        if step := next((step for step in steps if step.key == key), None):
            self._absorb(step)
            self._unplayed.append(step)
        return step

    def close(self) -> None:
        if "_workspace" in vars(self):
            self._workspace.close()

    @cached_property
    def _workspace(self) -> Workspace:
        job = self.measurer.workspace_job(self.parent)
        return self.measurer.executor.workspace(job, self.brief.files(), (SCORE, TESTS))

    @property
    def _variables(self) -> dict[str, str]:
        has_rows = bool(self.measurer.evaluator.train_rows)
        return {"AUTORESEARCH_TRAIN": f"{self._workspace.files}/train.jsonl"} if has_rows else {}

    def _caught_up(self) -> Workspace:
        """Recorded commands run again for what they leave behind, and the recorded files prevail."""
        for step in self._unplayed:
            self._workspace.write(encoded(step.files))
            for line in filter(None, (ran.command for ran in step.commands[:COMMANDS_A_STEP])):
                self._workspace.run(line, self.brief.command_seconds, b"", self._variables, lambda _: (0, ""))
            self._workspace.write(encoded(step.files))
        self._unplayed.clear()
        return self._workspace

    def _run(self, line: str, room: int, lay_out: LayOut) -> ShellLine:
        if not self.has_time:
            return ShellLine(command=line, output="Not run: this attempt's time is used up.")
        serve = partial(self._serve, lay_out)
        outcome = self._workspace.run(line, self.brief.command_seconds, b"", self._variables, serve)
        output = clip(f"{printed(outcome)}\n{outcome.fault or ''}".strip(), room)
        return ShellLine(command=line, output=output, exit_code=outcome.exit_code, seconds=outcome.seconds)

    def _changed(self) -> dict[str, bytes | None]:
        changed = self._workspace.changed()
        files = {
            path: content
            for path, content in changed.items()
            if content is None or text_of(content) is not None
        }
        restored = {
            path: self.measurer.project.read(self.parent, path) for path in self.code.keys() - files.keys()
        }
        return files | restored

    def _record(self, key: Key, lines: Sequence[ShellLine], files: Changes) -> StepTaken:
        new = {path: content for path, content in files.items() if self.files.get(path, ...) != content}
        code, room = editable_part(self.measurer, new), SCRATCH_CHARACTERS
        for path in sorted(new.keys() - code.keys(), key=lambda path: len(new[path] or b"")):
            if (room := room - len(path) - len(new[path] or b"")) < 0:
                del new[path]
        texts = {path: None if content is None else content.decode() for path, content in new.items()}
        self.journal.append(step := StepTaken(key=key, commands=tuple(lines), files=texts))
        self._absorb(step)
        return step

    def _absorb(self, step: StepTaken) -> None:
        self.taken = True
        self.files |= encoded(step.files)
        self._seconds += sum(line.seconds for line in step.commands if line.command)
        others = step.files.keys() - self.code.keys()
        self.ignored = sorted(others & self.measurer.project.snapshot.files)[:10]

    def _serve(self, lay_out: LayOut, name: str) -> tuple[int, str]:
        """What the two commands print. Both run on the judge's side, on the present editable files."""
        try:
            attempt = lay_out(editable_part(self.measurer, self._changed()))
            return self._score(attempt) if name == SCORE else self._test(attempt)
        except UnusableReply as error:
            return 1, str(error)
        except EvaluationFailed as failure:
            return 1, f"The evaluation failed: {in_full(failure)}"

    def _score(self, attempt: Attempt) -> tuple[int, str]:
        if refusal := self.measurer.refusal(attempt.tree):
            return 1, refusal
        # A noisy result that the model has seen, and may have picked, must not be one that the gate uses.
        repeat = int(
            self.journal.state.tracks[attempt.key.track].noisy and not self.measurer.evaluator.held_out
        )
        train = self.measurer.measure(attempt.tree, "train", repeat, occasion=f"score {attempt.key}")
        (self._workspace.files / "results.jsonl").write_bytes(as_jsonl(train.cases))
        return 0, self.brief.report(train)

    def _test(self, attempt: Attempt) -> tuple[int, str]:
        tested = proof.see_green(self.measurer, attempt)
        results = [f"{check.name}: {check.result}" for check in tested.checks] or ["There are no tests."]
        return int(tested.status is not None), "\n".join([*results, tested.reason, tested.output]).strip()


def editable_part(measurer: Measurer, files: Changes) -> Changes:
    """What a patch may hold. A new file that git would ignore is a build's output."""
    editable = {path: content for path, content in files.items() if measurer.scope.may_edit(path)}
    ignored = measurer.project.repository.ignored(frozenset(editable.keys() - measurer.scope.editable))
    return {path: content for path, content in editable.items() if path not in ignored}
