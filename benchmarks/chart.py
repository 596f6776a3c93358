"""Draws the plain rows of the first table in docs/speed.md as docs/images/speed.svg."""

import re
from pathlib import Path

import matplotlib.pyplot as plt

DOCS = Path(__file__).resolve().parents[1] / "docs"
GRADERS = ("fairmark", "plain pytest", "otter", "nbgrader", "floor")


def main() -> None:
    page = (DOCS / "speed.md").read_text(encoding="utf-8")
    rows = dict(re.findall(r"(?m)^\| (light|heavy) \| plain (.*)", page))
    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "fairmark"})
    figure, panels = plt.subplots(1, 2, figsize=(9, 2.4), sharex=True, layout="constrained")
    for panel, size in zip(panels, ("light", "heavy"), strict=True):
        times = dict(zip(GRADERS, map(float, re.findall(r"\| ([\d.]+)", rows[size])), strict=True))
        colours = ["#2a5db8" if "fairmark" in grader else "#b8bec6" for grader in times]
        panel.bar_label(panel.barh(list(times), list(times.values()), color=colours), padding=3)
        panel.set(title=f"{size} homework", xlabel="seconds for each submission")
        panel.margins(x=0.15)
        panel.invert_yaxis()
        panel.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "speed.svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
