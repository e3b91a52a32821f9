"""`search`, and the options of a query. It is apart, so that it defines no other command."""

from typing import Any

import click

from .options import (
    caller_options,
    filter_options,
    format_options,
    json_option,
    open_catalog,
    order_options,
    ranker_option,
    take_layout,
    together,
    with_defaults,
)
from .output import print_json, warn_each
from .views.hits import (
    add_hints,
    file_links,
    print_for_programs,
    print_notes,
    print_reply,
)

query_options = together(
    click.argument("query", nargs=-1, required=True),
    click.option("--also", multiple=True, metavar="TEXT", help="Another wording; up to four."),
    click.option("-k", default=10, metavar="N", show_default=True, help="At most this many."),
    filter_options,
    ranker_option,
    click.option("--no-translate", is_flag=True, help="Use no dictionary or glossary."),
    click.option("--no-collapse", is_flag=True, help="Give each copy and translation its own hit."),
    click.option(
        "--min-coverage",
        default=0.0,
        metavar="X",
        help="Drop hits that match less of the query than this, from 0 to 1.",
    ),
    caller_options,
    json_option,
)


class QueryCommand(click.Command):
    """A command whose query may have a word, such as `-xzf`, that looks like an option."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = args[: args.index("--") if "--" in args else None]
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            from .hints import option_hint

            if hint := option_hint(error, words):
                raise click.UsageError(hint, ctx) from None
            raise


@click.command(cls=QueryCommand)
@query_options
@order_options("relevance")
@format_options
@click.option("--explain", is_flag=True, help="List each term's share of the score.")
@with_defaults()
def search(query: tuple[str, ...], **options: Any) -> None:
    """Find pages, agents and tools, in either language.

    Example: mulu search 記憶體不足 -k 5 --kind page
    """
    layout, catalog = take_layout(options), open_catalog()
    reply = catalog.search(" ".join(query), **options)
    add_hints(reply, catalog, options, " ".join(query))
    if layout == "json":
        warn_each(reply.warnings)
        print_json(reply)
    elif layout == "text":
        print_reply(reply, file_links(catalog, options), options["offset"])
    else:
        print_notes(reply)
        print_for_programs(reply.hits, layout, catalog, options)
