"""What a route takes from its request."""

from starlette.requests import Request

from .auth import Authenticator
from .identity import BoundCatalog


def catalog_of(request: Request) -> BoundCatalog:
    """Return the catalog as the one who asks may use it. The gate has put it there."""
    catalog: BoundCatalog = request.state.catalog
    return catalog


def authenticator_of(request: Request) -> Authenticator:
    """Return what knows the server's tokens."""
    authenticator: Authenticator = request.state.authenticator
    return authenticator


def revision_of(request: Request) -> str:
    """Return `RIGHTS.RECORDS`: marks of the caller's rights, and of the records that they see.

    A page notes it before it reads anything else.
    """
    catalog = catalog_of(request)
    # Signed, since a plain hash would let a caller test guesses at the rules.
    rights = authenticator_of(request).signed(catalog.describe_rights())
    return f"{rights[:16]}.{catalog.revision()}"
