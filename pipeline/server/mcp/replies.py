"""What the tools' replies share. Each is one JSON text, which the budget counts whole."""

import logging
import time
from typing import Any, NamedTuple

from ....schemas.errors import NotFoundError, UsageError
from ....schemas.hits import RequestWarning
from ...catalog import Catalog
from ...context.budget import largest_fitting
from ...context.quoting import NOTICE, escape_invisible, quote
from ...context.tokens import load_tokenizer
from ..identity import BoundCatalog, Identity
from ..public_errors import error_code, public_message
from ..staleness import Staleness
from .arguments import MIN_BUDGET

STALE = {"index_stale": True}
_LOG = logging.getLogger("mulu")
_MESSAGE_CHARS = 1_000
_REPEAT_WARNING_S = 60
_GENERAL_WARNING = "The server's settings have a fault. Ask its owner to see the log."


class ReplySettings(NamedTuple):
    """The options of `mulu serve` that hold for every call."""

    tokenizer: str | None = None
    budget: int = 1500
    max_budget: int = 8000
    ranker: str = "blend"
    allow_calls: bool = False


class Answer(NamedTuple):
    """A tool's reply."""

    text: str
    is_error: bool = False
    # The code of its error or, in a reply with several records, of each one that failed.
    error_codes: frozenset[str] = frozenset()


class Replies:
    """The settings and the helpers that a tool answers with. Threads may share it."""

    def __init__(self, catalog: Catalog, settings: ReplySettings) -> None:
        if min(settings.budget, settings.max_budget) < MIN_BUDGET:
            raise UsageError(
                f"A budget is under {MIN_BUDGET} tokens, which no reply fits. Raise it."
            )
        self.folder, self.settings = catalog.folder, settings
        self._catalog, self.staleness = catalog, Staleness()
        self.tokenizer = load_tokenizer(settings.tokenizer)
        self._logged, self._logged_since = set[str](), time.monotonic()

    def catalog_for(self, identity: Identity) -> BoundCatalog:
        """Return the catalog as the one who asks may use it."""
        return BoundCatalog(self._catalog, identity)

    def allowance(self, asked: object) -> int:
        """Return the budget of a call that asks for this one, or for none."""
        budget = max(asked, MIN_BUDGET) if isinstance(asked, int) else self.settings.budget
        return min(budget, self.settings.max_budget)

    def public_warnings(self, warnings: list[str], has_fallen_back: bool) -> list[str]:
        """Return the warnings for the client. Those that may name files go to the owner's log.

        A fall back to keywords has a mark of its own in the reply.
        """
        public: list[str] = [each for each in warnings if isinstance(each, RequestWarning)]
        if private := [each for each in warnings if each not in public]:
            self._log_once(private)
        return public + [_GENERAL_WARNING] * (bool(private) and not has_fallen_back)

    def _log_once(self, warnings: list[str]) -> None:
        """Tell the owner of each warning once a minute."""
        if (now := time.monotonic()) - self._logged_since > _REPEAT_WARNING_S:
            self._logged, self._logged_since = set(), now
        for warning in warnings:
            if warning not in self._logged:
                self._logged.add(warning)
                _LOG.warning("%s", escape_invisible(warning))

    def failure(self, error: Exception, budget: int) -> Answer:
        """Answer a call with an error."""
        return Answer(self.error(error, budget), True, frozenset({error_code(error)}))

    def error(self, error: Exception, budget: int, untrusted: bool = False) -> str:
        """Write an error as a reply. `untrusted` says that it may quote a record."""
        code = error_code(error)
        # It may list a record's headings, which are the record's own words.
        notice = {"notice": NOTICE} if untrusted or isinstance(error, NotFoundError) else {}
        return self.fitted({**notice, "error": code}, "message", public_message(error), budget)

    def fitted(self, fields: dict[str, Any], key: str, text: str, budget: int) -> str:
        """Write a reply whose `key` has as much of a text as the budget allows."""

        def render(size: int) -> str:
            return quote({**fields, key: text[:size] + "…" * (size < len(text))})

        most = min(len(text), _MESSAGE_CHARS)
        return render(largest_fitting(0, most, lambda n: self.tokenizer.count(render(n)), budget))
