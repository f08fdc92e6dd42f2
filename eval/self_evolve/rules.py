"""What upsets a synthetic reader, how it shows, and which updates are then right."""

from typing import NamedTuple

from eval import phrases
from eval.splits import Row


class Need(NamedTuple):
    """Something that a reader may want changed, once a feature goes past their limit."""

    dimension: str
    direction: str
    feature: str
    sign: int  # 1 where too much of the feature hurts, -1 where too little does
    sensitive_limit: float
    tolerant_limit: float
    targets: tuple[str, ...]

    def hurts(self, features: Row, sensitive: bool) -> bool:
        limit = self.sensitive_limit if sensitive else self.tolerant_limit
        return bool((features[self.feature] - limit) * self.sign > 0)


CRITIC, PLANNER = "critic.checklist", "planner.policy"
RETRIEVER, RERANKER = "retriever.policy", "reranker.policy"
STORY_MEMORY, USER_MEMORY = "memory.story", "memory.user"

FASTER = Need("pacing", "increase_speed", "pacing_speed", -1, 0.38, 0.2, (CRITIC, PLANNER))
SLOWER = Need("pacing", "decrease_speed", "pacing_speed", 1, 0.8, 0.9, (PLANNER,))
LESS_LORE = Need("lore_density", "decrease", "lore_density", 1, 0.62, 0.8, (CRITIC, RETRIEVER))
MORE_LORE = Need("lore_density", "increase", "lore_density", -1, 0.18, 0.08, (RETRIEVER,))
AGENCY = Need("female_agency", "increase", "female_agency", -1, 0.42, 0.22, (PLANNER,))
NO_TROPE = Need("trope_misunderstanding", "decrease", "trope_misunderstanding", 1, 0.5, 0.72, (CRITIC,))

COMPLAINTS = {
    FASTER: phrases.TOO_SLOW,
    SLOWER: phrases.TOO_FAST,
    LESS_LORE: phrases.TOO_MUCH_LORE,
    MORE_LORE: phrases.TOO_LITTLE_LORE,
    AGENCY: phrases.PASSIVE_HEROINE,
    NO_TROPE: phrases.MISUNDERSTANDING,
}
NEED_OF_CLAUSE = {clause: need for need, said in COMPLAINTS.items() for clause in said.common + said.unseen}


class Mood(NamedTuple):
    """How a reader behaves: the chance of each action, and the mean of each quantity."""

    like: float
    favorite: float
    fast_swipe: float
    reread: float
    continue_next: float
    rating: float
    dwell_z: float
    utility: float


DELIGHTED = Mood(0.9, 0.55, 0.03, 0.55, 0.97, 4.6, 0.9, 0.8)
NEUTRAL = Mood(0.4, 0.03, 0.08, 0.05, 0.88, 3.7, 0.1, 0.68)
ANNOYED = Mood(0.2, 0.02, 0.5, 0.08, 0.55, 2.8, -0.5, 0.58)
FED_UP = Mood(0.08, 0.01, 0.75, 0.08, 0.25, 2.2, -1.2, 0.46)
RATING_SD, DWELL_SD, UTILITY_SD = 0.7, 0.6, 0.11

NEUTRAL_SHARE, DELIGHTED_SHARE = 66 / 466, 0.12
SKIMMER_SWIPES = 0.8  # a skimmer swipes fast whatever their mood
ALSO_SPOKEN = 0.6  # the chance that a comment names each grievance after its first


def upset_mood(grievances: int) -> Mood:
    return ANNOYED if grievances == 1 else FED_UP


def spoken_needs(comment: str) -> list[Need]:
    return [NEED_OF_CLAUSE[clause] for clause in comment.split("，") if clause in NEED_OF_CLAUSE]


def right_updates(row: Row, grievances: list[Need], delighted: bool) -> tuple[list[Row], list[Row]]:
    """The preference updates and the agent-state updates for a row, given what the reader felt."""
    if delighted:
        praise = preference(row, "style_affinity", "reinforce", "current_story")
        return [praise], [agent_update(RERANKER)]
    preferences = []
    targets: set[str] = set()
    for need in grievances:
        memory = memory_for(row, need)
        scope = "global_user" if memory == USER_MEMORY else "current_story"
        preferences.append(preference(row, need.dimension, need.direction, scope))
        targets.update(need.targets, [memory] if memory else [])
    if grievances and row["explicit_feedback"]["rating"] <= 2:
        targets.add(RERANKER)
    if grievances and row["content_features"]["coherence"] < 0.55:
        targets.add(RETRIEVER)
    return preferences, [agent_update(target) for target in sorted(targets)]


def memory_for(row: Row, need: Need) -> str | None:
    """A taste that is declared lasting or crosses stories is the user's; a repeat here is the story's."""
    comment = row["explicit_feedback"]["comment"]
    stories = {event["story_id"] for event in row["earlier_events"] if need in spoken_needs(event["comment"])}
    if stories - {row["story_id"]} or (need in spoken_needs(comment) and phrases.LASTING.found_in(comment)):
        return USER_MEMORY
    return STORY_MEMORY if stories else None


def preference(row: Row, dimension: str, direction: str, scope: str) -> Row:
    comment = row["explicit_feedback"]["comment"]
    return {
        "dimension": dimension,
        "direction": direction,
        "scope": scope,
        "confidence": 0.8 if comment else 0.6,
        "evidence": [comment or "implicit_feedback"],
    }


def agent_update(target: str) -> Row:
    scope = "global_user" if target == USER_MEMORY else "current_story"
    return {"target": target, "operation": "add_or_increase_weight", "scope": scope}
