"""The model learns, in words, that its train score flatters the kept code."""

import pytest

from tests.support.projects import Project, add_rule, jsonl, reply, router, routing_test, rule, tickets

SPLITS = ("train", "gate", "test")
WARNING = "clearly worse on held-out rows"


def worded(tmp_path, held_out_word):
    """Most tickets are about refunds, which the held-out ones may call something else."""
    files = router(dataset="\n".join(f"- {split}: data/{split}.jsonl" for split in SPLITS), rounds=3)
    del files["tickets.jsonl"]
    for split in SPLITS:
        rows = [{**row, "id": split + row["id"], "text": f"{row['text']} {split}"} for row in tickets(70)]
        word = "refund" if split == "train" else held_out_word
        rows += [{"id": f"{split}{n}", "text": f"{word} {split}{n}", "queue": "billing"} for n in range(70)]
        files[f"data/{split}.jsonl"] = jsonl(rows)
    return Project(tmp_path, files)


@pytest.mark.parametrize(("word", "warned"), [("refund", [False] * 3), ("repay", [False, True, False])])
def test_a_warning_stands_while_the_kept_code_fits_only_train(tmp_path, word, warned):
    project = worded(tmp_path, word)
    synonym = reply("Know a synonym", add_rule("repay", "billing"), routing_test("repay", "billing"))
    prompts = project.run([rule("refund"), synonym, rule("crash")]).prompts
    assert [WARNING in prompt for prompt in prompts] == warned
    assert project.statuses()[:2] == ["keep", "keep" if word == "repay" else "revert"]
