"""What each class of rows shows in a table, and what a notebook shows beside it."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from . import _chart, _native
from ._row import Row, Rows
from ._table import ACCENT, BAD, GOOD, MUTED, WARNING, Cell, Column, Table, block, escape, paragraph
from .rows import Analysis, Change, CodeObject, Finding, Frame, Instruction, Kernel, Location, Loop, Measures, Verdict

MOST_ROWS = 40
ESTIMATE = "Where the code branches on flags, the live counts may differ from the compiler's."
MOST_WARNINGS = 8
MOST_DETAILED_ROWS = 3
MOST_DIFF_LINES = 400
COMMONEST_OPCODES = 4
WIDEST_NAME = 80
WIDEST_PATH = 44

SPILLS = ("vgpr_spills", "sgpr_spills", "spill_bytes")
REGISTERS = ("vgprs", "grf_count", "registers")


def _fields(rows: Sequence[Row], *names: str) -> list[Column]:
    """Columns of the JSON's own values."""
    columns = []
    for name in names:
        values = [row.get(name) for row in rows]
        is_number = any(type(value) is int for value in values)
        columns.append(Column(name, [Cell(value) for value in values], is_number))
    return columns


def _varies(rows: Sequence[Row], name: str) -> bool:
    return any(row.get(name) != rows[0].get(name) for row in rows)


def _varying(rows: Sequence[Row], *names: str) -> list[Column]:
    return _fields(rows, *(name for name in names if _varies(rows, name)))


def _fitted(fit: Callable[[list[str], int], list[str]], texts: list[str], width: int) -> list[str]:
    distinct = list(dict.fromkeys(filter(None, texts)))
    labels = dict(zip(distinct, fit(distinct, width), strict=True))
    return [labels.get(text, "") for text in texts]


def _names(rows: Sequence[Row], field: str = "name") -> Column:
    """Kernels' names, shortened as the command does it, so that they can still be told apart."""
    names = _fitted(_native.fit_kernels, [row[field] or "" for row in rows], WIDEST_NAME)
    return _words("kernel", [Cell(name, tip=row.get("demangled")) for row, name in zip(rows, names, strict=True)])


def _files(rows: Sequence[Row]) -> list[Column]:
    """Where the rows are from, unless that is one place."""
    columns = _varying(rows, "file", "member")
    for column in columns:
        paths = _fitted(_native.fit_paths, [cell.text() for cell in column.cells], WIDEST_PATH)
        column.cells = [Cell(path, tip=cell.text()) for cell, path in zip(column.cells, paths, strict=True)]
    return columns


def _nonzero(rows: Sequence[Row], *names: str, colour: str = "inherit") -> list[Column]:
    columns = _fields(rows, *(name for name in names if any(row.get(name) for row in rows)))
    for cell in (cell for column in columns for cell in column.cells if cell.value):
        cell.colour = colour
    return columns


def _with_bars(rows: Sequence[Row], *names: str) -> list[Column]:
    columns = _fields(rows, *names)
    for column in columns:
        most = max((row.get(column.title) or 0 for row in rows), default=0)
        for cell in column.cells:
            if isinstance(cell.value, int) and most and len(rows) > 1:
                cell.bars = ((cell.value / most, ACCENT),)
    return columns


def _words(title: str, values: Sequence[object]) -> Column:
    return Column(title, [value if isinstance(value, Cell) else Cell(value) for value in values], is_number=False)


def _place(frames: Sequence[Frame] | None) -> str | None:
    return next((f"{frame.file}:{frame.line}" for frame in frames or () if frame.line), None)


def _occupancy(rows: Sequence[Kernel]) -> Column:
    (column,) = _with_bars(rows, "occupancy")
    for row, cell in zip(rows, column.cells, strict=True):
        if row.launchable is False:
            cell.value, cell.colour = "cannot launch", BAD
        elif row.unknown_dynamic_lds and row.occupancy is not None:
            cell.value, cell.colour = f"≤{row.occupancy}", WARNING
    return column


def _scratch(rows: Sequence[Kernel]) -> Column:
    cells = [
        Cell(f"{row.scratch_bytes or 0}+" if row.uses_dynamic_stack else row.scratch_bytes or None) for row in rows
    ]
    return Column("scratch_bytes", cells)


def _kernels(rows: Sequence[Kernel]) -> list[Column]:
    return [
        *_fields(rows, "target", "num_warps", "num_stages", "simd_width"),
        _occupancy(rows),
        *_fields(rows, "limited_by"),
        *_with_bars(rows, *REGISTERS),
        *_nonzero(rows, "agprs", "sgprs"),
        *_nonzero(rows, *SPILLS, colour=BAD),
        *_nonzero(rows, "lds_bytes", "dynamic_lds_bytes", "slm_bytes", "shared_bytes", "stack_bytes", "local_bytes"),
        _scratch(rows),
        *_fields(rows, "stub"),
        _names(rows),
        *_files(rows),
    ]


