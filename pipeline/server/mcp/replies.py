"""What each tool answers: one JSON text, which is all that the model sees and the budget counts."""

import logging
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from pydantic import ValidationError

from ....schemas.errors import (
    NotFoundError,
    UsageError,
)
from ....schemas.validation import describe
from ...catalog import Catalog
from ...context.budget import largest_fitting
from ...context.quoting import NOTICE, escape_invisible, quote, with_notes
from ...context.tokens import load_tokenizer
from ..auth import Identity
from ..public_errors import error_code, public_message
from ..staleness import Staleness
from .arguments import MIN_BUDGET, Arguments, Authorize, Read, Search
from .record_view import view_record

_LOG = logging.getLogger("mulu")
_MESSAGE_CHARS = 1_000
_REPEAT_WARNING_S = 60
_STALE = {"index_stale": True}


# The text of a reply, and whether it is an error.
Answer = tuple[str, bool]
Answerer = Callable[[type[Arguments], dict[str, Any], Identity], Answer]


class ReplySettings(NamedTuple):
    """The options of `mulu serve` that hold for every call."""

    tokenizer: str | None = None
    budget: int = 1500
    max_budget: int = 8000
    ranker: str = "blend"
    allow_calls: bool = False


class Replies:
    """Answers tool calls from a catalog. It blocks, and is safe to share between threads."""

    def __init__(self, catalog: Catalog, settings: ReplySettings) -> None:
        if min(settings.budget, settings.max_budget) < MIN_BUDGET:
            raise UsageError(
                f"A budget is under {MIN_BUDGET} tokens, which no reply fits. Raise it."
            )
        self.folder, self.settings = catalog.folder, settings
        self.catalog, self._staleness = catalog, Staleness(catalog)
        self.tokenizer = load_tokenizer(settings.tokenizer)
        self._logged, self._logged_since = set[str](), time.monotonic()

    def answer(self, model: type[Arguments], given: dict[str, Any], identity: Identity) -> Answer:
        """Answer a call of the tool that takes `model`. A fault is an answer too."""
        budget = self.allowance(given.get("budget"))
        try:
            arguments = model.model_validate(given)
            if isinstance(arguments, Authorize):
                return self._authorize(arguments, identity), False
            assert isinstance(arguments, Search | Read)
            budget = self.allowance(arguments.budget)
            if isinstance(arguments, Search):
                return self._search(arguments, budget, identity), False
            return self._read(arguments, budget, identity), False
        except ValidationError as error:
            return self.error(UsageError(f"{describe(error, model)}."), budget), True
        except Exception as error:
            return self.error(error, budget), True

    def failure(self, error: Exception) -> Answer:
        """Return the answer to a call that could not be made. It fits any budget."""
        return self.error(error, MIN_BUDGET), True

    def allowance(self, asked: object) -> int:
        """Return the budget of a call that asks for this one, or for none."""
        budget = max(asked, MIN_BUDGET) if isinstance(asked, int) else self.settings.budget
        return min(budget, self.settings.max_budget)

    def _search(self, arguments: Search, budget: int, identity: Identity) -> str:
        options = arguments.model_dump(exclude={"budget"}) | identity._asdict()
        behind, room = self._staleness.is_behind(), budget
        room -= self.tokenizer.count(quote(_STALE)) if behind else 0
        while room > 0:
            context = self.catalog.context(
                budget=room, tokenizer=self.tokenizer.name, ranker=self.settings.ranker, **options
            )
            self._log_once(context.warnings)
            notes = _STALE if behind or context.stale else {}
            if context.status != "ok":
                fell_back = (
                    {"keywords_only": True} if context.ranker != self.settings.ranker else {}
                )
                return quote({"status": context.status, **fell_back, **notes})
            if not notes:
                return context.text
            text = with_notes(context.text, notes)
            if (excess := self.tokenizer.count(text) - budget) <= 0:
                return text
            room -= excess
        return quote({"status": "over_budget"})

    def _log_once(self, warnings: list[str]) -> None:
        """Tell the owner of each warning once a minute. They name files, so no client is told."""
        if (now := time.monotonic()) - self._logged_since > _REPEAT_WARNING_S:
            self._logged, self._logged_since = set(), now
        for warning in warnings:
            if warning not in self._logged:
                self._logged.add(warning)
                _LOG.warning("%s", escape_invisible(warning))

    def _read(self, arguments: Read, budget: int, identity: Identity) -> str:
        lines = None if arguments.lines is None else str(arguments.lines)
        shown = self.catalog.show(
            arguments.id, section=arguments.section, lines=lines, **identity._asdict()
        )
        notes = _STALE if shown.stale or self._staleness.is_behind() else {}
        is_start = shown.kind == "page" and not arguments.offset
        links = self.catalog.links(shown.id, **identity._asdict()) if is_start else None
        by_name = shown.id != arguments.id
        text = view_record(shown, links, arguments.offset, notes, budget, self.tokenizer, by_name)
        return text or quote({"status": "over_budget", **notes})

    def _authorize(self, arguments: Authorize, identity: Identity) -> str:
        verdict = self.catalog.authorize(arguments.id, arguments.digest, **identity._asdict())
        return self._fitted(
            {"allowed": verdict.allowed}, "reason", verdict.reason, self.settings.max_budget
        )

    def error(self, error: Exception, budget: int, untrusted: bool = False) -> str:
        """Write an error as a reply. `untrusted` says that it may quote a record."""
        code = error_code(error)
        # It may list a record's headings, which are the record's own words.
        notice = {"notice": NOTICE} if untrusted or isinstance(error, NotFoundError) else {}
        return self._fitted({**notice, "error": code}, "message", public_message(error), budget)

    def _fitted(self, fields: dict[str, Any], key: str, text: str, budget: int) -> str:
        def render(size: int) -> str:
            return quote({**fields, key: text[:size] + "…" * (size < len(text))})

        most = min(len(text), _MESSAGE_CHARS)
        return render(largest_fitting(0, most, lambda n: self.tokenizer.count(render(n)), budget))
