"""The command line. Commands import what they use when they run, so that `--help` is quick."""

import click

from . import apply, goal, read, run


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="autoresearch")
def main() -> None:
    """Improve code against a metric with an LLM, and keep proof of every step."""


for command in (
    goal.init,
    goal.check,
    run.run,
    run.review,
    apply.apply,
    apply.diff,
    read.log,
    read.show,
    read.report,
    read.compare,
):
    main.add_command(command)