def _analyses(rows: Sequence[Analysis]) -> list[Column]:
    return [
        _words("concern", [Cell(row.concern.message, WARNING) if row.concern else None for row in rows]),
        *_fields(rows, "target"),
        _occupancy(rows),
        *_with_bars(rows, "vgprs", "peak_vectors"),
        *_fields(rows, "instructions"),
        Column("loops", [Cell(len(row["loops"])) for row in rows]),
        *_nonzero(rows, "spill_stores", "spill_loads", colour=BAD),
        _names(rows),
        *_files(rows),
    ]


def _loops(rows: Sequence[Loop]) -> list[Column]:
    sources = [row.source for row in rows]
    opcodes = [Counter(row.mnemonics).most_common(COMMONEST_OPCODES) for row in rows]
    return [
        *_fields(rows, "label", "depth", "instructions", "peak_vectors"),
        *_nonzero(rows, "spill_stores", "spill_loads", "sgpr_spill_stores", "sgpr_spill_loads", colour=BAD),
        _words("commonest mnemonics", [[f"{count} {name}" for name, count in each] for each in opcodes]),
        _words("source", [lines and f"{lines.file}:{lines.first_line}-{lines.last_line}" for lines in sources]),
    ]


def _measure(row: Change, name: str) -> Cell:
    """A measure shows where it differs, as two bars, and all of an added kernel's show."""
    before, after = row.old or row.former, row.new
    old, new = before.get(name) if before else None, after.get(name) if after else None
    if new is None or new == old:
        return Cell()
    if old is None:
        return Cell(new if new or name == "occupancy" else None, BAD if name in SPILLS else "inherit")
    colour = BAD if (new > old) != (name == "occupancy") else GOOD
    most = max(old, new, 1)
    return Cell(f"{old}→{new}", colour, ((old / most, MUTED), (new / most, colour)))


def _changes(rows: Sequence[Change]) -> list[Column]:
    return [
        *_fields(rows, "status"),
        _words("failed", [Cell(row.failed, BAD) for row in rows]),
        *_fields(rows, "old_target", "target"),
        *(Column(name, [_measure(row, name) for row in rows]) for name in Measures.__annotations__),
        _words("cause", ["renamed?" if row.former else row.cause for row in rows]),
        _names(rows),
        *_files(rows),
    ]


def _instructions(rows: Sequence[Instruction]) -> list[Column]:
    return [
        *_varying(rows, "target"),
        *([_names(rows, "function")] if _varies(rows, "function") else []),
        *_fields(rows, "address", "label", "text"),
        *_with_bars(rows, "live_vgprs"),
        *_nonzero(rows, "live_agprs", "live_sgprs"),
        _words("source", [_place(row.frames) for row in rows]),
    ]


def _findings(rows: Sequence[Finding]) -> list[Column]:
    return [
        _words("severity", [Cell(row.severity, BAD if row.severity == "error" else WARNING) for row in rows]),
        *_fields(rows, "rule", "target", "address", "message"),
        _words("source", [_place(row.frames) for row in rows]),
        _names(rows, "kernel"),
        *_files(rows),
    ]


def _locations(rows: Sequence[Location]) -> list[Column]:
    def name(row: Location) -> object:
        return f"{row.data.name}+{row.data.offset}" if row.data else [frame.function or "??" for frame in row.frames]

    places = _words("source", [_place(row.frames) for row in rows])
    return [*_fields(rows, "address"), places, _words("in", [name(row) for row in rows])]


def _verdicts(rows: Sequence[Verdict]) -> list[Column]:
    runs = [Cell("yes", GOOD) if row.runs else Cell("no", BAD if row.decides else MUTED) for row in rows]
    return [
        *_fields(rows, "file", "member", "gpu"),
        _words("runs", runs),
        *_varying(rows, "decides"),
        *_fields(rows, "reason", "notes"),
    ]


def _objects(rows: Sequence[CodeObject]) -> list[Column]:
    return _fields(rows, "target", "format", "code_object_version", "size", "bundle", "file", "member")


COLUMNS: dict[type[Row], Callable[[Any], list[Column]]] = {
    Analysis: _analyses,
    Change: _changes,
    CodeObject: _objects,
    Finding: _findings,
    Instruction: _instructions,
    Kernel: _kernels,
    Location: _locations,
    Loop: _loops,
    Verdict: _verdicts,
}


