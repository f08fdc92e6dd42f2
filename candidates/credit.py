"""Find the step of a story that a reader's delayed complaint is about."""

from typing import Any

KEYWORDS = {
    "pacing": ("节奏", "铺垫", "慢", "拖", "推进", "水"),
    "lore_density": ("设定", "世界观", "名词", "介绍", "说明"),
    "female_agency": ("女主", "她", "男主"),
    "trope_misunderstanding": ("误会", "说清"),
}


def assign(row: dict[str, Any]) -> dict[str, Any]:
    """Blame the last turn, then the turns before it."""
    steps = [turn["step"] for turn in reversed(row["turns"])]
    dimension = find_dimension(row)
    return {
        "ranked_steps": steps,
        "dimension": dimension,
        "confidence": 0.8,
        "repair": {
            "target_step": steps[0],
            "target_dimension": dimension,
            "action": f"revise the scene's {dimension}",
        },
    }


def find_dimension(row: dict[str, Any]) -> str:
    """The dimension with the most keywords in the comment, else the last turn's tag."""
    comment = row["delayed_feedback"].get("comment") or ""
    hits = {dimension: sum(word in comment for word in words) for dimension, words in KEYWORDS.items()}
    if any(hits.values()):
        return max(hits, key=lambda dimension: hits[dimension])
    return next(iter(row["turns"][-1].get("tags") or ()), "pacing")
