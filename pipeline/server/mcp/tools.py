"""The table of the read-only tools, and what each one answers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from pydantic import ValidationError

from ....schemas.errors import UsageError
from ....schemas.validation import describe
from ...context.quoting import quote, with_notes
from ..identity import BoundCatalog, Identity
from .arguments import Arguments, Authorize, Read, Search
from .record_view import view_record
from .replies import Replies

_STALE = {"index_stale": True}

# The text of a reply, and whether it is an error.
Answer = tuple[str, bool]
# It takes a tool's name, the arguments as the client gave them, and who is asking.
Answerer = Callable[[str, dict[str, Any], Identity], Answer]


class Tool(NamedTuple):
    """A tool that only reads, so that any worker may answer it, and more than once."""

    name: str
    description: str
    arguments: type[Arguments]
    # It takes the checked arguments last but one, and the budget last.
    answer: Callable[[Replies, BoundCatalog, Any, int], str]


def _search(replies: Replies, catalog: BoundCatalog, arguments: Search, budget: int) -> str:
    if not (arguments.query or arguments.queries):
        raise UsageError("Give `query`, or several wordings of it as `queries`.")
    options = arguments.model_dump(exclude={"budget", "queries"}) | {"also": arguments.queries}
    options["query"], ranker = arguments.query or "", replies.settings.ranker
    behind, room = replies.staleness.is_behind(catalog), budget
    room -= replies.tokenizer.count(quote(_STALE)) if behind else 0
    while room > 0:
        context = catalog.context(
            budget=room, tokenizer=replies.tokenizer.name, ranker=ranker, **options
        )
        replies.log_once(context.warnings)
        notes = _STALE if behind or context.stale else {}
        if context.status != "ok":
            fell_back = {"keywords_only": True} if context.ranker != ranker else {}
            reply = {"status": context.status, **fell_back, **notes}
            told = quote(reply | {"missing_words": context.missing_words})
            fits = context.missing_words and replies.tokenizer.count(told) <= budget
            return told if fits else quote(reply)
        if not notes:
            return context.text
        text = with_notes(context.text, notes)
        if (excess := replies.tokenizer.count(text) - budget) <= 0:
            return text
        room -= excess
    return quote({"status": "over_budget"})


def _read(replies: Replies, catalog: BoundCatalog, arguments: Read, budget: int) -> str:
    lines = None if arguments.lines is None else str(arguments.lines)
    shown = catalog.show(arguments.id, section=arguments.section, lines=lines, page=arguments.page)
    notes = _STALE if shown.stale or replies.staleness.is_behind(catalog) else {}
    is_start = shown.kind == "page" and not arguments.offset
    links = catalog.links(shown.id) if is_start else None
    by_name = shown.id != arguments.id
    text = view_record(shown, links, arguments.offset, notes, budget, replies.tokenizer, by_name)
    return text or quote({"status": "over_budget", **notes})


def _authorize(replies: Replies, catalog: BoundCatalog, arguments: Authorize, budget: int) -> str:
    verdict = catalog.authorize(arguments.id, arguments.digest)
    return replies.fitted(
        {"allowed": verdict.allowed}, "reason", verdict.reason, replies.settings.max_budget
    )


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "search",
            "Answer from the wiki, or find agents and tools, in Chinese or English. Gives the best "
            "passages that fit the budget; cite id and lines. For a question, or after a weak "
            "reply, give 2 or 3 `queries`: as asked, in the page's likely terms, and in the other "
            "language. `weak`: may be off topic. `missing_words`: nothing has them. `cut`: read "
            "gives more. `keywords_only`: meanings were not searched. `stale`, `index_stale`: the "
            "sources have changed since.",
            Search,
            _search,
        ),
        Tool(
            "read",
            "Read a record by id, path or title: a page's text and links, an agent's card or a "
            "tool's schema, with its digest.",
            Read,
            _read,
        ),
        Tool(
            "authorize",
            "Just before calling an agent or tool, check that you may and that it is unchanged. "
            "A search hit is no permission. This does not make the call.",
            Authorize,
            _authorize,
        ),
    )
}


def answerer(replies: Replies) -> Answerer:
    """Return a function that answers a call of any tool in the table. A fault is an answer too."""
    return partial(_answer, replies)


def _answer(replies: Replies, name: str, given: dict[str, Any], identity: Identity) -> Answer:
    tool, budget = TOOLS[name], replies.allowance(given.get("budget"))
    try:
        arguments = tool.arguments.model_validate(given)
        budget = replies.allowance(getattr(arguments, "budget", None))
        return tool.answer(replies, replies.catalog_for(identity), arguments, budget), False
    except ValidationError as error:
        return replies.error(UsageError(f"{describe(error, tool.arguments)}."), budget), True
    except Exception as error:
        return replies.error(error, budget), True
