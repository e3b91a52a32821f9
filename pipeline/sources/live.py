"""Sources with a `url`, a `command` or `servers`. Only what mulu.toml names is ever contacted."""

import os

from ...schemas.errors import InputError
from ...schemas.runs import Cost
from ...schemas.settings import Settings, Source
from ..remote.credentials import public_address
from .fetched import Fetched, Listings


def describe_address(source: Source) -> str:
    """Name a source without the paths and arguments in which secrets are often written."""
    if source.command:
        return os.path.basename(source.command[0])
    return source.servers or public_address(source.url or "")


def fetch_listings(
    settings: Settings, source: Source, validators: dict[str, str] | None, cost: Cost
) -> Listings:
    """Fetch each listing of a source, by its server's name. A lone listing has an empty name.

    Raises InputError if the whole source cannot be read. A listing is never given in part.
    """
    if source.kind == "cards":
        from .live_cards import fetch_card

        return {"": Fetched(*fetch_card(source, validators, cost))}
    from .live_tools import list_servers

    listings = list_servers(settings, source, cost)
    if isinstance(failure := listings.get(""), InputError):
        raise failure
    return listings
