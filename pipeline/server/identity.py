"""Who is asking, and the catalog as that one may use it."""

import operator
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar, cast

from ...schemas.query import EVERYTHING
from ..access.policy import access_for
from ..catalog import Catalog
from ..config.loading import load_settings

if TYPE_CHECKING:
    from ...schemas.status import History, Status
    from ..access.left_out_names import LeftOutNames

_Method = TypeVar("_Method", bound=Callable[..., Any])


class Identity(NamedTuple):
    """Who is asking, and why. Set by the launch or by headers, never by a tool's arguments."""

    caller: str | None
    purpose: str | None


def check_identity(folder: Path, identity: Identity) -> None:
    """Raise DeniedError unless the policy knows this caller and purpose."""
    access_for(load_settings(folder), *identity)


class BoundCatalog:
    """The lookups of `Catalog`, with `caller` and `purpose` filled in.

    Routes and tools get only this, so none can forget who is asking, or name somebody else, and
    no hit tells where a file is on the server. `ranker` is for the searches that name none, and
    `run` is given each lookup to make.
    """

    def __init__(
        self,
        catalog: Catalog,
        identity: Identity,
        ranker: str = "blend",
        run: Callable[[Callable[[], Any]], Any] = operator.call,
    ) -> None:
        who = {"caller": identity.caller, "purpose": identity.purpose}

        def bound(method: _Method, **defaults: Any) -> _Method:
            def call(*arguments: Any, **options: Any) -> Any:
                reply = run(lambda: method(*arguments, **defaults | options, **who))
                for hit in getattr(reply, "hits", ()):
                    hit.file = None
                return reply

            return cast(_Method, call)

        self.identity, self._folder = identity, catalog.folder
        self.search = bound(catalog.search, ranker=ranker)
        self.list = bound(catalog.list)
        self.context = bound(catalog.context, ranker=ranker)
        self.show = bound(catalog.show)
        self.links = bound(catalog.links)
        self.lint = bound(catalog.lint)
        self.display = bound(catalog.display)
        self.matches = bound(catalog.matches)
        self.pdf = bound(catalog.pdf)
        self.image = bound(catalog.image)
        self.tag_names = bound(catalog.tag_names)
        self.revision = bound(catalog.revision)
        self._runs = bound(catalog.runs)
        # Quicker than `status`, but it may name left-out files, so it is never sent.
        self.internal_status = bound(catalog.status)
        self.authorize = bound(catalog.authorize)
        self.call_async = bound(catalog.call_async)

    def status(self) -> "Status":
        """Return the status, with no left-out file named."""
        return self._left_out_names().from_status(self.internal_status())

    def runs(self, since: str | None = None) -> "History":
        """Return the runs, with no left-out file named."""
        return self._left_out_names().from_history(self._runs(since=since))

    def _left_out_names(self) -> "LeftOutNames":
        from ..access.left_out_names import LeftOutNames

        return LeftOutNames(load_settings(self._folder))

    def is_restricted(self) -> bool:
        """Tell whether the policy may keep a record from the caller, whatever is indexed."""
        settings = load_settings(self._folder)
        access = access_for(settings, *self.identity)
        return access.node() is not EVERYTHING or len(access.sources) < len(settings.sources)

    def describe_rights(self) -> str:
        """Return a text that changes with the caller, their rules or the sources' settings."""
        settings = load_settings(self._folder)
        return repr((self.identity, access_for(settings, *self.identity), settings.sources))
