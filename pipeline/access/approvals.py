"""Which tools of the pinned sources the owner has approved, and in which form.

Approvals cannot be made again from the sources, so they are kept beside mulu.toml, where no
rebuild reaches, with a copy in the state folder. A cluster has a third copy, which comes first
since every machine sees it. If all are damaged, nothing is approved.

Each copy is checksummed JSON: by server and then by tool, a digest and a definition.
"""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from ...schemas import fields
from ...schemas.errors import WriteError
from ...schemas.query import Prefix
from ...schemas.record import Record
from ...schemas.settings import APPROVALS_NAME, STATE_NAME, Settings
from ..files.checksums import read_checksummed, replace_file, verify_checksum, with_checksum
from ..index.shared_approvals import shared_approvals

# By the id of a listing, such as `mcp:github`, then by a tool's id: its digest and definition.
Listings = dict[str, dict[str, list[str]]]


class Approvals:
    """The approvals as they were read at one time. It is not changed."""

    def __init__(self, listings: Listings, damaged: Sequence[Path] = (), lost: bool = False):
        """`damaged` are the copies that are unreadable or missing; `lost` says that all are."""
        self.listings, self.damaged, self.lost = listings, damaged, lost
        self._sources = {listing.partition(":")[0] for listing in listings}

    def cover(self, source: str) -> bool:
        """Tell whether a source's tools have been pinned before, or may have been."""
        return self.lost or source in self._sources

    def of(self, id: str) -> list[str]:
        """Return the approved digest and definition of a tool, both empty if there are none."""
        return self.listings.get(listing_of(id), {}).get(id, ["", ""])

    def held(self, versions: Iterable[Iterable[str]]) -> list[str]:
        """Return the ids of the unapproved tools, given the terms under `pinned_versions`."""
        pairs = (term.rpartition(fields.SEPARATOR) for terms in versions for term in terms)
        return sorted(id for id, _, digest in pairs if self.of(id)[0] != digest)

    def adding(self, records: Iterable[Record], listings: Iterable[str]) -> "Approvals":
        """Return these approvals with more tools, and with more listings that count as seen."""
        merged: Listings = {listing: {} for listing in listings}
        merged |= {listing: dict(tools) for listing, tools in self.listings.items()}
        for record in records:
            merged.setdefault(listing_of(record.id), {})[record.id] = [record.digest, record.text]
        return Approvals(merged)


def listing_of(id: str) -> str:
    """Return the part of a tool's id that names its server or file."""
    return id.partition("#")[0]


def pinned_versions(settings: Settings, approvals: Approvals) -> tuple[Prefix, ...]:
    """Return the prefixes of the terms that give each pinned tool's id and digest.

    A source that is pinned only by default is left out until a sync has pinned it. That sync
    approves what the index holds before it publishes any change.
    """
    return tuple(
        Prefix(fields.VERSION, f"{name}:")
        for name, source in settings.sources.items()
        if source.pin or (source.is_pinned and approvals.cover(name))
    )


def load_approvals(settings: Settings) -> Approvals:
    """Return the approvals as they are now: the same object for as long as they are unchanged."""
    copies, shared = _copies(settings.folder), shared_approvals(settings)
    return _load(shared.read() if shared else None, copies, tuple(map(_version, copies)))


def save_approvals(settings: Settings, approvals: Approvals) -> None:
    """Bring every copy up to date. The caller holds the writer's lock.

    Raises WriteError for a file that cannot be written, once the others have been.
    """
    content, failure = with_checksum(approvals.listings), None
    if (shared := shared_approvals(settings)) and shared.read() != content:
        shared.write(content)
    for path in _copies(settings.folder):
        with suppress(OSError):
            if path.read_bytes() == content:
                continue
        try:
            replace_file(path, content)
        except OSError as error:
            failure = failure or f"{path} cannot be written ({error.strerror})"
    if failure:
        raise WriteError(f"{failure}. Check free space and permissions.")


@lru_cache(maxsize=4)
def _copies(folder: Path) -> tuple[Path, Path]:
    return folder / APPROVALS_NAME, folder / STATE_NAME / "approvals.json"


def _version(path: Path) -> tuple[int, ...] | None:
    """Return what changes when a file does, or None if there is certainly no such file."""
    try:
        info = os.stat(path)
    except OSError as error:
        return None if isinstance(error, FileNotFoundError) else ()
    return info.st_ino, info.st_size, info.st_mtime_ns, info.st_ctime_ns


@lru_cache(maxsize=4)
def _load(
    shared: bytes | None, copies: tuple[Path, ...], versions: tuple[object, ...]
) -> Approvals:
    with suppress(ValueError):
        return Approvals(verify_checksum(shared or b""))
    if shared is None and all(version is None for version in versions):
        return Approvals({})
    for number, path in enumerate(copies):
        with suppress(OSError, ValueError):
            return Approvals(read_checksummed(path), copies[:number])
    return Approvals({}, copies, lost=True)
