"""The peers suite as an SVG: a small bar chart for each case, three to a row."""

from html import escape
from typing import Sequence

from rig.cases import Entry, ratio
from rig.report import duration

COLUMNS = 3
MARGIN = 24
TOP = 84
PANEL_WIDTH = 312
LABEL_WIDTH = 134
LONGEST_BAR = 112
LINE = 20
PANEL_TITLE = 26
PANEL_GAP = 22

# The chart brings its own background, so it stays legible if the page's theme is not the system's.
STYLE = """
text { font: 12px -apple-system, "Segoe UI", Helvetica, Arial, sans-serif; fill: #59636e }
.card { fill: #ffffff; stroke: #d1d9e0 }
.title, .case, text.ours { fill: #1f2328; font-weight: 600 }
.title { font-size: 17px }
.case { font-size: 13px }
rect.ours { fill: #0969da }
rect.rival { fill: #afb8c1 }
@media (prefers-color-scheme: dark) {
  text { fill: #9198a1 }
  .card { fill: #0d1117; stroke: #3d444d }
  .title, .case, text.ours { fill: #f0f6fc }
  rect.ours { fill: #4493f8 }
  rect.rival { fill: #59636e }
}
"""

Panel = tuple[str, Sequence[Entry]]


def text(x: float, y: float, kind: str, words: str) -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" class="{kind}">{escape(words)}</text>'


def bar_label(entry: Entry) -> str:
    return f"{entry.name} on {entry.sqlite.rpartition('.')[0]}" if entry.sqlite else entry.name


def draw_panel(x: int, y: int, title: str, entries: Sequence[Entry]) -> list[str]:
    shapes = [text(x, y + 13, "case", title)]
    longest = max(entry.seconds for entry in entries)
    for index, entry in enumerate(entries):
        top = y + PANEL_TITLE + index * LINE
        kind = "rival" if entry.rival else "ours"
        width = max(1, LONGEST_BAR * ratio(entry.seconds, longest))
        shapes += [
            text(x, top + 11, kind, bar_label(entry)),
            f'<rect x="{x + LABEL_WIDTH}" y="{top}" width="{width:.1f}" height="14" rx="2" '
            f'class="{kind}"/>',
            text(x + LABEL_WIDTH + width + 6, top + 11, kind, duration(entry.seconds)),
        ]
    return shapes


def draw(cases: Sequence[Panel], facts: dict[str, str]) -> str:
    panels = [(title, shown) for title, entries in cases
              if (shown := sorted((entry for entry in entries
                                   if entry.samples and (entry.rival or entry.base)),
                                  key=lambda entry: entry.rival))]
    heading = f"Time to export {facts['Rows']} rows (shorter is better)"
    shapes = [text(MARGIN, 36, "title", heading),
              text(MARGIN, 57, "note", "fanout reads SQLite and syncs its files. DuckDB and Polars "
                   "read their own storage and do not sync. Each panel has its own scale.")]
    y = TOP
    for first in range(0, len(panels), COLUMNS):
        row = panels[first:first + COLUMNS]
        for column, (title, entries) in enumerate(row):
            shapes += draw_panel(MARGIN + column * PANEL_WIDTH, y, title, entries)
        y += PANEL_TITLE + LINE * max(len(entries) for _, entries in row) + PANEL_GAP
    shapes.append(text(MARGIN, y + 4, "note",
                       f"{facts['Machine']}. SQLite {facts['SQLite']}; {facts['Peers']}."))

    width, height = MARGIN + COLUMNS * PANEL_WIDTH, y + MARGIN
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img">',
        f"<title>{escape(heading)}</title>",
        f"<style>{STYLE}</style>",
        f'<rect x="0.5" y="0.5" width="{width - 1}" height="{height - 1}" rx="6" class="card"/>',
        *shapes,
        "</svg>\n",
    ])
