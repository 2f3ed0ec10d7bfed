"""Every method gives the command's answer, in rows whose classes declare exactly its fields."""

import json
import types
import typing
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import pytest

import gpuobj
from gpuobj import Row, Rows, diff, open
from support import (
    CUDA,
    DEEPER_MATMUL,
    INTEL,
    MATMUL,
    PACKAGE,
    ROCRAND,
    ROOT,
    SAMPLE,
    SPILLING,
    TRITON,
    command,
    patched,
    without_waits,
)

# The command's arguments, and the same question in Python. Relative paths are made by the fixture `files`.
QUESTIONS: list[tuple[list[object], Callable[[], Rows[Any]]]] = [
    (["list", PACKAGE], lambda: open(PACKAGE).objects()),
    (["list", SAMPLE, INTEL], lambda: open([SAMPLE, str(INTEL)]).objects()),
    (["list", ROCRAND, "-t", "gfx90a"], lambda: open(ROCRAND).objects(target="gfx90a")),
    (["kernels", ROCRAND], lambda: open(ROCRAND).kernels()),
    (["kernels", TRITON, "--sort", "occupancy"], lambda: open(TRITON).kernels(sort="occupancy")),
    (["kernels", TRITON, "--spills"], lambda: open(TRITON).kernels(spills=True)),
    (["kernels", TRITON, "--uses", "v_wmma*"], lambda: open(TRITON).kernels(uses="v_wmma*")),
    (["kernels", TRITON, "--lacks", "v_wmma*"], lambda: open(TRITON).kernels(lacks=["v_wmma*"])),
    (["kernels", INTEL, MATMUL, SAMPLE], lambda: open([INTEL, MATMUL, SAMPLE]).kernels()),
    (["kernels", CUDA, "-t", "sm_80"], lambda: open(CUDA).kernels(target="sm_80")),
    (
        ["kernels", SAMPLE, "-t", "mi300x", "-t", "gfx1100", "-k", "reduce", "--dynamic-lds", "20480"],
        lambda: open(SAMPLE).kernels(target=["mi300x", "gfx1100"], kernel="reduce", dynamic_lds="20K"),
    ),
    (["kernels", SAMPLE, "--workgroup-size", "128"], lambda: open(SAMPLE).kernels(workgroup_size=(16, 8))),
    (["disasm", SAMPLE, "-t", "gfx1100"], lambda: open(SAMPLE).disasm(target="gfx1100")),
    (
        ["disasm", SAMPLE, "-k", "saxpy", "--live", "--source"],
        lambda: open(SAMPLE).disasm(kernel="saxpy", live=True, source=True),
    ),
    (["analyze", SAMPLE, "-t", "gfx90a"], lambda: open(SAMPLE).analyze(target="gfx90a")),
    (["analyze", TRITON], lambda: open(TRITON).analyze()),
    (["analyze", SPILLING, "--dynamic-lds", "0"], lambda: open(SPILLING).analyze(dynamic_lds=0)),
    (["lint", "unwaited"], lambda: open("unwaited").lint()),
    (
        ["lint", "unwaited", "-t", "gfx942", "--allow", "missing_wait", "--dynamic-lds", "60000"],
        lambda: open("unwaited").lint(target="gfx942", allow="missing_wait", dynamic_lds=60000),
    ),
    (
        ["symbolize", SAMPLE, "-t", "gfx90a", "-k", "saxpy", "14", "0x20", "ffff"],
        lambda: open(SAMPLE).symbolize([0x14, "20", "0xffff"], target="gfx90a", kernel="saxpy"),
    ),
    (
        ["symbolize", ROCRAND, "-t", "gfx1030", "--load-bias", "1000", "--no-demangle", "79f00"],
        lambda: open(ROCRAND).symbolize(0x79F00, target="gfx1030", load_bias=0x1000, demangle=False),
    ),
    (["symbolize", ROCRAND, "-t", "gfx1030", "20000"], lambda: open(ROCRAND).symbolize("20000", target="gfx1030")),
    (["symbolize", INTEL, "--variables", "400"], lambda: open(INTEL).symbolize(0x400, variables=True)),
    (["check", SAMPLE, "-g", "gfx1101", "-g", "gfx90a"], lambda: open(SAMPLE).check(["gfx1101", "gfx90a"])),
    (["check", PACKAGE, "-g", "RX 7900 XTX"], lambda: open(PACKAGE).check(target="RX 7900 XTX")),
    (
        ["diff", MATMUL, DEEPER_MATMUL, "--fail-on", "lds,spills", "-k", "matmul"],
        lambda: diff(MATMUL, open(DEEPER_MATMUL), fail_on=["lds", "spills"], kernel="matmul"),
    ),
    (
        ["diff", MATMUL.parent, DEEPER_MATMUL.parent, "--summary"],
        lambda: diff(MATMUL.parent, DEEPER_MATMUL.parent, summary=True),
    ),
    (["diff", SAMPLE, "--targets", "gfx90a,gfx942"], lambda: diff(SAMPLE, targets=("gfx90a", "gfx942"))),
    (["diff", SAMPLE, "renamed", "-t", "gfx90a"], lambda: diff(SAMPLE, "renamed", target="gfx90a")),
    (["diff", CUDA, "--targets", "sm_80,sm_86"], lambda: diff(CUDA, targets="sm_80,sm_86")),
    (
        ["decode", "-t", "gfx90a", "--address", "100", "f2 04 02 02 03 00 82 bf ff ff ff ff"],
        lambda: gpuobj.decode(bytes.fromhex("f2040202 030082bf ffffffff"), "gfx90a", address=0x100),
    ),
    (
        ["decode", "-t", "gfx1030", "--wave64", "7C020300"],
        lambda: gpuobj.decode("7C020300", "gfx1030", wave64=True),
    ),
]


