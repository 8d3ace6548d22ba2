"""`streammine explain`."""

from datetime import timedelta

import click

from streammine.cli.flags import files_argument, settings_command
from streammine.cli.interrupts import interruptible
from streammine.cli.whole_input import whole_input
from streammine.settings.batch import ExplainSettings


@settings_command(ExplainSettings)
@click.argument("rule")
@files_argument
def explain(settings: ExplainSettings, rule: str, files: tuple[str, ...]) -> None:
    """Show one rule's counts and measures, and what keeps it out.

    Give the thresholds and filters that you gave `mine`. Put the RULE in quotes, with + or a comma between items.
    With --every it shows counts over time instead, and an item or an itemset will do for the RULE.

    \b
      streammine explain "tea => jam" sales.csv
      streammine explain "tea + bun => jam" sales.csv --min-lift 2
      streammine explain "tea" sales.csv --every 1w
    """
    every = settings.every
    if every:
        interruptible(lambda: _count(settings, rule, every, files))
    else:
        interruptible(lambda: _explain(settings, rule, files))


def _explain(settings: ExplainSettings, rule: str, files: tuple[str, ...]) -> None:
    from streammine.batch.explain import explain_rule
    from streammine.output.explanation import print_explanations

    with whole_input(files, settings) as (baskets, summary):
        explanations = explain_rule(rule, baskets, settings, summary.names)
    print_explanations(explanations, settings, summary.names)


def _count(settings: ExplainSettings, text: str, every: int | timedelta, files: tuple[str, ...]) -> None:
    from streammine.batch.over_time import count_by_period
    from streammine.output.periods import print_periods

    with whole_input(files, settings, in_order=isinstance(every, int)) as (baskets, summary):
        counts = count_by_period(text, baskets, every, settings, summary.names)
    print_periods(counts, settings, summary.names)
