"""Knows the generator's rules and phrases, sees only a candidate's inputs, and picks what is likeliest."""

from itertools import combinations
from math import prod

from eval import phrases
from eval.likelihood import bell, chance
from eval.self_evolve import rules
from eval.self_evolve.rules import Mood, Need
from eval.splits import Row

# Averages over readers and scenes, where the generator's own value is hidden from a candidate.
COMMENT_RATE = 0.93
UPSETTING_SCENES = 0.55
ODDS_IF_NAMED, ODDS_IF_NOT = 3.0, 0.8  # what an earlier event says about a reader's sensitivity
GENEROSITY = 0.25
SKIMMER_SECONDS = 23  # between a skimmer's usual dwell time and anyone else's


def update(row: Row) -> Row:
    preferences, agent_updates = rules.right_updates(row, *likeliest_feeling(row))
    return {"preference_updates": preferences, "agent_updates": agent_updates}


def likeliest_feeling(row: Row) -> tuple[list[Need], bool]:
    """The reader's grievances, and whether they were delighted."""
    comment = row["explicit_feedback"]["comment"]
    if phrases.PRAISE.found_in(comment) or phrases.CHATTER.found_in(comment):
        return [], phrases.PRAISE.found_in(comment)
    features, spoken = row["content_features"], rules.spoken_needs(comment)
    possible = [need for need in rules.COMPLAINTS if need.hurts(features, sensitive=True)]
    certain = [need for need in possible if need in spoken or need.hurts(features, sensitive=False)]
    doubtful = {need: sensitivity(row, need) for need in possible if need not in certain}
    options = []
    for size in range(len(doubtful) + 1):
        for chosen in combinations(doubtful, size):
            prior = prod(chance(need in chosen, probability) for need, probability in doubtful.items())
            grievances = [*certain, *chosen]
            for mood, weight in moods(len(grievances), bool(spoken)).items():
                options.append(
                    (prior * weight * behaviour_fit(row, mood), grievances, mood == rules.DELIGHTED)
                )
    return max(options, key=lambda option: option[0])[1:]


def sensitivity(row: Row, need: Need) -> float:
    named = [need in rules.spoken_needs(event["comment"]) for event in row["earlier_events"]]
    odds = prod(ODDS_IF_NAMED if is_named else ODDS_IF_NOT for is_named in named)
    return odds / (1 + odds)


def moods(grievances: int, commented: bool) -> dict[Mood, float]:
    """The moods that go with so many grievances, each weighed by its share and by the comment or silence."""
    if not grievances:
        return {
            rules.NEUTRAL: rules.NEUTRAL_SHARE * (1 - 0.4 * COMMENT_RATE) / (1 - UPSETTING_SCENES),
            rules.DELIGHTED: rules.DELIGHTED_SHARE * (1 - COMMENT_RATE) / (1 - UPSETTING_SCENES),
        }
    share = (1 - rules.NEUTRAL_SHARE - rules.DELIGHTED_SHARE) / UPSETTING_SCENES
    voice = (1 - rules.ALSO_SPOKEN) ** (grievances - 1) / grievances if commented else 1 - COMMENT_RATE
    return {rules.upset_mood(grievances): share * voice}


def behaviour_fit(row: Row, mood: Mood) -> float:
    explicit, implicit = row["explicit_feedback"], row["implicit_feedback"]
    skimmer = implicit["dwell_time_sec"] < SKIMMER_SECONDS * (1 + implicit["dwell_z"] / 4)
    as_generous = GENEROSITY * chance(explicit["like"], 0.9)
    as_generous *= bell(explicit["rating"], min(5, mood.rating + 1), rules.RATING_SD)
    as_frank = (1 - GENEROSITY) * chance(explicit["like"], mood.like)
    as_frank *= bell(explicit["rating"], mood.rating, rules.RATING_SD)
    return (
        (as_generous + as_frank)
        * chance(explicit["favorite"], mood.favorite)
        * chance(implicit["fast_swipe"], rules.SKIMMER_SWIPES if skimmer else mood.fast_swipe)
        * chance(implicit["reread"], mood.reread)
        * chance(implicit["continue_next"], mood.continue_next)
        * bell(implicit["dwell_z"], mood.dwell_z, rules.DWELL_SD)
        * bell(row["utility"], mood.utility, rules.UTILITY_SD)
    )
