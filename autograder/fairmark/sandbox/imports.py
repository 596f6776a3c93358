"""Hides the packages that a worker may not import, also from libraries that look for them."""

import sys
from collections.abc import Collection, Sequence
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any

EVERYTHING = "*"
VISIBLE = {*sys.stdlib_module_names, "fairmark"}
OWN_FOLDERS: list[str] = []  # Whatever lies in these is visible too.


class _Filtered:
    """One of Python's finders, for which the other packages are not installed."""

    def __init__(self, finder: Any) -> None:
        self._finder = finder

    def __getattr__(self, name: str) -> Any:
        return getattr(self._finder, name)

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        if path is None and name not in VISIBLE and not name.startswith("_sysconfigdata"):
            path = [entry for entry in sys.path if entry.startswith(tuple(OWN_FOLDERS))]
            return PathFinder.find_spec(name, path)
        spec: ModuleSpec | None = self._finder.find_spec(name, path, target)
        return spec


def show_only(packages: Collection[str]) -> None:
    VISIBLE.update(packages)
    if EVERYTHING not in packages:
        sys.meta_path[:] = [
            finder
            if getattr(finder, "__module__", "") == "_frozen_importlib"
            else _Filtered(finder)
            for finder in sys.meta_path
        ]
