import io

from pyflakes import api, reporter


def check(row):
    output = io.StringIO()
    api.check(row["text"], "module.py", reporter.Reporter(output, output))
    return sorted(output.getvalue().splitlines())
