"""The agent or tool that the caller of `call` means by an id or a name."""

from ....analyzers.folding import name_key
from ....schemas import fields
from ....schemas.limits import MAX_QUERY_CHARS
from ....schemas.query import OneOf, Term, all_of
from ...files.decoding import without_surrogates
from ...index.engine import all_records
from ..searcher import Searcher
from .names import ambiguous


def id_to_call(searcher: Searcher, name: str) -> str:
    """Return the id of the one visible agent or tool of that name, or else the name itself.

    A call has effects, so only the record's own whole name counts, in any case if need be. What is
    shaped like an id is never a name: a server could give its tool the id of another's as a name.
    Raises AmbiguousError if several fit.
    """
    if {*":#"} <= {*name} or len(name) > MAX_QUERY_CHARS:
        return name
    named = Term(fields.EXACT, name_key(without_surrogates(name)))
    node = all_of([named, OneOf(fields.KIND, ("agent", "tool")), searcher.visible])
    found = [r for r in all_records(searcher.reader, node) if r.title.lower() == name.lower()]
    found = [r for r in found if r.title == name] or found
    # A saved copy of a live listing is no rival, since it cannot be called.
    found = [r for r in found if not searcher.settings.sources[r.source].path] or found
    if len(found) > 1:
        raise ambiguous(name, found)
    return found[0].id if found else name