def _notes(shown: Sequence[Row]) -> list[str]:
    """What the cells alone would overstate."""
    notes = {
        "unknown_dynamic_lds": "≤ marks LDS of unknown size, taken at launch. The keyword dynamic_lds gives it.",
        "uses_dynamic_stack": "A dynamic stack can grow past scratch_bytes.",
        "unknown": "An analysis is incomplete. The row's `unknown` says how.",
        "estimate": ESTIMATE,
        "live_is_estimate": ESTIMATE,
    }
    return [note for name, note in notes.items() if any(row.get(name) for row in shown)]


def table(rows: Rows[Any], most_rows: int | None = MOST_ROWS) -> Table:
    listed: list[Any] = list(rows)
    notes = [] if listed else ["no rows"]
    if listed and all(isinstance(row, Change) for row in listed):
        notes.append(", ".join(f"{count} {name}" for name, count in Counter(row.status for row in listed).items()))
        listed = [row for row in listed if row.status != "same"]
    shown = listed[:most_rows]
    if len(listed) > len(shown):
        notes.append(f"These are the first {len(shown)} of {len(listed):,} rows. A slice shows others, and print all.")
    warnings = [str(warning) for warning in rows.warnings[:MOST_WARNINGS]]
    if len(rows.warnings) > len(warnings):
        warnings.append(f"{len(rows.warnings) - len(warnings):,} more are in `warnings`.")
    if not all(isinstance(row, Row) and type(row) is type(shown[0]) for row in shown):
        return Table([_words("item", [repr(row) for row in shown])], notes, warnings)
    view = COLUMNS.get(type(shown[0])) if shown else None
    columns = view(shown) if view else _fields(shown, *(shown[0] if shown else ()))
    return Table(columns, notes + _notes(shown), warnings)


def _heading(row: Analysis | Change) -> str:
    (name,) = _native.fit_kernels([row.name], WIDEST_NAME)
    return f'<div style="margin:12px 0 4px"><b>{escape(name)}</b> {escape(row.target)}</div>'


def _analysis(row: Analysis) -> str:
    place = _place(row.peak_frames)
    peak = f"The peak of {row.peak_vgprs} VGPRs is at {row.peak_address}" + (f", from {place}." if place else ".")
    if row.peak_agprs:
        peak += " The chart counts VGPRs and AGPRs together."
    if row.estimate:
        peak += f" {ESTIMATE}"
    caveats = [*row.unknown, *(["The code that it calls is left out."] if row.calls else [])]
    parts = [_heading(row), paragraph(row.advice or ""), _chart.draw(row), paragraph(peak)]
    parts += [paragraph(caveat, WARNING) for caveat in caveats]
    return "".join(parts) + (table(Rows(row.loops)).html() if row.loops else "")


def _diff_lines(row: Change) -> list[str]:
    lines = list(row.diff or ())
    for section in row.summary or ():
        old, new = (side.mnemonics if side else {} for side in (section.old, section.new))
        side = section.new or section.old
        lines.append(f"@@ {section.scope.replace('_', ' ')} {side.label or '' if side else ''}")
        counts = [(name, old.get(name, 0), new.get(name, 0)) for name in {**old, **new}]
        counts.sort(key=lambda count: -abs(count[2] - count[1]))
        lines += [f"{'+' if now > was else '-'} {name} {was}→{now}" for name, was, now in counts if now != was]
    return lines


def _change(row: Change) -> str:
    lines = _diff_lines(row)
    colours = {"+": GOOD, "-": BAD, "@": MUTED}
    shown = [f'<span style="color:{colours.get(line[:1], "inherit")}">{escape(line)}</span>' for line in lines]
    if len(shown) > MOST_DIFF_LINES:
        shown[MOST_DIFF_LINES:] = [f"… and {len(shown) - MOST_DIFF_LINES:,} more lines, which the row has"]
    text = "\n".join(shown)
    return f'{_heading(row)}<pre style="max-height:30em;overflow:auto">{text}</pre>' if lines else ""


def _details(row: object) -> str:
    if isinstance(row, Analysis):
        return _analysis(row)
    return _change(row) if isinstance(row, Change) else ""


def of_rows(rows: Rows[Any]) -> str:
    """The table, and then the pictures of the first rows."""
    details = [detail for detail in map(_details, list(rows)[:MOST_DETAILED_ROWS]) if detail]
    if details and len(rows) > MOST_DETAILED_ROWS:
        details.append(paragraph("A row by itself, such as rows[3], shows its own details.", MUTED))
    return block(table(rows).html(), *details)


def of_row(row: Row) -> str | None:
    if type(row) not in COLUMNS:
        return None
    advice = paragraph(row.advice) if type(row) is Kernel and row.advice else ""
    return block(table(Rows([row])).html(), advice, _details(row))
