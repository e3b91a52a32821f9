"""mulu's public API: `Catalog`, the classes of its replies, and its errors.

This folder is installed as the package `mulu` itself. Every command imports it, so a class is
loaded only when it is first asked for.
"""

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mulu.pipeline.catalog import Catalog as Catalog
    from mulu.schemas.calls import *  # noqa: F403
    from mulu.schemas.digest import *  # noqa: F403
    from mulu.schemas.errors import *  # noqa: F403
    from mulu.schemas.findings import *  # noqa: F403
    from mulu.schemas.hits import *  # noqa: F403
    from mulu.schemas.logins import *  # noqa: F403
    from mulu.schemas.replies import *  # noqa: F403
    from mulu.schemas.runs import *  # noqa: F403
    from mulu.schemas.searches import *  # noqa: F403
    from mulu.schemas.status import *  # noqa: F403
else:
    _SCHEMAS = (
        "errors",
        "hits",
        "replies",
        "runs",
        "status",
        "calls",
        "findings",
        "digest",
        "searches",
        "logins",
    )

    def _classes() -> Iterator[tuple[str, type]]:
        for module in ["mulu.pipeline.catalog", *(f"mulu.schemas.{name}" for name in _SCHEMAS)]:
            for name, value in vars(import_module(module)).items():
                if isinstance(value, type) and value.__module__ == module and name[0] != "_":
                    yield name, value

    def __dir__() -> list[str]:
        return sorted(name for name, _ in _classes())

    def __getattr__(wanted: str) -> object:
        if wanted == "__all__":
            return __dir__()
        for name, value in _classes() if wanted[0].isupper() else ():
            if name == wanted:
                return value
        raise AttributeError(f"module 'mulu' has no attribute {wanted!r}")
