import mistune

to_html = mistune.create_markdown(escape=False, plugins=["strikethrough", "footnotes", "table"])


def render(row):
    return to_html(row["text"])
