"""Who may see which file, from what the goal names, what git tracks and what the first runs read."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Set
from dataclasses import replace
from functools import cached_property, partial

from ..goal.model import Track
from ..goal.speed import names_a_speed
from ..project.naming import CODE, folders_of, is_code, mentioned_by, spells_out
from ..project.project import Project
from ..sandbox.snapshot import is_machine_code
from .evaluation.results import SPLITS, Measurement
from .watching import Observed

COLLECTION = 3  # files of one kind that a run read in a folder; another run may read the others
SHORTEST_VALUE = 8
HELD_OUT_WORD = re.compile(r"(?<![a-z])(gate|test)(?![a-z])")
TRAIN_WORD = re.compile(r"(?<![a-z])train(?![a-z])")
GENERATED = re.compile(rb"generated.{0,200}(do not|don't) (edit|change)", re.IGNORECASE | re.DOTALL)


def series_of(path: str) -> str:
    """The same for files whose paths differ only in their numbers."""
    return re.sub(r"\d+", "#", path)


def with_kin(opened: Set[str], among: Iterable[str]) -> set[str]:
    """The files of `among` that were opened, lie in one that was, or are of a kind with those that were."""

    def kind(path: str) -> tuple[str, str]:
        return re.sub(r"^((?:\.\./)*[^/]*/)?.*", r"\1", path), posixpath.splitext(path)[1]

    among = set(among)
    found = among & {place for path in opened for place in (path, *folders_of(path))}
    series = set(map(series_of, found))
    kinds = {one for one, count in Counter(map(kind, found)).items() if count >= COLLECTION and one[0]}
    return {path for path in among if series_of(path) in series or kind(path) in kinds}


class Wall:
    def __init__(self, project: Project, track: Track, observed: Observed, isolated: bool, held_out: bool):
        """`isolated` says that the candidate runs apart from the labels, `held_out` that there are splits."""
        self.project, self.track, self.observed = project, track, observed
        self.isolated, self.held_out = isolated, held_out
        self.scope = scope = project.scopes[track.name]
        self.used = observed.used
        self.readable = scope.covered_by(track.readable) - scope.closed
        granted = tuple(
            os.path.relpath(project.location.folder / path, project.location.folder) for path in track.paths
        )
        named = self.readable | scope.covered_by(granted) | observed.mentioned
        self.needed = with_kin(self.used, project.optional) | (named & project.optional)
        self.absent = (project.optional - self.needed) | observed.outputs
        others = {path for other in project.scopes.values() if other is not scope for path in other.closed}
        self.foreign = others - self.used - scope.editable - scope.entries - scope.sources - {scope.goal_path}

    def digest(self) -> str:
        """Of the inputs that `Project.digest` leaves out."""
        read = with_kin(self.observed.tests | self.observed.trusted, self.project.optional)
        return self.project.digest_of(self.needed | read | self.scope.sources)

    def mentioned(self) -> set[str]:
        """The ignored files that the loaded code names."""
        ignored, read = self.project.snapshot.ignored - self.observed.outputs, partial(self.project.text, {})
        return mentioned_by(self.used, self.track.evaluator or "", ignored, read)

    @property
    def measures_speed(self) -> bool:
        return names_a_speed(self.track.metric)

    @cached_property
    def private(self) -> set[str]:
        """Git-ignored files that the starting code needs. Their content is not for the model."""
        return {path for path in self.needed - self.readable - self._train_only if not self._is_built(path)}

    def _is_built(self, path: str) -> bool:
        file = self.project.file(path)
        if not file.is_file():
            return False
        return is_machine_code(file) or (is_code(path) and bool(GENERATED.search(file.read_bytes()[:1000])))

    @cached_property
    def _train_only(self) -> set[str]:
        places = {
            split: {place for path in opened for place in (path, *folders_of(path))}
            for split, opened in self.observed.opened.items()
        }
        return places["train"] - places["gate"] - places.get("test", set()) if "gate" in places else set()

    @cached_property
    def _by_split(self) -> dict[str, set[str]]:
        """For gate and test: the files that its run read and the train run did not, with their like."""
        opened, files = self.observed.opened, self.project.snapshot.files | self.project.snapshot.ignored
        if "train" not in opened:
            return {}
        shared = (
            opened["train"].keys() | self.observed.own | set(filter(is_code, self.used & self.scope.editable))
        )
        taken = {
            folder
            for path in (*shared, *self.scope.editable & self.scope.entries)
            for folder in folders_of(path)
        }
        taken |= {folder for path in self.scope.editable if is_code(path) for folder in folders_of(path)}
        taken |= set(map(series_of, shared))
        found = {}
        for split in opened.keys() - {"train"}:
            only = opened[split].keys() - opened["train"].keys()
            only = {path for path in only if HELD_OUT_WORD.search(path) or not self._is_candidates(path)}
            places = {
                place for path in only if not is_code(path) for place in (*folders_of(path), series_of(path))
            }
            places -= taken
            like = {
                path for path in files if not places.isdisjoint([path, *folders_of(path), series_of(path)])
            }
            found[split] = only | {path for path in like - self.readable if not is_code(path)}
        return found

    def _is_candidates(self, path: str) -> bool:
        """Code that the candidate may load on some inputs only."""
        in_package = any(f"{folder}/__init__.py" in self.observed.own for folder in folders_of(path))
        return is_code(path) and (path in self.observed.own or path in self.scope.editable or in_package)

    @cached_property
    def held(self) -> set[str]:
        return set().union(*self._by_split.values())

    @cached_property
    def judging(self) -> set[str]:
        """The evaluator's own code and data."""
        read = self.observed.trusted - self.used if self.isolated else self.used - self.observed.outputs
        mine = self.observed.own | self.scope.entries
        data = {path for path in read - mine if not is_code(path) and not self.scope.is_aimed_at(path)}
        found = (read - mine - self.scope.editable) | data | self.scope.evaluator_files | self._printers
        found = found.difference(self.track.editable, self.observed.outputs)
        return {path for path in found if not self._is_built(path)}

    @property
    def _printers(self) -> set[str]:
        """Where the command runs a compiled program: the source that spells out the metric."""
        if self.isolated or any(CODE.search(path) for path in self.scope.judges):
            return set()
        code = set(filter(CODE.search, self.used & self.scope.editable))
        found = {path for path in code if spells_out(self.track.metric, self.project.text({}, path))}
        return found if found != code else set()

    @cached_property
    def answers(self) -> set[str]:
        """What a command scores against. A benchmark's inputs are no answers, unless they are split."""
        if self.isolated:
            return set()
        shared = self.judging - self.held - self._train_only - self.readable
        scripts = {path for path in shared if is_code(path)} - self.observed.tests - self.scope.tests
        data = {path for path in shared - self.observed.build if not is_code(path)}
        if not self.held_out:
            return set() if self.measures_speed else data
        if self.held:
            return {path for path in data if not TRAIN_WORD.search(path)}
        # Gate and test read no file of their own, so the script makes their cases or picks them.
        own_data = {path for path in self.observed.own & self.used if not is_code(path)} - self.readable
        judges = self.scope.evaluator_files - self.readable
        return data | scripts | judges | (own_data - self.scope.editable if not data else set())

    @cached_property
    def secret(self) -> frozenset[str]:
        """What would give held-out answers away."""
        apart = self.judging - self.readable if self.isolated else self.answers
        found = apart | self.held | self.scope.closed | self.observed.copies
        return frozenset(found.difference(self.track.editable))

    def hidden(self, split: str) -> frozenset[str]:
        """From an evaluation on this split."""
        return self._hidden[split]

    @cached_property
    def _hidden(self) -> dict[str, frozenset[str]]:
        common = self.absent | self.foreign | self.observed.copies
        if self.isolated:
            return dict.fromkeys(SPLITS, frozenset(common | (self.secret - self.held) | self.scope.closed))
        return {split: frozenset(common | (self.held - self._by_split.get(split, set()))) for split in SPLITS}

    @cached_property
    def hidden_from_build(self) -> frozenset[str]:
        return frozenset((self.hidden("train") | self.secret) - self.observed.build - self.observed.mentioned)

    @cached_property
    def hidden_from_tests(self) -> frozenset[str]:
        """The user's tests get whatever they read on the starting code."""
        hidden = self.hidden("train") | self.secret
        wanted = with_kin(self.observed.tests, hidden - self.secret) | (self.observed.tests & hidden)
        holders = {folder for path in self.observed.tests for folder in folders_of(path)}
        return hidden - wanted - holders

    @property
    def hidden_from_model(self) -> frozenset[str]:
        others = {path for other in self.project.scopes.values() for path in other.secret}
        others -= self.observed.own | self.scope.editable | self.scope.entries
        return self.hidden("train") | self.secret | self.private | others

    @cached_property
    def protected(self) -> frozenset[str]:
        """Ignored code may be what a build tool makes again once a patch has changed its source."""
        remade = set(filter(is_code, self.needed)) | self.observed.rewritten
        return frozenset() if self.isolated else frozenset((self.judging | self.held) - remade)

    @cached_property
    def reserved(self) -> set[str]:
        """What a wide `Editable` must not cover: the evaluator's data, and what only `Tests` read."""
        tests = self.observed.tests - self.used - self.observed.own
        in_package = {
            path
            for path in tests
            if self._is_candidates(path) and f"{posixpath.dirname(path)}/__init__.py" in self.used
        }
        only_tests = {path for path in tests - in_package if not self.scope.is_aimed_at(path)}
        return only_tests | self.judging | self.secret | self.observed.outputs

    def overreach(self, split: str, opened: Mapping[str, int]) -> list[str]:
        """The evaluator's files that a run read more often than the starting code's run does."""
        watched, usual = self.watched, self.observed.opened.get(split)
        if usual is None or not watched:
            return []
        counts = Counter[str]()
        for path, count in opened.items():
            if path in watched or not watched.isdisjoint(folders_of(path)):
                counts[series_of(path)] += count
        for path, count in usual.items():
            counts[series_of(path)] -= count
        over = (path for path in opened if counts[series_of(path)] > 0)
        return sorted(path for path in over if series_of(path) not in self.observed.unsteady)

    @cached_property
    def watched(self) -> frozenset[str]:
        data = {path for path in self.judging - self._train_only if not is_code(path)} - self.observed.build
        data = {path for path in data if not (self.held_out and TRAIN_WORD.search(path))}
        return frozenset() if self.isolated else frozenset((data | self.secret) - self.readable - self._mine)

    @property
    def _mine(self) -> frozenset[str]:
        return self.observed.own - self.held

    def scrubbed(self, text: str) -> str:
        """`text` without the lines of secret scripts, and without the values of small private files."""
        lines = (line for line in text.splitlines(keepends=True) if line.strip() not in self._secret_lines)
        return (
            self._private_values.sub("<private>", "".join(lines)) if self._private_values else "".join(lines)
        )

    def without_private(self, measurement: Measurement) -> Measurement:
        if not (self._private_values or self._secret_lines):
            return measurement
        cases = tuple(
            replace(case, detail=self.scrubbed(case.detail), tags=tuple(map(self.scrubbed, case.tags)))
            if self._private_values and (case.detail or case.tags)
            else case
            for case in measurement.cases
        )
        return measurement.model_copy(update={"cases": cases, "output": self.scrubbed(measurement.output)})

    @cached_property
    def _secret_lines(self) -> set[str]:
        texts = (self.project.text({}, path) for path in self.answers if is_code(path))
        return {
            line.strip()
            for text in texts
            for line in text.splitlines()
            if len(line.strip()) >= SHORTEST_VALUE
        }

    @cached_property
    def _private_values(self) -> re.Pattern[str] | None:
        """As in a file of settings with a token. A plain word or number is no secret, and may be a label."""
        files = map(self.project.file, self.private | (self.observed.tests & self.project.snapshot.ignored))
        small = sorted((file.stat().st_size, file) for file in files if file.is_file())[:20]
        text = "\n".join(file.read_bytes().decode(errors="replace") for size, file in small if size <= 8000)
        values = {*map(str.strip, text.splitlines()), *re.findall(r"[^\s\"'=,;]+", text)}
        values = {
            one for one in values if len(one) >= SHORTEST_VALUE and not re.fullmatch(r"[a-z_]+|[-\d.]+", one)
        }
        return re.compile("|".join(map(re.escape, sorted(values, key=len, reverse=True)))) if values else None
