"""A table, as text for a terminal or as HTML for a notebook. Whatever is in a cell stays text."""

import html
from dataclasses import dataclass, field

from . import _native

# These can be read on a light page and on a dark one.
BAD = "#e5484d"
GOOD = "#2a9d6a"
WARNING = "#c77c02"
ACCENT = "#3e8ae6"
MUTED = "#8b8d98"


def escape(text: object) -> str:
    """Text for HTML or SVG."""
    return html.escape(_native.escape(str(text)))


def block(*parts: str) -> str:
    """The classes keep Jupyter from reading a `$` in a name as the start of a formula."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def paragraph(text: str, colour: str = "inherit") -> str:
    return f'<div style="margin:4px 0;color:{colour};overflow-wrap:anywhere">{escape(text)}</div>'


@dataclass
class Cell:
    """`bars` go under the text, each a length from 0 to 1 with its colour. `tip` shows under the pointer."""

    value: object = None
    colour: str = "inherit"
    bars: tuple[tuple[float, str], ...] = ()
    tip: str | None = None

    def text(self) -> str:
        if isinstance(self.value, list):
            return ", ".join(map(str, self.value))
        return "" if self.value is None else str(self.value)


@dataclass
class Column:
    title: str
    cells: list[Cell]
    is_number: bool = True

    def html(self) -> list[str]:
        layout = "text-align:right;white-space:nowrap" if self.is_number else "text-align:left"
        cells = [f'<th style="{layout}">{escape(self.title)}</th>']
        for cell in self.cells:
            tip = f' title="{escape(cell.tip)}"' if cell.tip else ""
            bars = "".join(_bar(length, colour) for length, colour in cell.bars)
            cells.append(f'<td style="{layout};color:{cell.colour}"{tip}>{escape(cell.text())}{bars}</td>')
        return cells


def _bar(length: float, colour: str) -> str:
    fill = f"linear-gradient(to right,{colour} {length:.0%},#8882 {length:.0%})"
    return f'<div style="height:4px;min-width:48px;margin-top:2px;background:{fill}"></div>'


@dataclass
class Table:
    """A column whose cells are all empty is left out. `notes` and `warnings` go under the table."""

    columns: list[Column]
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def _shown(self) -> list[Column]:
        return [column for column in self.columns if any(cell.text() for cell in column.cells)]

    def text(self) -> str:
        columns = []
        for column in self._shown():
            texts = [_native.escape(text) for text in (column.title, *map(Cell.text, column.cells))]
            width = max(map(len, texts))
            columns.append([text.rjust(width) if column.is_number else text.ljust(width) for text in texts])
        lines = ["  ".join(cells).rstrip() for cells in zip(*columns, strict=True)]
        footer = [*self.notes, *(f"warning: {warning}" for warning in self.warnings)]
        return "\n".join([*lines, *map(_native.escape, footer)])

    def html(self) -> str:
        lines = [f"<tr>{''.join(cells)}</tr>" for cells in zip(*map(Column.html, self._shown()), strict=True)]
        table = f"<table><thead>{lines[0]}</thead><tbody>{''.join(lines[1:])}</tbody></table>" if lines else ""
        notes = "".join(paragraph(note, MUTED) for note in self.notes)
        return table + notes + "".join(paragraph(f"warning: {warning}", WARNING) for warning in self.warnings)
