"""Stage 1: what the model is shown. All of it comes from the train split."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pprint import pformat

from agent.edits.reply import Read
from agent.evaluation.results import Case, Measurement
from agent.journal.events import AttemptFinished
from agent.lab.lab import Lab
from agent.models.base import Key
from agent.prompting import evidence
from agent.prompting.prompts import Prompts
from agent.sandbox.base import Changes

CODE_CHARACTERS = 60_000
SMALLEST_PART = 4_000
LISTED_FILES = 100
HISTORY, SHOWN_TESTS, REGRETTED = 12, 8, 8
STUCK_AFTER = 3  # rounds without a keep
DEFINITION = re.compile(r"\s*(?:async |pub |export )*(?:def|class|fn|func|function|struct|impl) ")
ROWS_END = "\n# End of the train rows.\n\n"


@dataclass(frozen=True)
class Brief:
    system: str
    prompt: str
    parent: Changes
    base: Changes  # a near miss on top of the parent, where that is the code shown
    train: Measurement
    shown: frozenset[str]
    test_required: bool


@dataclass(frozen=True)
class Excerpt:
    path: str
    text: str
    first: int
    last: int
    total: int
    outline: tuple[str, ...] = ()  # definitions past the end, with their line numbers


def understand(lab: Lab, prompts: Prompts, tree: Changes, key: Key, parallel: int) -> Brief:
    bench, parent = lab.bench, lab.bench.view(tree)
    miss, base = _near_miss(lab, parent, key)
    code = {**parent, **base}
    kept, train = bench.known(parent, "train"), bench.known(code, "train")
    history = list(lab.recent)[-HISTORY:]
    focus_rank = key.attempt - 1 if parallel > 1 else None
    chosen = evidence.choose(train.cases, lab.track.sign, str(key), _preferred(lab, train), focus_rank)
    if miss:
        regretted = [case for case in train.cases if case.id in miss.broken and case not in chosen.failing]
    else:
        regretted = _broken_by_last_loss(history)
    cases = [*chosen.failing, *chosen.passing, *regretted[:REGRETTED]]
    test_required = not lab.noisy and any(case.passed is False for case in kept.cases)
    excerpts, unseen_files = _code(lab, code)
    tests = bench.regression_tests(code)
    prompt = prompts.render(
        "round",
        key=key,
        parallel=parallel,
        track=lab.track,
        train=train,
        failing_count=sum(case.passed is False for case in train.cases),
        evidence=chosen,
        regretted=regretted[:REGRETTED],
        miss=miss,
        kept=kept,
        layout=evidence.Layout(cases),
        excerpts=excerpts,
        unseen_files=unseen_files,
        history=history,
        analysed=[attempt for attempt in history if attempt.findings][-2:],
        tests={path: _text(lab, code, path).rpartition(ROWS_END)[2] for path in tests[-SHOWN_TESTS:]},
        test_count=len(tests),
        test_required=test_required,
        stuck=key.round - 1 - lab.last_gain >= STUCK_AFTER,
    )
    system = prompts.render(
        "system", track=lab.track, held_out=bench.evaluator.held_out, may_analyse=lab.may_analyse
    )
    return Brief(system, prompt, parent, base, train, frozenset(case.id for case in cases), test_required)


def _near_miss(lab: Lab, parent: Changes, key: Key) -> tuple[AttemptFinished | None, Changes]:
    """A gain that only a guard stopped is mended rather than written again, until that proves fruitless."""
    if lab.near_miss and key.attempt == 1 and key.round - lab.last_gain <= STUCK_AFTER:
        attempt, patch = lab.near_miss
        if all(lab.bench.project.read(parent, path) == text for path, text in patch.before.items()):
            return attempt, patch.after
    return None, {}


def _preferred(lab: Lab, train: Measurement) -> set[str]:
    """New rows teach more, but a small dataset keeps half of train unseen, as evidence for the gate."""
    ids = {case.id for case in train.cases}
    return lab.shown if not lab.may_analyse and len(lab.shown) >= len(ids) / 2 else ids - lab.shown


def _broken_by_last_loss(history: list[AttemptFinished]) -> list[Case]:
    if not history or history[-1].status == "keep" or not history[-1].train:
        return []
    cases = [case for case in history[-1].train.hard_cases if case.id in history[-1].broken]
    return [case for case in cases if " characters cut]\n" not in case.input]


def _text(lab: Lab, tree: Changes, path: str) -> str:
    return (lab.bench.project.read(tree, path) or b"").decode(errors="replace")


def _code(lab: Lab, tree: Changes) -> tuple[list[Excerpt], list[str]]:
    """The editable files, whole while they fit: those that the goal names first, then the small ones."""
    scope, project = lab.bench.scope, lab.bench.project
    sizes = {path: len(project.files[path]) for path in scope.editable & project.files.keys()}
    sizes |= {path: len(content or b"") for path, content in tree.items() if scope.may_edit(path)}
    goal = f"{lab.track.function} {lab.track.prose}"
    present = [path for path in sizes if tree.get(path, b"") is not None]
    paths = sorted(present, key=lambda path: (path not in goal, sizes[path], path))
    excerpts: list[Excerpt] = []
    left = CODE_CHARACTERS
    for path in paths[:LISTED_FILES]:
        if left < min(SMALLEST_PART, sizes[path]):
            break
        excerpts.append(_excerpt(path, _text(lab, tree, path), 1, None, left))
        left -= len(excerpts[-1].text)
    others = paths[len(excerpts) :] + sorted(scope.library - scope.editable - scope.secret)
    return excerpts, others[:LISTED_FILES]


def _excerpt(path: str, text: str, first: int, last: int | None, limit: int) -> Excerpt:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    shown = "\n".join(lines[first - 1 : last])
    if len(shown) > limit:
        shown = shown[:limit].rsplit("\n", 1)[0]
    end = first + shown.count("\n")
    numbered = enumerate(lines[end:], end + 1) if last is None else ()
    outline = tuple(f"{number}: {line.strip()[:100]}" for number, line in numbered if DEFINITION.match(line))
    return Excerpt(path, shown, first, end, len(lines), outline[: 3 * LISTED_FILES])


def read_more(lab: Lab, prompts: Prompts, tree: Changes, reads: tuple[Read, ...]) -> str:
    scope = lab.bench.scope
    readable = (scope.library - scope.secret) | set(lab.bench.regression_tests(tree))
    allowed = [
        read for read in reads if read.path in readable or (read.path in tree and scope.owns(read.path))
    ]
    share = CODE_CHARACTERS // len(reads)
    excerpts = [_excerpt(path, _text(lab, tree, path), first, last, share) for path, first, last in allowed]
    return prompts.render("read", excerpts=excerpts, refused=[r.path for r in reads if r not in allowed])


def with_rows(test: str, cases: Iterable[Case]) -> str:
    """Writes out each train row that a test cites as `ROWS["id"]`, so that the file stands alone."""
    cited = set(re.findall(r"""["']([^"'\n]+)["']""", test)) if "ROWS[" in test else set()
    rows = {case.id: json.loads(case.input) for case in cases if case.input and case.id in cited}
    if not rows:
        return test
    future = re.compile(r"^from __future__ .*\n", re.MULTILINE)
    table = f"ROWS = {pformat(rows, width=110, sort_dicts=False)}"
    return "".join(future.findall(test)) + table + ROWS_END + future.sub("", test)
