"""Synthetic readers, each giving feedback on a few scenes in a row."""

from collections.abc import Iterator
from random import Random
from typing import NamedTuple

from eval import phrases
from eval.self_evolve import rules
from eval.self_evolve.rules import Mood, Need
from eval.splits import SEED, Row, first_number, random_source, unit

TRAIN_ROWS, HELD_OUT_ROWS = 466, 2100
TURNS_PER_READER = 7
EARLIER_EVENTS = 3
STORY_CHANGE = 0.12

# The commonest value of each feature that can upset a reader.
MODES = {"pacing_speed": 0.55, "female_agency": 0.65, "lore_density": 0.45, "trope_misunderstanding": 0.0}


class Reader(NamedTuple):
    user_id: str
    sensitive: dict[Need, bool]
    comment_rate: float
    generous: bool  # likes nearly everything, and rates a star higher
    skimmer: bool


def generate(split: str) -> Iterator[Row]:
    return generate_from(SEED, split)


def generate_from(seed: int, split: str) -> Iterator[Row]:
    rng = random_source("self_evolve", split, seed)
    kinds = shuffled_kinds(rng, TRAIN_ROWS if split == "train" else HELD_OUT_ROWS)
    for number, start in enumerate(range(0, len(kinds), TURNS_PER_READER), first_number(split)):
        yield from reading_session(
            rng, split, new_reader(rng, number), kinds[start : start + TURNS_PER_READER]
        )


def shuffled_kinds(rng: Random, rows: int) -> list[str]:
    kinds = ["neutral"] * round(rows * rules.NEUTRAL_SHARE)
    kinds += ["delighted"] * round(rows * rules.DELIGHTED_SHARE)
    kinds += ["upset"] * (rows - len(kinds))
    rng.shuffle(kinds)
    return kinds


def new_reader(rng: Random, number: int) -> Reader:
    return Reader(
        user_id=f"u_{number:03d}",
        sensitive={need: rng.random() < 0.5 for need in rules.COMPLAINTS},
        comment_rate=0.6 if rng.random() < 0.15 else 0.99,
        generous=rng.random() < 0.25,
        skimmer=rng.random() < 0.2,
    )


def reading_session(rng: Random, split: str, reader: Reader, kinds: list[str]) -> Iterator[Row]:
    events: list[Row] = []
    story = 1
    for turn, kind in enumerate(kinds, 1):
        features, grievances = new_scene(rng, reader, upsetting=kind == "upset")
        calm = rules.DELIGHTED if kind == "delighted" else rules.NEUTRAL
        mood = rules.upset_mood(len(grievances)) if grievances else calm
        comment = write_comment(rng, split, kind, grievances) if rng.random() < reader.comment_rate else ""
        row = {
            "sample_id": f"{reader.user_id}_turn_{turn:02d}",
            "domain": "interactive_novel",
            "turn": turn,
            "user_id": reader.user_id,
            "story_id": f"s{story}",
            "content_features": features,
            "utility": unit(rng.gauss(mood.utility, rules.UTILITY_SD)),
            "explicit_feedback": explicit_feedback(rng, reader, mood, comment),
            "implicit_feedback": implicit_feedback(rng, reader, mood),
            "earlier_events": events[-EARLIER_EVENTS:],
        }
        yield row | labels(row, reader, grievances, delighted=kind == "delighted")
        events.append(as_event(row))
        story += rng.random() < STORY_CHANGE


def new_scene(rng: Random, reader: Reader, upsetting: bool) -> tuple[Row, list[Need]]:
    """Draw scenes until one upsets the reader, or does not, as asked."""
    while True:
        features = {name: unit(rng.triangular(0, 1, mode)) for name, mode in MODES.items()}
        grievances = [need for need, sensitive in reader.sensitive.items() if need.hurts(features, sensitive)]
        if bool(grievances) == upsetting:
            break
    features["plot_progress"] = unit(features["pacing_speed"] + rng.uniform(-0.25, 0.25))
    features["coherence"] = unit(rng.uniform(0.4, 1))
    for name in ("romance_tension", "novelty", "emotional_peak"):
        features[name] = unit(rng.uniform(0.1, 0.9))
    return features, grievances


def write_comment(rng: Random, split: str, kind: str, grievances: list[Need]) -> str:
    if kind == "neutral":
        return phrases.CHATTER.pick(rng, split) if rng.random() < 0.4 else ""
    if kind == "delighted":
        said = [phrases.PRAISE]
    else:
        first, *others = rng.sample(grievances, len(grievances))
        spoken = [first] + [need for need in others if rng.random() < rules.ALSO_SPOKEN]
        said = [rules.COMPLAINTS[need] for need in spoken]
        if rng.random() < 0.06:
            said.append(phrases.LASTING)
    denied = rng.choice(list(phrases.DENIALS))
    if rng.random() < 0.12 and all(need.dimension != denied for need in grievances):
        said.insert(rng.randrange(2), phrases.DENIALS[denied])
    if rng.random() < 0.2:
        said.insert(0, phrases.FILLER)
    return "，".join(clause.pick(rng, split) for clause in said)


def explicit_feedback(rng: Random, reader: Reader, mood: Mood, comment: str) -> Row:
    stars = round(rng.gauss(mood.rating, rules.RATING_SD)) + reader.generous
    return {
        "like": rng.random() < (0.9 if reader.generous else mood.like),
        "favorite": rng.random() < mood.favorite,
        "rating": min(5, max(1, stars)),
        "comment": comment,
    }


def implicit_feedback(rng: Random, reader: Reader, mood: Mood) -> Row:
    dwell_z = rng.gauss(mood.dwell_z, rules.DWELL_SD)
    return {
        "dwell_time_sec": max(2, round((16 if reader.skimmer else 30) * (1 + dwell_z / 4))),
        "dwell_z": round(dwell_z, 2),
        "fast_swipe": rng.random() < (rules.SKIMMER_SWIPES if reader.skimmer else mood.fast_swipe),
        "reread": rng.random() < mood.reread,
        "continue_next": rng.random() < mood.continue_next,
    }


def as_event(row: Row) -> Row:
    return {
        "story_id": row["story_id"],
        "comment": row["explicit_feedback"]["comment"],
        "rating": row["explicit_feedback"]["rating"],
        "fast_swipe": row["implicit_feedback"]["fast_swipe"],
    }


def labels(row: Row, reader: Reader, grievances: list[Need], delighted: bool) -> Row:
    preferences, agent_updates = rules.right_updates(row, grievances, delighted)
    sensitive_to = [f"{need.dimension}:{need.direction}" for need, is_so in reader.sensitive.items() if is_so]
    return {
        "hidden_preference_profile": {
            "sensitive_to": sensitive_to,
            "comment_rate": reader.comment_rate,
            "generous": reader.generous,
            "skimmer": reader.skimmer,
        },
        "gold_preference_update": preferences,
        "gold_agent_update": agent_updates,
        "future_probe": {"probe_type": probe_type(preferences)},
    }


def probe_type(preferences: list[Row]) -> str:
    if not preferences:
        return "anti_overgeneralization"
    return "far" if any(item["scope"] == "global_user" for item in preferences) else "near"
