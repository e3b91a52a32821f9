"""`show`, `analyze`, `context`, `authorize` and `glossary`."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from ...schemas.errors import ConfigError, DeniedError
from ..config.analysis import analyze_text
from ..config.loading import find_folder
from .options import (
    caller_options,
    json_option,
    open_catalog,
    record_name,
    tokenizer_option,
    with_defaults,
)
from .output import in_locale, plain, print_json, print_paged, say, warn, warn_each
from .search import QueryCommand, query_options
from .views.hits import (
    add_hints,
    no_match,
    print_notes,
)


@click.command(cls=QueryCommand)
@query_options
@click.option("--budget", type=int, required=True, metavar="N", help="Tokens for the whole text.")
@tokenizer_option
@with_defaults()
def context(query: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Give a model the best passages, agents and tools, within a token budget.

    Example: mulu context "create an issue" --budget 600 --kind tool
    """
    catalog = open_catalog()
    reply = catalog.context(" ".join(query), **options)
    add_hints(reply, catalog, options, " ".join(query))
    if as_json:
        warn_each(reply.warnings)
        print_json(reply)
        return
    print_notes(reply)
    if reply.status == "ok":
        click.echo(reply.text)
        counts = {fate: len(getattr(reply, fate)) for fate in ("included", "shortened", "omitted")}
        en = "{n} tokens ({by}); {included} included, {shortened} shortened, {omitted} omitted"
        zh = "{n} 个 token（{by}）；收入 {included} 条，缩短 {shortened} 条，略去 {omitted} 条"
        click.echo(say(en, zh, n=reply.tokens, by=plain(reply.tokenizer), **counts), err=True)
    else:
        too_small = say("Nothing fitted. Raise --budget.", "预算放不下任何内容。请调大 --budget。")
        click.echo(too_small if reply.omitted else no_match(), err=True)


@click.command()
@click.argument("name", nargs=-1, required=True)
@click.option(
    "--section",
    metavar="NAME",
    help="Only this section or skill. If repeated: 'Parent > NAME' or NAME~2.",
)
@click.option("--lines", metavar="A:B", help="Only these lines, from 1. -30: is the last 30.")
@click.option("--page", type=int, metavar="N", help="Only this page of a PDF, or this slide.")
@click.option("--budget", type=int, metavar="N", help="Cut the text to this many tokens.")
@tokenizer_option
@caller_options
@json_option
@with_defaults()
def show(name: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Print one record's text. NAME is its id, path, title or alias, or a [[wikilink]].

    FILE:LINE prints from that line to the next heading, and FILE:A-B prints those lines.

    Example: mulu show wiki:ops/backup.md --lines 10:40
    """
    shown = open_catalog().show(record_name(name), **options)
    if as_json:
        print_json(shown)
        return
    print_paged(plain(shown.text, lines=True))
    if choices := shown.section_choices:
        others = say(" or ", " 或 ").join(f"`{choice}`" for choice in choices[1:3])
        en = (
            "this is the first of {n:,} such sections. Name another by its parent heading or by "
            "number (NAME~2), such as {others}"
        )
        zh = (
            "这是 {n:,} 个同名小节中的第一个。可用上级标题或序号（NAME~2）指定其他的，例如 {others}"
        )
        warn(say(en, zh, n=len(choices), others=others), label="note")
    if shown.truncated:
        en, zh = (
            "cut by the budget at line {at} of {n}",
            "全文 {n} 行，受预算所限只显示到第 {at} 行",
        )
        warn(say(en, zh, at=shown.lines[1], n=shown.total_lines), label="note")
    if shown.stale:
        warn(say("this record is stale. Run `mulu sync`.", "这条记录已过时。请运行 `mulu sync`。"))


@click.command()
@click.argument("text", nargs=-1, required=True)
@json_option
def analyze(text: tuple[str, ...], as_json: bool) -> None:
    """Show how a text is cut into the terms that are indexed.

    Example: mulu analyze K8s调度
    """
    try:
        find_folder(Path.cwd())
    except ConfigError:
        analysis = analyze_text(" ".join(text), None)
    else:
        analysis = open_catalog().analyze(" ".join(text))
    if as_json:
        print_json(analysis)
        return
    for name, values in asdict(analysis).items():
        click.echo(plain(f"{name.replace('_', ' ')} ({len(values)}): {' '.join(values)}"))


@click.command()
@click.argument("id")
@click.option("--digest", metavar="D", help="The digest that the caller was shown.")
@caller_options
@json_option
@with_defaults()
def authorize(as_json: bool, **options: Any) -> int:
    """Check, just before a call, that the caller may make it. Exits 6 if not.

    Example: mulu authorize 'tools:tracker.json#create_issue' --caller ana
    """
    verdict = open_catalog().authorize(**options)
    if as_json:
        error = {"error": {"code": DeniedError.code, "message": verdict.reason}}
        print_json(asdict(verdict) | ({} if verdict.allowed else error))
    else:
        click.echo(
            plain(in_locale(f"{'allowed' if verdict.allowed else 'denied'}: {verdict.reason}"))
        )
    return 0 if verdict.allowed else DeniedError.exit_code


@click.command()
@caller_options
@json_option
@with_defaults()
def glossary(as_json: bool, **options: Any) -> None:
    """List the terms learned from the wiki, as lines for a glossary file.

    Example: mulu glossary > learned.txt
    """
    learned = open_catalog().glossary(**options)
    if as_json:
        print_json(learned)
    elif learned.terms:
        lines = (f"{term.chinese} = {term.english}" for term in learned.terms)
        click.echo(plain("\n".join(lines), lines=True))
    else:
        click.echo(
            "Nothing is learned yet: no page has a translation or 中文（English）.", err=True
        )
