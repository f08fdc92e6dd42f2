"""How both reference methods read a comment. Every keyword comes from phrasings that occur in train."""

NEGATIONS = ("不算", "不是", "并不", "不介意", "不怪", "没意见", "倒是")

# The first entry with a keyword in a clause gives that clause's meaning.
KEYWORDS = {
    ("trope_misunderstanding", "decrease"): ("误会", "说清", "长嘴"),
    ("female_agency", "increase"): ("女主", "她", "男主", "自己"),
    ("lore_density", "increase"): ("太少", "单薄", "没讲清", "多了解"),
    ("lore_density", "decrease"): ("设定", "世界观", "名词", "说明书", "背景"),
    ("pacing", "decrease_speed"): ("太快", "赶", "仓促", "没反应过来"),
    ("pacing", "increase_speed"): ("铺垫", "慢", "拖", "推进", "水", "原地"),
    ("style_affinity", "reinforce"): ("不错", "继续", "好", "喜欢", "停不下来"),
}


def read_comment(comment: str) -> list[tuple[str, str]]:
    """The dimension and direction of each clause that is not negated, in the order said."""
    found = []
    for clause in comment.split("，"):
        meanings = [meaning for meaning, words in KEYWORDS.items() if any(word in clause for word in words)]
        if not any(word in clause for word in NEGATIONS):
            found += meanings[:1]
    return list(dict.fromkeys(found))