@pytest.fixture(autouse=True)
def files(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("unwaited").write_bytes(without_waits())
    Path("renamed").write_bytes(patched(b"transposePKfPf", b"transposePKdPd"))


def ask(question: Callable[[], Rows[Any]]) -> tuple[Rows[Any], list[str]]:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        return question(), [f"warning: {warning.message}" for warning in caught]


@pytest.mark.parametrize(("arguments", "question"), QUESTIONS, ids=[str(arguments[0]) for arguments, _ in QUESTIONS])
def test_a_method_gives_the_commands_rows_and_warnings(
    arguments: list[object], question: Callable[[], Rows[Any]]
) -> None:
    rows, warned = ask(question)
    printed = command(*arguments, "--json")
    assert len(rows) > 0
    # Comparing text also tells True from 1, and sees the order of the fields.
    assert [json.dumps(row.to_dict()) for row in rows] == list(map(json.dumps, json.loads(printed.stdout)))
    assert warned == [line for line in printed.stderr.splitlines() if "--fail-on" not in line]
    assert repr(rows)
    assert rows._repr_html_()


def test_text_is_the_commands() -> None:
    sample = open(SAMPLE)
    assert sample.listing(kernel="reduce", live=True) == command("disasm", SAMPLE, "-k", "reduce", "--live").stdout
    assert sample.listing(style="objdump") == command("disasm", SAMPLE, "--style", "objdump").stdout
    assert sample.listing(source_map={".": ROOT}) == command("disasm", SAMPLE, f"--source-map=.={ROOT}").stdout
    assert open(INTEL).listing() == command("disasm", INTEL).stdout
    picture = sample.graph(target="gfx90a", kernel="transpose", instructions=True)
    assert picture == command("cfg", SAMPLE, "-t", "gfx90a", "-k", "transpose", "-i", "--svg").stdout
    label = sample.analyze(target="gfx90a", kernel="transpose")[0].loops[0].label
    picture = sample.graph(target="gfx90a", kernel="transpose", loop=label)
    assert picture == command("cfg", SAMPLE, "-t", "gfx90a", "-k", "transpose", "--loop", label, "--svg").stdout


def test_a_report_is_the_commands() -> None:
    flags = ["-t", "gfx90a", "-k", "reduce", "--against", "renamed", f"--source-map=.={ROOT}"]
    command("report", SAMPLE, *flags, "-o", "expected.html")
    report = open(SAMPLE).report(
        "report.html", target="gfx90a", kernel="reduce", against="renamed", source_map={".": ROOT}
    )
    assert report == Path("report.html").read_text("utf-8") == Path("expected.html").read_text("utf-8")
    command("report", SAMPLE, "--pages", "1", "--no-source", "-o", "expected.html")
    assert open(SAMPLE).report(pages=1, source=False) == Path("expected.html").read_text("utf-8")


def test_the_version_is_the_commands() -> None:
    assert command("--version").stdout.split() == ["gpuobj", gpuobj.__version__]


def declared(row_class: type[Row]) -> dict[str, Any]:
    return {name: hint for name, hint in typing.get_type_hints(row_class).items() if not name.startswith("_")}


def fields_in(value: Any, hint: Any) -> Iterator[object]:
    """Checks a value against its annotation, and gives the property of each field that it or a part of it has."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is types.UnionType:
        yield from () if value is None else fields_in(value, arguments[0])
        return
    assert isinstance(value, origin) if origin else type(value) is hint, f"{value!r} is no {hint}"
    if origin:
        for item in value.values() if origin is dict else value:
            yield from fields_in(item, arguments[-1])
    elif isinstance(value, Row):
        hints = declared(hint)
        assert set(value) <= set(hints), f"{hint.__name__} lacks annotations"
        for name, inner in hints.items():
            yield from fields_in(getattr(value, name), inner)
        yield from (getattr(hint, name) for name in value)


def test_the_annotations_are_exactly_the_fields_that_rows_have() -> None:
    seen: set[object] = set()
    for _, question in QUESTIONS:
        for row in ask(question)[0][:60]:
            seen.update(fields_in(row, type(row)))
    classes = [each for name, each in Row._classes.items() if not name.startswith("_")]
    unseen = [f"{cls.__name__}.{name}" for cls in classes for name in declared(cls) if getattr(cls, name) not in seen]
    assert unseen == []
