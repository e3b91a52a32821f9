"""One page's links in both directions. `lint` has those of the whole wiki."""

from collections.abc import Iterable

from ....analyzers.folding import name_key
from ....schemas import fields
from ....schemas.query import OneOf, all_of
from ....schemas.record import Link, Record
from ....schemas.replies import BrokenLink, Links, PageRef
from ...formats.addresses import folder_page_name, ids_in_path, link_addresses, path_parts, route_of
from ...index.documents import names_of
from ...index.engine import all_records
from ...index.record_terms import DocKey
from ..searcher import Searcher
from .pages import IndexedPages, Page, block_ids, declared_routes, unnumbered
from .related import related_pages
from .resolve import Resolver


def page_links(searcher: Searcher, record: Record, neighbors: bool) -> Links:
    """Resolve a record's links. With `neighbors`, also find its backlinks and related pages."""
    reply = Links(record.id, record.title, [], [], [], [], [], {})
    pages = searcher.index.pages(searcher.visible, searcher.settings)

    def refs(keys: Iterable[DocKey]) -> list[PageRef]:
        return list(map(ref_of, searcher.reader.records(list(dict.fromkeys(keys)))))

    if record.links:
        resolver, linked = Resolver(pages, record), []
        for link in record.links:
            if isinstance(found := resolver.resolve(link), Page):
                reply.targets[link.target] = found.id
                linked += [found.key] if found.id != record.id else []
            else:
                reply.targets.setdefault(link.target, None)
        reply.links, reply.broken = refs(linked), _broken(resolver, record)
    if record.kind == "page":
        versions = OneOf(fields.ID, tuple(searcher.copies_and_translations(record.id) or ()))
        others = sorted(all_records(searcher.reader, versions), key=lambda other: other.id)
        reply.translations = [ref_of(other) for other in others if other.digest != record.digest]
        reply.backlinks = _backlinks(pages, record) if neighbors else []
    reply.related = refs(related_pages(searcher, record)) if neighbors else []
    return reply


def ref_of(record: Record) -> PageRef:
    """Name a record in brief."""
    return PageRef(record.id, record.title, record.lang)


def _broken(resolver: Resolver, record: Record) -> list[BrokenLink]:
    """List a page's broken links, each target at its first line."""
    first: dict[str, BrokenLink] = {}
    for link in sorted(record.links, key=lambda link: link.line):
        if resolver.resolve(link) == "broken":
            first.setdefault(
                link.target, BrokenLink(record.id, record.title, link.target, link.line)
            )
    return list(first.values())


def _backlinks(pages: IndexedPages, record: Record) -> list[PageRef]:
    """Find the pages with a link that ends in one of the record's names, and resolve those."""
    names = [part for name in names_of(record) for part in path_parts(name)[-1:]]
    names += [r[-1] for r in (unnumbered(route_of(record.path)), *declared_routes(record)) if r]
    names.append(folder_page_name(record.path.rpartition("/")[2]))
    names += ids_in_path(record.path) + block_ids(record)
    keys = set(map(name_key, filter(None, names)))

    def may_lead_here(other: Record, link: Link) -> bool:
        addresses = link_addresses(other.path, link)
        return any(address.rpartition("/")[2] in keys for address in addresses)

    found = []
    linking = all_of([pages.node_of(record.source), OneOf(fields.LINKS_TO, tuple(keys))])
    for other in all_records(pages.reader, linking):
        links = (link for link in other.links if may_lead_here(other, link))
        reached = (p.id for p in map(Resolver(pages, other).resolve, links) if isinstance(p, Page))
        if other.id != record.id and record.id in reached:
            found.append(ref_of(other))
    return sorted(found, key=lambda ref: ref.id)
