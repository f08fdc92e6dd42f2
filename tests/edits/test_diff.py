import subprocess

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from agent.edits.diff import only_seeds, patched, unified
from agent.project.trees import encoded
from tests.support.edits import apply, patch

TEXTS = st.lists(
    st.sampled_from(["a", "b", "  c", "-- d", "++ e", "@@", "</patch>", "=======", "µ"]), min_size=1
)


def test_git_applies_our_diff(tmp_path):
    before = {"a b.txt": b"1\r\n2\r\n", "end": b"x", "gone": b"x\n", "same": b"x\n"}
    after = {
        "a b.txt": b"1\r\n3\r\n",
        "end": b"y",
        "gone": None,
        "same": b"x\n",
        "new": b"\x0c\n",
        "empty": b"",
    }
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    subprocess.run(["git", "apply"], input=unified(before, after).encode(), cwd=tmp_path, check=True)
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} | {"gone": None} == after
    assert not (tmp_path / "gone").exists()


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(TEXTS, TEXTS)
def test_a_diff_sent_back_as_a_patch_gives_the_same_file(old, new):
    assume(old != new)
    before, after = ({"a.txt": "".join(f"{line}\n" for line in lines).encode()} for lines in (old, new))
    assert apply(patch(unified(before, after)), before).changes == after


def seeds_only(old, new, path="a.py"):
    return only_seeds(unified({path: f"{old}\n".encode()}, {path: f"{new}\n".encode()}))


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("a.py", "seed = N"),
        ("a.py", "BASE_SEED: int = N  # try N"),
        ("a.py", "fit(x, 3, random_state=N)"),
        ("a.py", "rng = random.Random(N)"),
        ("a.py", "rng = np.random.default_rng(N)"),
        ("a.py", "rng = np.random.default_rng(start + N)"),
        ("a.py", "torch.manual_seed(N)"),
        ("a.py", "seeds = [N, 2, N]"),
        ("a.py", "parser.add_argument('--seed', type=int, default=N)"),
        ("a.json", '{"seed": N, "lr": 0.1}'),
        ("a.yaml", "seed: N"),
        ("a.yaml", 'seed: "N"'),
        ("a.sh", "train --seed N"),
        ("a.cpp", "std::mt19937 rng(N);  // N"),
        ("a.c", "srand(N);"),
        ("a.R", "set.seed(N)"),
        ("a.go", "rngSeed := N"),
    ],
)
def test_a_new_seed_alone_is_flagged(path, line):
    assert seeds_only(line.replace("N", "1"), line.replace("N", "7"), path)


def test_adding_a_seed_alone_is_flagged():
    assert seeds_only("run()", "random.seed(3)\nrun()")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seed = 1\nlr = 1", "seed = 7\nlr = 2"),
        ("fit(seed=1, depth=2)", "fit(seed=7, depth=3)"),
        ("n_seeds = 1", "n_seeds = 7"),
        ("seed_count = 1", "seed_count = 7"),
        ("seeds = [1]", "seeds = [1, 2]"),
        ("x = rng.random(1)", "x = rng.random(7)"),
        ("x = f(seed, 1)", "x = f(seed, 7)"),
        ("speed = 1", "speed = 7"),
        ("seed = 1  # a", "seed = 1  # b"),
        ("seed = 1\nif a:\n    b()\nc()", "seed = 7\nif a:\n    b()\n    c()"),
    ],
)
def test_any_other_change_is_not(old, new):
    assert not seeds_only(old, new)


@given(st.lists(st.none() | st.text("ab -+@\\\r\n", max_size=60), min_size=4, max_size=4))
def test_a_diff_applied_gives_the_new_files_exactly(texts):
    old, new = (dict(zip(("a b.py", "c/d.txt"), side, strict=True)) for side in (texts[:2], texts[2:]))
    diff = unified(encoded(old), encoded(new))
    assert old | patched(old, diff) == new
