"""`eval`: retrieval and selection experiments."""

import click


@click.group(name="eval")
def experiments() -> None:
    """Measure retrieval and selection on labelled queries."""
