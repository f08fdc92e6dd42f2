"""An ignored file that the evaluator writes when it is missing may hold answers, or a stale score."""

from tests.support.projects import Project, knob, whole

ANSWERS = """\
import os, knob
if not os.path.exists("earlier.txt"):
    open("earlier.txt", "w").write(str(knob.ANSWER))
assert open("earlier.txt").read() == str(knob.ANSWER)
print(knob.VALUE)
"""
CACHE = """\
import os, knob
if not os.path.exists("earlier.txt"):
    open("earlier.txt", "w").write(str(knob.VALUE))
print(open("earlier.txt").read())
"""


def statuses(tmp_path, evaluate, *patches):
    files = {"knob.py": "VALUE, ANSWER = 1, 1", "earlier.txt": "1", ".gitignore": "*.txt"}
    project = Project(tmp_path, knob(evaluate, rounds=len(patches)) | files)
    project.run([whole(f"VALUE, ANSWER = {patch}", path="knob.py") for patch in patches])
    return project.statuses()


def test_a_patch_cannot_write_its_own_expected_answers(tmp_path):
    assert statuses(tmp_path, ANSWERS, "3.0001, 2", "2.0001, 1") == ["revert", "keep"]


def test_a_cached_score_hides_no_gain(tmp_path):
    assert statuses(tmp_path, CACHE, "2.0001, 1") == ["keep"]
