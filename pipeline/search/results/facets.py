"""How many of some records there are, in all and by tag, source, kind and language."""

from collections import Counter

from ....schemas import fields
from ....schemas.hits import Facets
from ....schemas.query import Node, Prefix
from ...index.engine import IndexReader
from ...index.summary import count_records

_TAGS = Prefix(fields.STRUCTURED, "tag:")


def count_facets(reader: IndexReader, node: Node) -> tuple[int, Facets]:
    """Count the records that a node matches. The node must include the caller's permissions."""
    (tags,) = reader.terms([(_TAGS, node)])
    counts = {"tag": Counter({tag.removeprefix(_TAGS.start): n for tag, n in tags.items()})}
    counts |= count_records(reader.totals(node))
    facets = {name: dict(counter.most_common()) for name, counter in counts.items()}
    return counts["kind"].total(), facets
