"""mulu's public API: `Catalog`, and the base class of its errors."""

from ..schemas.errors import MuluError
from .catalog import Catalog

__all__ = ["Catalog", "MuluError"]
