#!/usr/bin/env python3
"""Draws docs/images/speed.svg from the summary rows of the tables in docs/benchmarks.md."""

import math
import re
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree as Xml

DOCS = Path(__file__).resolve().parents[1] / "docs"
CHART = DOCS / "images" / "speed.svg"
# The heading of each section that is drawn, and its panel's title.
SECTIONS = {
    "GPU: gallery": "GPU, gallery",
    "GPU: applications": "GPU, applications",
    "CPU: gallery": "CPU, gallery",
    "Small and irregular matrices": "CPU, public matrices",
}
COLUMNS = ["analysis", "first solution", "changed", "solve", "32 solves", "memory"]
TICKS = {"1/64": 1 / 64, "1/8": 1 / 8, "1": 1, "8": 8, "64": 64}
LEFT, TOP, PANEL, GAP, LINE = 100, 76, 228, 32, 26
AHEAD, BEHIND, INK, FAINT = "#2f874d", "#d56f1c", "#1f2328", "#d1d9e0"


@dataclass(frozen=True)
class Ratio:
    mean: float
    worst: float


def summary(page: str, heading: str) -> dict[str, Ratio]:
    """Of the first table under the heading."""
    table = re.search(rf"^#+ {re.escape(heading)}\n(?:(?!#+ ).*\n)*?((?:\|.*\n)+)", page, re.M)
    if not table:
        raise ValueError(f"there is no table under the heading '{heading}'")
    rows = [[cell.strip(" *") for cell in row.split("|")[1:-1]] for row in table[1].splitlines()]
    named = {row[0]: dict(zip(rows[0], row, strict=True)) for row in rows}
    return {c: Ratio(float(named["geometric mean"][c]), float(named["worst"][c])) for c in COLUMNS}


def add(svg: Xml.Element, tag: str, words: str | None = None, **attributes: float | str) -> None:
    spelled = {
        name.replace("_", "-"): value if isinstance(value, str) else f"{value:.1f}"
        for name, value in attributes.items()
    }
    Xml.SubElement(svg, tag, spelled).text = words


def draw_panel(svg: Xml.Element, left: float, title: str, ratios: dict[str, Ratio]) -> None:
    def x(ratio: float) -> float:
        return left + PANEL * (1 + math.log(ratio, max(TICKS.values()))) / 2

    bottom = TOP + LINE * len(ratios)
    add(svg, "text", title, x=x(1), y=TOP - 10, text_anchor="middle", font_weight="bold")
    for label, tick in TICKS.items():
        colour = INK if tick == 1 else FAINT
        add(svg, "line", x1=x(tick), x2=x(tick), y1=TOP, y2=bottom, stroke=colour)
        add(svg, "text", label, x=x(tick), y=bottom + 16, text_anchor="middle", font_size=11)
    for line, ratio in enumerate(ratios.values()):
        y = TOP + LINE * (line + 0.5)
        start, end = sorted((x(1), x(ratio.mean)))
        colour = AHEAD if ratio.mean >= 1 else BEHIND
        add(svg, "rect", x=start, y=y - 8, width=end - start, height=16, fill=colour)
        add(svg, "circle", cx=x(ratio.worst), cy=y, r=3, fill="#fff", stroke=INK)
        add(svg, "text", f"{ratio.mean:.2f}", x=end + 6, y=y + 4)


def chart(page: str) -> str:
    width, height = LEFT + len(SECTIONS) * (PANEL + GAP), TOP + LINE * len(COLUMNS) + 30
    svg = Xml.Element(
        "svg",
        {"font-family": "Helvetica, Arial, sans-serif", "font-size": "13", "fill": INK},
        xmlns="http://www.w3.org/2000/svg",
        width=str(width),
        height=str(height),
        viewBox=f"0 0 {width} {height}",
    )
    add(svg, "rect", width=width, height=height, fill="#fff")
    title = "The peer's time or memory over Frond's: above 1, Frond is ahead"
    add(svg, "text", title, x=12, y=22, font_size=15, font_weight="bold")
    add(svg, "text", "Bars are geometric means, and dots the worst cases.", x=12, y=40)
    for line, column in enumerate(COLUMNS):
        add(svg, "text", column, x=12, y=TOP + LINE * (line + 0.5) + 4)
    for place, (heading, title) in enumerate(SECTIONS.items()):
        draw_panel(svg, LEFT + place * (PANEL + GAP), title, summary(page, heading))
    Xml.indent(svg)
    return Xml.tostring(svg, encoding="unicode") + "\n"


if __name__ == "__main__":
    CHART.write_text(chart((DOCS / "benchmarks.md").read_text()))
