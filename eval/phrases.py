"""What synthetic readers say. A comment is a few of these clauses, joined by commas."""

from random import Random
from typing import NamedTuple


class Phrases(NamedTuple):
    """Ways to say one thing, as lists split at spaces. The `unseen` ones never occur in train."""

    common: list[str]
    unseen: list[str]

    def pick(self, rng: Random, split: str) -> str:
        return rng.choice(self.common if split == "train" else self.common + self.unseen)

    def found_in(self, comment: str) -> bool:
        return any(phrase in comment for phrase in self.common + self.unseen)


def phrases(common: str, unseen: str) -> Phrases:
    return Phrases(common.split(), unseen.split())


TOO_SLOW = phrases(
    "铺垫太多了 节奏太慢 剧情半天不推进 写得太拖了 内容有点水 主线走得太慢 看了半天还在原地打转 铺垫个没完",
    "一件小事拖了三章 剧情跟蜗牛爬一样 慢吞吞的让人着急",
)
TOO_FAST = phrases(
    "节奏太快了 剧情太赶 转折太仓促 推进得太快没看明白 还没反应过来就结束了",
    "像开了倍速一样 情节赶得喘不过气",
)
TOO_MUCH_LORE = phrases(
    "设定解释太密 设定太多记不住 世界观讲得没完没了 名词一堆看得头疼 像在读说明书 "
    "大段设定看不下去 背景介绍太长",
    "术语多得要做笔记 设定堆得太满 整页都在科普世界观",
)
TOO_LITTLE_LORE = phrases(
    "设定交代得太少 世界观太单薄 背景没讲清楚 想多了解一点设定",
    "世界观还是一片空白 力量体系能不能展开讲讲",
)
PASSIVE_HEROINE = phrases(
    "女主有点被动 女主总是等人来救 想看她自己做决定 女主像个工具人 女主没有主见 "
    "什么事都是男主说了算 女主太软弱",
    "女主全程被牵着走 她活成了一个花瓶 好歹让姑娘自己拿一回主意",
)
MISUNDERSTANDING = phrases(
    "不要再用误会梗了 又是误会 这个误会太刻意 一句话就能说清的事 两个人就是不长嘴 "
    "误会来误会去真累 强行误会很出戏",
    "为什么就不肯开口解释 靠误会硬造矛盾 误会梗早看腻了",
)
PRAISE = phrases(
    "这段不错 继续这个张力 写得真好 太好看了 就喜欢这种感觉 看得停不下来",
    "这章封神 好精彩的一章",
)

# A dimension that is named only to say that it is not the trouble.
DENIALS = {
    "pacing": phrases("节奏不算慢 倒不是嫌拖", "慢一点也没关系"),
    "lore_density": phrases("设定不算多 世界观我没意见", "设定多点倒无妨"),
    "female_agency": phrases("女主并不被动 女主倒是挺有主见", "不是女主的问题"),
    "trope_misunderstanding": phrases("误会梗我不介意 倒不怪那个误会", "有误会也能接受"),
}

CHATTER = phrases("打卡 明天再看 地铁上看的 还行吧 先马住 路过", "签到 睡前翻两页")
FILLER = phrases("说实话 唉 作者大大 怎么说呢", "讲真")
LASTING = phrases("我看什么书都这样 我一向在意这个 以后每本书都请注意", "换哪本书我都这么说")

VAGUE = phrases("越看越没劲 说不上哪里不对 前面有一段让我出戏 有点想弃了", "不知从哪儿起就没兴致了")
KNOCK_ON = phrases("后面节奏被拖住了 害得后面也显得慢", "连带着后面都拖沓了")
EARLY = phrases("开头那会儿 刚开始没多久", "故事开篇的时候")
LATE = phrases("就在前一两章 最近这两章", "刚刚过去的那段")
MAINLY = "但主要是"
