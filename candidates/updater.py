"""Turn a reader's feedback on a scene into preference updates and agent-state updates."""

from typing import Any

KEYWORDS = {
    ("pacing", "increase_speed"): ("铺垫", "慢", "拖", "不推进", "水", "原地"),
    ("pacing", "decrease_speed"): ("太快", "赶", "仓促"),
    ("lore_density", "decrease"): ("设定", "世界观", "名词", "介绍", "说明"),
    ("female_agency", "increase"): ("女主", "她", "男主"),
    ("trope_misunderstanding", "decrease"): ("误会", "说清", "长嘴"),
    ("style_affinity", "reinforce"): ("不错", "继续", "好", "喜欢"),
}


def update(row: dict[str, Any]) -> dict[str, Any]:
    """Explicit feedback only: each keyword in the comment becomes a preference of the reader."""
    comment = row["explicit_feedback"].get("comment") or ""
    preferences = [
        {
            "dimension": dimension,
            "direction": direction,
            "scope": "global_user",
            "confidence": 0.7,
            "evidence": [comment],
        }
        for (dimension, direction), words in KEYWORDS.items()
        if any(word in comment for word in words)
    ]
    return {"preference_updates": preferences, "agent_updates": [route(item) for item in preferences]}


def route(preference: dict[str, Any]) -> dict[str, Any]:
    """Reward what was praised, and remember everything else."""
    praised = preference["direction"] == "reinforce"
    return {
        "target": "reranker.policy" if praised else "memory.user",
        "operation": "add_or_increase_weight",
        "content": f"{preference['dimension']}: {preference['direction']}",
        "scope": preference["scope"],
        "confidence": preference["confidence"],
    }
