"""From files to answers. `public/` exports what a program needs, as the package `mulu`.

Every command and worker imports this package first, so it loads nothing until it is asked.
"""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Catalog", "MuluError"]

if TYPE_CHECKING:
    from ..schemas.errors import MuluError
    from .catalog import Catalog
else:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(".catalog", __name__), name)
