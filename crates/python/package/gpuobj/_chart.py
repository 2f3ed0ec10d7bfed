"""A picture of the live vector registers along a kernel's code, with its loops and spills."""

from ._table import ACCENT, BAD, GOOD, MUTED, escape
from .rows import Analysis

LEFT, TOP, WIDTH, HEIGHT = 56, 10, 640, 130
RIGHT_MARGIN = 150
LINE = 16
DEEPEST_LOOP = 4
CHARACTER_WIDTH = 7


def _text(x: float, y: float, text: object, colour: str = "currentColor", anchor: str = "start") -> str:
    return f'<text x="{x:.0f}" y="{y + 4:.0f}" fill="{colour}" text-anchor="{anchor}">{escape(text)}</text>'


def _level(y: float, colour: str) -> str:
    return f'<path d="M{LEFT} {y:.1f}h{WIDTH}" stroke="{colour}" stroke-dasharray="4 3"/>'


def draw(row: Analysis) -> str:
    chart = row._chart
    step = WIDTH / max(len(chart.heights), 1)
    most = max(row.vgprs or 0, row.peak_vectors, 1)
    base = TOP + HEIGHT

    def y_of(registers: int) -> float:
        return base - HEIGHT * registers / most

    outline = "".join(f"V{y_of(height):.1f}h{step:.2f}" for height in chart.heights)
    parts = [f'<path d="M{LEFT} {base}{outline}V{base}z" fill="{ACCENT}" fill-opacity=".35" stroke="{ACCENT}"/>']
    parts += [_text(LEFT - 6, y_of(count), count, MUTED, "end") for count in (0, most)]

    levels = [(row.peak_vectors, f"{row.peak_vectors} live at most", ACCENT)]
    if row.vgprs is not None:
        levels.append((row.vgprs, f"{row.vgprs} allocated", MUTED))
    if (next_wave := row.next_wave) and next_wave.is_enough:
        levels.append((next_wave.vgprs, f"{next_wave.vgprs} for {next_wave.waves} waves", GOOD))
    label_y = float(-LINE)
    for count, label, colour in sorted(levels, reverse=True):
        label_y = max(y_of(count), label_y + LINE)
        parts += [_level(y_of(count), colour), _text(LEFT + WIDTH + 8, label_y, label, colour)]

    y = base + LINE
    if chart.spills:
        marks = "".join(f"M{LEFT + (column + 0.5) * step:.1f} {y - 5}v10" for column in chart.spills)
        parts += [_text(LEFT - 6, y, "spills", MUTED, "end"), f'<path d="{marks}" stroke="{BAD}" stroke-width="2"/>']
        y += LINE
    depths = min(max((loop.depth for loop in row.loops), default=0), DEEPEST_LOOP)
    if depths:
        parts.append(_text(LEFT - 6, y, "loops", MUTED, "end"))
    for loop, (first, last) in zip(row.loops, chart.loops, strict=True):
        if loop.depth <= DEEPEST_LOOP:
            x, width, middle = LEFT + first * step, (last + 1 - first) * step, y + (loop.depth - 1) * LINE
            box = f'x="{x:.1f}" y="{middle - 7}" width="{width:.1f}" height="14" rx="3"'
            parts.append(f'<rect {box} fill="{MUTED}" fill-opacity=".35"><title>{escape(loop.label)}</title></rect>')
            if width > CHARACTER_WIDTH * (len(loop.label) + 1):
                parts.append(_text(x + 4, middle, loop.label))

    size = f"{LEFT + WIDTH + RIGHT_MARGIN} {y + depths * LINE}"
    style = f"width:100%;max-width:{LEFT + WIDTH + RIGHT_MARGIN}px;font:12px sans-serif;display:block"
    label = f"Live vector registers along {row.instructions} instructions"
    return f'<svg viewBox="0 0 {size}" style="{style}" role="img" aria-label="{label}">{"".join(parts)}</svg>'
