"""Rows in pandas, and what a notebook and a terminal show."""

import inspect
from html.parser import HTMLParser

import pandas
import pytest

import gpuobj
from support import DEEPER_MATMUL, MATMUL, ROCRAND, SAMPLE, SPILLING, command_rows, patched, without_waits


class Page(HTMLParser):
    """What a browser would find in some HTML."""

    def __init__(self, html: str | None) -> None:
        super().__init__()
        self.elements: list[tuple[str, dict[str, str | None]]] = []
        self.lines: list[list[str]] = []
        self.text = ""
        self.is_in_cell = False
        assert html
        self.feed(html)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append((tag, dict(attrs)))
        if tag == "tr":
            self.lines.append([])
        elif tag in ("td", "th"):
            self.lines[-1].append("")
            self.is_in_cell = True

    def handle_endtag(self, tag: str) -> None:
        self.is_in_cell &= tag not in ("td", "th")

    def handle_data(self, data: str) -> None:
        self.text += data + "\n"
        if self.is_in_cell:
            self.lines[-1][-1] += data

    def first_row(self) -> dict[str, str]:
        return dict(zip(self.lines[0], self.lines[1], strict=True))


def test_pandas_takes_rows_as_they_are_and_as_dictionaries() -> None:
    kernels = gpuobj.open([SAMPLE, MATMUL]).kernels()
    expected = pandas.DataFrame(command_rows("kernels", SAMPLE, MATMUL))
    pandas.testing.assert_frame_equal(pandas.DataFrame(kernels), expected)
    pandas.testing.assert_frame_equal(pandas.DataFrame([row.to_dict() for row in kernels]), expected)
    loops = gpuobj.open(MATMUL).analyze()[0].loops
    pandas.testing.assert_frame_equal(
        pandas.DataFrame(loops), pandas.DataFrame(command_rows("analyze", MATMUL)[0]["loops"])
    )


def test_a_row_cannot_be_changed_and_has_only_its_own_attributes() -> None:
    (row,) = gpuobj.open(MATMUL).analyze()
    row.to_dict()["loops"][0].clear()
    assert row.loops[0].depth == 1
    assert row.registers is None
    assert not hasattr(row, "vgpr")
    with pytest.raises(AttributeError):
        row.vgprs = 0


def test_kernels_show_as_a_table_that_says_what_it_leaves_out() -> None:
    kernels = gpuobj.open(ROCRAND).kernels()
    page = Page(kernels._repr_html_())
    expected = command_rows("kernels", ROCRAND)
    for name in ("target", "vgprs", "sgprs", "occupancy"):
        assert page.first_row()[name] == str(expected[0][name])
    assert len(page.lines) == 41
    assert len({line[page.lines[0].index("kernel")] for line in page.lines[1:]}) == len(
        {row["name"] for row in expected[:40]}
    )
    assert f"the first 40 of {len(expected)} rows" in page.text
    assert f"the first 40 of {len(expected)} rows" in repr(kernels)
    assert str(kernels).count("\ngfx") == len(expected)


def test_an_occupancy_that_is_only_a_bound_is_marked() -> None:
    kernels = gpuobj.open(MATMUL.read_bytes()).kernels()
    assert Page(kernels._repr_html_()).first_row()["occupancy"] == f"≤{kernels[0].occupancy}"
    assert "dynamic_lds gives it" in repr(kernels)


def test_an_analysis_shows_a_chart_with_its_peak_loops_and_spills() -> None:
    (row,) = gpuobj.open(SPILLING).analyze()
    code = command_rows("disasm", SPILLING, "--live")
    peak = max(each["live_vgprs"] + each["live_agprs"] for each in code)
    page = Page(row._repr_html_())
    assert "svg" in dict(page.elements)
    assert {f"{peak} live at most", "spills", row.loops[0].label} <= set(page.text.splitlines())

    def column(position: int) -> int:
        return position * len(row._chart.heights) // len(code)

    assert max(row._chart.heights) == peak
    spills = {column(position) for position, each in enumerate(code) if each["text"].startswith("scratch_")}
    assert row._chart.spills == sorted(spills)
    assert row._chart.loops[0][0] == column([each["address"] for each in code].index(row.loops[0].address))


def test_a_diff_shows_old_and_new_and_the_instructions() -> None:
    (expected,) = command_rows("diff", MATMUL, DEEPER_MATMUL, "-k", "matmul")
    page = Page(gpuobj.diff(MATMUL, DEEPER_MATMUL, kernel="matmul")._repr_html_())
    assert page.first_row()["lds_bytes"] == f"{expected['old']['lds_bytes']}→{expected['new']['lds_bytes']}"
    assert "\n".join(expected["diff"][:20]) in page.text.replace("\n\n\n", "\n")
    assert repr(gpuobj.diff(SAMPLE, SAMPLE)) == "12 same"


def test_odd_names_stay_text() -> None:
    odd = gpuobj.open(without_waits().replace(b"saxpy", b'<q>"\x1b'))
    for rows in (odd.kernels(), odd.analyze(kernel="<q>"), odd.lint(), gpuobj.diff(SAMPLE, odd)):
        page = Page(rows._repr_html_())
        assert "q" not in dict(page.elements)
        assert '<q>"\\u{1b}' in page.text
        assert '<q>"\\u{1b}' in repr(rows)


def test_a_report_shows_in_a_frame_and_a_graph_as_a_picture() -> None:
    odd = gpuobj.open(patched(b"saxpy", b'"></i'))
    report = odd.report(source=False)
    ((tag, attributes),) = Page(report._repr_html_()).elements
    assert (tag, attributes["srcdoc"]) == ("iframe", report)
    assert odd.graph(target="gfx90a", kernel="transpose")._repr_svg_().startswith("<svg")


def test_everything_public_has_a_docstring() -> None:
    public = [getattr(gpuobj, name) for name in gpuobj.__all__]
    public += [each for each in vars(gpuobj.rows).values() if inspect.isclass(each) and "gpuobj" in each.__module__]
    public += [each for name, each in vars(gpuobj.Input).items() if not name.startswith("_")]
    assert [each for each in public if not each.__doc__] == []
