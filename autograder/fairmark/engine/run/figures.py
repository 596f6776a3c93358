"""The figures that a submission draws, as pictures and in words."""

import contextlib
import functools
import io
import sys
import warnings
from typing import Any


class Figures:
    """The figures that pyplot made, also those that were closed again."""

    def __init__(self) -> None:
        self._made: list[Any] = []

    def watch(self) -> None:
        if not (pyplot := sys.modules.get("matplotlib.pyplot")):
            return
        pyplot.switch_backend("agg")
        warnings.filterwarnings("ignore", message=".* is non-interactive")
        original = pyplot.figure

        @functools.wraps(original)
        def figure(*args: Any, **kwargs: Any) -> Any:
            made = original(*args, **kwargs)
            if made not in self._made:
                self._made = [*self._made[-2:], made]
            return made

        vars(pyplot)["figure"] = figure

    def clear(self) -> None:
        if self._made:
            self._made = []
            sys.modules["matplotlib.pyplot"].close("all")

    def take(self, *, render: bool) -> tuple[tuple[bytes, str], ...]:
        """Those made since the last time."""
        made, self._made = self._made, []
        with contextlib.suppress(Exception):
            return tuple((_png(each), _describe(each)) for each in made if render and each.axes)
        return ()


def _png(figure: Any) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png", dpi=min(90, 900 / max(figure.get_size_inches())))
    return buffer.getvalue()


def _describe(figure: Any) -> str:
    def summary(axes: Any) -> str:
        labels = {"title": axes.get_title(), "x": axes.get_xlabel(), "y": axes.get_ylabel()}
        facts = [f"{name}: {text}" for name, text in labels.items() if text]
        facts += [f"a line of {len(line.get_xydata())} points" for line in axes.lines[:5]]
        return "; ".join(facts)

    return ". ".join(filter(None, map(summary, figure.axes))) or "A figure"


FIGURES = Figures()
