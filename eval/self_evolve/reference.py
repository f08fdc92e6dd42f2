"""PUMA-lite v2, rebuilt from the published account of its rounds and tuned on development seeds.

Its parts: explicit comments first, calibrated implicit feedback with feature evidence, a gate on positive
signals, a scope verifier, and a router from each dimension to its primary targets.
"""

from eval.lexicon import read_comment
from eval.splits import Row

Preference = tuple[str, str]

PRAISE = ("style_affinity", "reinforce")
LASTING_WORDS = ("什么书", "一向", "以后", "每本")

# The feature behind each preference, the side on which it hurts, and where it starts to.
EVIDENCE = {
    ("pacing", "increase_speed"): ("pacing_speed", -1, 0.38),
    ("pacing", "decrease_speed"): ("pacing_speed", 1, 0.8),
    ("lore_density", "decrease"): ("lore_density", 1, 0.62),
    ("lore_density", "increase"): ("lore_density", -1, 0.18),
    ("female_agency", "increase"): ("female_agency", -1, 0.42),
    ("trope_misunderstanding", "decrease"): ("trope_misunderstanding", 1, 0.5),
}
ROUTES = {
    ("pacing", "increase_speed"): ("critic.checklist", "planner.policy"),
    ("pacing", "decrease_speed"): ("planner.policy",),
    ("lore_density", "decrease"): ("critic.checklist", "retriever.policy"),
    ("lore_density", "increase"): ("retriever.policy",),
    ("female_agency", "increase"): ("planner.policy",),
    ("trope_misunderstanding", "decrease"): ("critic.checklist",),
    PRAISE: ("reranker.policy",),
}
UNHAPPY = 1.5  # the discontent above which a reader who names nothing is unhappy
CLEAR_EXCESS = 0.22  # how far past its limit a feature must be to count beside the main complaint
POSITIVE_SIGNALS = 3


def update(row: Row) -> Row:
    scopes = {preference: verify_scope(row, preference) for preference in infer_preferences(row)}
    targets = {target: "current_story" for preference in scopes for target in ROUTES[preference]}
    if "global_user" in scopes.values():
        targets["memory.user"] = "global_user"
    return {
        "preference_updates": [
            {"dimension": dimension, "direction": direction, "scope": scope}
            for (dimension, direction), scope in scopes.items()
        ],
        "agent_updates": [{"target": target, "scope": scope} for target, scope in targets.items()],
    }


def infer_preferences(row: Row) -> list[Preference]:
    said = read_comment(row["explicit_feedback"]["comment"])
    complaints = [preference for preference in said if preference != PRAISE]
    if not complaints and (said or positive_signals(row) >= POSITIVE_SIGNALS):
        return [PRAISE]
    excess = {
        preference: (row["content_features"][feature] - limit) * sign
        for preference, (feature, sign, limit) in EVIDENCE.items()
    }
    worst = max(excess, key=lambda preference: excess[preference])
    if not complaints and excess[worst] > 0 and discontent(row) > UNHAPPY:
        complaints = [worst]
    return complaints + [preference for preference in excess if excess[preference] > CLEAR_EXCESS]


def discontent(row: Row) -> float:
    behaviour = row["implicit_feedback"]
    stars_short = 3.5 - row["explicit_feedback"]["rating"]
    leaving = behaviour["fast_swipe"] + (not behaviour["continue_next"])
    return float(leaving - behaviour["dwell_z"] + 0.7 * stars_short)


def positive_signals(row: Row) -> int:
    """A like alone is too weak to count."""
    explicit, behaviour = row["explicit_feedback"], row["implicit_feedback"]
    return sum(
        (explicit["favorite"], explicit["rating"] == 5, behaviour["reread"], behaviour["dwell_z"] > 0.7)
    )


def verify_scope(row: Row, preference: Preference) -> str:
    """A complaint is durable if the reader says so, or has made it about another story."""
    comment = row["explicit_feedback"]["comment"]
    declared = preference in read_comment(comment) and any(word in comment for word in LASTING_WORDS)
    elsewhere = any(
        event["story_id"] != row["story_id"] and preference in read_comment(event["comment"])
        for event in row["earlier_events"]
    )
    return "global_user" if preference != PRAISE and (declared or elsewhere) else "current_story"
