"""The table of the read-only tools, and what each one answers."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple, Protocol

from pydantic import ValidationError

from ....schemas.errors import UsageError
from ...context.quoting import NOTICE, quote, with_notes
from ..identity import BoundCatalog, Identity
from .arguments import Arguments, Authorize, Lint, List, Read, Search
from .listings import lint, list_records
from .names import id_of
from .reading import read
from .replies import STALE, Answer, Replies


class Answerer(Protocol):
    """Answers a call of a tool. `has_every_save` is as for `Staleness`."""

    def __call__(
        self, name: str, given: dict[str, Any], identity: Identity, has_every_save: bool = False
    ) -> Answer:
        """Return the tool's reply. A fault is an answer too."""


class Tool(NamedTuple):
    """A tool that only reads, so that any worker may answer it, and more than once."""

    name: str
    description: str
    arguments: type[Arguments]
    # It takes the checked arguments last but one, and the budget last.
    answer: Callable[[Replies, BoundCatalog, Any, int], str | Answer]


def _search(replies: Replies, catalog: BoundCatalog, arguments: Search, budget: int) -> str:
    if not (arguments.query or arguments.queries):
        raise UsageError("Give `query`, or several wordings of it as `queries`.")
    options = arguments.model_dump(exclude={"budget", "queries"}) | {"also": arguments.queries}
    options["query"], ranker = arguments.query or "", replies.settings.ranker
    behind, room = replies.staleness.is_behind(catalog), budget
    room -= replies.tokenizer.count(quote(STALE)) if behind else 0
    while room > 0:
        context = catalog.context(
            budget=room, tokenizer=replies.tokenizer.name, ranker=ranker, **options
        )
        options["log"] = False  # a second try, with less room, is the same search
        notes: dict[str, Any] = STALE if behind or context.stale else {}
        warnings = replies.public_warnings(context.warnings, context.ranker != ranker)
        if context.status != "ok":
            fell_back = {"keywords_only": True} if context.ranker != ranker else {}
            reply = {"status": context.status, **fell_back, **notes}
            why: dict[str, Any] = {"missing_words": context.missing_words, "warnings": warnings}
            why = {key: value for key, value in why.items() if value}
            # A warning may quote the tags or properties that records have.
            told = quote(({"notice": NOTICE} if warnings else {}) | reply | why)
            return told if replies.tokenizer.count(told) <= budget else quote(reply)
        notes = notes | {"warnings": warnings} if warnings else notes
        if not notes:
            return context.text
        text = with_notes(context.text, notes)
        if (excess := replies.tokenizer.count(text) - budget) <= 0:
            return text
        room -= excess
    return quote({"status": "over_budget"})


def _authorize(replies: Replies, catalog: BoundCatalog, arguments: Authorize, budget: int) -> str:
    verdict = catalog.authorize(id_of(catalog, arguments.id) or arguments.id, arguments.digest)
    return replies.fitted(
        {"allowed": verdict.allowed}, "reason", verdict.reason, replies.settings.max_budget
    )


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            "search",
            "Answer from the wiki, or find agents and tools, in Chinese or English. Gives the best "
            "passages; cite id and lines. For a question, or after a weak reply, give 2 or 3 "
            "`queries`: as asked, in the page's likely terms, and in the other language. `weak`: "
            "may be off topic. `missing_words`: nothing has them. `cut`: read gives more. "
            "`keywords_only`: meanings were not searched. `stale`, `index_stale`: files have "
            "changed since.",
            Search,
            _search,
        ),
        Tool(
            "read",
            "Read a wiki page, agent card or tool schema by id, path, title or [[link]]; several "
            "with `ids`, in one budget. A cut text lists its `sections`: ask for one, or send "
            "next_offset as `offset`.",
            Read,
            read,
        ),
        Tool(
            "list",
            "List wiki pages, agents or tools with no query, newest first. Also counts all that "
            "pass the filters, by tag.",
            List,
            list_records,
        ),
        Tool(
            "lint",
            "Find the wiki's broken links, orphans, bad front matter and more, with remedies. "
            "After writing, name the pages or folders in `ids`; leave it out for the whole wiki.",
            Lint,
            lint,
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


def _answer(
    replies: Replies,
    name: str,
    given: dict[str, Any],
    identity: Identity,
    has_every_save: bool = False,
) -> Answer:
    replies.staleness.has_every_save = has_every_save
    tool, budget = TOOLS[name], replies.allowance(given.get("budget"))
    try:
        arguments = tool.arguments.model_validate(given)
        budget = replies.allowance(getattr(arguments, "budget", None))
        reply = tool.answer(replies, replies.catalog_for(identity), arguments, budget)
        return Answer(reply) if isinstance(reply, str) else reply
    except ValidationError as error:
        return replies.failure(tool.arguments.mistake(error), budget)
    except Exception as error:
        return replies.failure(error, budget)
