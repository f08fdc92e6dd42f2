"""The HTML and Markdown that every round repeats: in templates, these parts are slow to draw."""

from collections.abc import Iterable, Sequence

from markupsafe import Markup, escape

from ..text import diff_lines, fenced, markdown, plain
from .rounds import Code, Section


def _shown(value: object) -> str:
    """What `{{ value }}` gives in a template. Every value in HTML must pass through it."""
    return escape(plain(value) if type(value) is str else value)


def table(rows: Sequence[Sequence[object]]) -> Markup:
    """The first row is the head."""
    heads = [_shown(value) for value in rows[0]]
    parts = ['<table class="stacks">\n<thead><tr>']
    parts += [f'<th scope="col">{head}</th>' for head in heads]
    parts.append("</tr></thead>\n<tbody>\n")
    for row in rows[1:]:
        cells = [f'<td data-head="{heads[n]}">{_shown(value)}</td>' for n, value in enumerate(row)]
        parts.append(f"<tr>{''.join(cells)}</tr>\n")
    return Markup("".join(parts) + "</tbody>\n</table>\n")


def diff(lines: Iterable[tuple[str, str]]) -> Markup:
    spans = "".join([f'<span class="{kind}">{_shown(line)}\n</span>' for kind, line in lines])
    return Markup(f'<pre class="diff"><code>{spans}</code></pre>')


def code(block: Code, id: str) -> Markup:
    caption = _shown(block.caption)
    if block.folded:
        body = f"<summary>{caption}</summary><pre><code>{_shown(block.text)}</code></pre>"
        return Markup(f'<details class="code" id="{_shown(id)}">{body}</details>\n')
    if block.language == "diff":
        body = diff(diff_lines(block.text))
    else:
        body = f"<pre><code>{_shown(block.text.rstrip())}</code></pre>"
    return Markup(f'<figure class="code"><figcaption>{caption}</figcaption>{body}</figure>\n')


def contents(sections: Sequence[Section], id: str) -> Markup:
    """A link to each section of `entry`."""
    anchor = _shown(id)
    links = [f'<a href="#{anchor}-{n}">{_shown(each.title)}</a>\n' for n, each in enumerate(sections, 1)]
    return Markup("".join(links))


def entry(sections: Sequence[Section], id: str) -> Markup:
    parts = []
    for number, section in enumerate(sections, 1):
        place = f"{id}-{number}"
        parts.append(f'<section id="{_shown(place)}">\n<h2>{_shown(section.title)}</h2>\n<div>\n')
        parts += [f'<p class="prose">{_shown(line)}</p>\n' for line in section.lines]
        parts += [table(section.table) if section.table else "", "\n"]
        for n, block in enumerate(section.code, 1):
            parts += [code(block, f"{place}-{n}"), "\n"]
        parts.append("</div>\n</section>\n")
    return Markup("".join(parts))


def markdown_table(rows: Sequence[Sequence[str]]) -> str:
    lines = [f"| {' | '.join(map(markdown, row))} |\n" for row in rows]
    if lines:
        lines.insert(1, f"|{'---|' * len(rows[0])}\n")
    return "".join(lines)


def markdown_entry(sections: Sequence[Section]) -> str:
    parts = []
    for section in sections:
        parts.append(f"\n### {plain(section.title)}\n")
        parts += [f"\n{markdown(line)}\n" for line in section.lines]
        if section.table:
            parts.append(f"\n{markdown_table(section.table)}")
        for block in section.first_code:
            parts.append(f"\n{markdown(block.caption)}\n")
            if not block.folded:
                parts.append(f"\n{fenced(block.text, block.language)}\n")
    return "".join(parts)
