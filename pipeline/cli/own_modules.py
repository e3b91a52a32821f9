"""Finding mulu's own modules without a search.

A command imports over a hundred of them. For each, Python would ask four finders and list or check
its folder, which together is a twentieth of a search command's time.
"""

import os
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader


class OwnModuleFinder:
    """For `sys.meta_path`. What it does not find, such as a module in a zip, is left to Python."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        """Return the spec of one of mulu's modules or packages, given its parent's folders."""
        if not (path and name.startswith("mulu.")):
            return None
        stem = f"{path[0]}/{name.rpartition('.')[2]}"
        for file, folders in ((f"{stem}.py", None), (f"{stem}/__init__.py", [stem])):
            if os.access(file, os.F_OK):
                spec = ModuleSpec(name, _Loader(name, file), origin=file)
                spec.has_location, spec.submodule_search_locations = True, folders
                return spec
        return None


class _Loader(SourceFileLoader):
    def get_data(self, path: str) -> bytes:
        with open(path, "rb", buffering=0) as file:  # a buffer costs three more system calls
            return file.read()
