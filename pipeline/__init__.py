"""From files to answers. `public/` exports what a program needs, as the package `mulu`."""

from ..schemas.errors import MuluError
from .catalog import Catalog

__all__ = ["Catalog", "MuluError"]
