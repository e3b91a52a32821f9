"""What a live source gives for each of its listings."""

from typing import NamedTuple

from ...schemas.errors import InputError


class Fetched(NamedTuple):
    """A card, or one server's whole list of tools. `content` is None if it is as it was."""

    content: bytes | None
    # What makes the next request for a card conditional.
    validators: dict[str, str] | None = None
    # The tools that the server lists, and that its client has switched off.
    switched_off: tuple[str, ...] = ()


class Withheld(NamedTuple):
    """A server that its client would not start, and so has no tools."""

    # What the owner can do about it. It is empty if the owner switched the server off.
    notice: str


Listings = dict[str, Fetched | Withheld | InputError]
