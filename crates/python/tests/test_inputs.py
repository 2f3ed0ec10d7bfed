"""What `open` takes, and what becomes of input that is wrong."""

import os
import random
import warnings
from collections.abc import Callable
from pathlib import Path

import pytest

import gpuobj
from gpuobj import _native
from support import INTEL, MATMUL, SAMPLE, command, command_rows, patched, with_one_damaged_entry


def names(input: gpuobj.Input) -> list[str]:
    return [kernel.name for kernel in input.kernels()]


def test_paths_and_bytes_give_the_same_kernels(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    expected = [row["name"] for row in command_rows("kernels", SAMPLE)]
    data = SAMPLE.read_bytes()
    odd = tmp_path / os.fsdecode(b"not \xff UTF-8")
    odd.write_bytes(data)
    monkeypatch.setenv("HOME", str(SAMPLE.parent))
    assert names(gpuobj.open(data)) == expected
    assert names(gpuobj.open(bytearray(data))) == expected
    assert names(gpuobj.open(memoryview(b"junk" + data)[4:])) == expected
    assert names(gpuobj.open(odd)) == expected
    assert names(gpuobj.open(f"~/{SAMPLE.name}")) == expected
    assert names(gpuobj.open(SAMPLE.as_uri())) == expected
    assert names(gpuobj.open(tmp_path.glob("not*"))) == expected


def test_a_file_that_is_built_again_can_be_compared_with_what_it_was(tmp_path: Path) -> None:
    file = tmp_path / "kernels"
    file.write_bytes(SAMPLE.read_bytes())
    old = gpuobj.open(file)
    file.write_bytes(patched(b"saxpy", b"daxpy"))
    assert {row.status for row in gpuobj.diff(old, file) if "axpy" in row.name} == {"added", "removed"}


def test_a_mapped_file_that_was_truncated_is_an_error(tmp_path: Path) -> None:
    file = tmp_path / "large"
    file.write_bytes(MATMUL.read_bytes())
    os.truncate(file, 256 << 20)
    mapped, read = gpuobj.open(file), gpuobj.open(file, map_large_files=False)
    os.truncate(file, 0)
    with pytest.raises(gpuobj.FileError, match="truncated or overwritten"):
        mapped.kernels()
    assert names(read) == ["matmul"]


def test_damage_in_one_entry_is_a_warning_from_the_callers_line(tmp_path: Path) -> None:
    file = tmp_path / "damaged"
    file.write_bytes(with_one_damaged_entry())
    damaged = gpuobj.open(file)
    with pytest.warns(gpuobj.DamageWarning) as caught:
        kernels = damaged.kernels(kernel="saxpy")
    assert len(kernels) == 2
    assert [f"error: {each.message}\n" for each in caught] == [command("kernels", file).stderr]
    assert caught[0].filename == __file__
    assert kernels.warnings == [caught[0].message] == kernels[:1].warnings
    assert str(caught[0].message) in repr(kernels)
    with pytest.warns(gpuobj.DamageWarning):
        assert not gpuobj.open([SAMPLE, file, SAMPLE.with_suffix(".hip")]).check("gfx942")


def test_a_check_is_true_only_if_the_input_runs() -> None:
    assert gpuobj.open(SAMPLE).check("gfx90a")
    assert not gpuobj.open(SAMPLE).check(["gfx90a", "gfx1101"])


def sample() -> gpuobj.Input:
    return gpuobj.open(SAMPLE)


MISTAKES: list[tuple[Callable[[], object], type[gpuobj.Error], str]] = [
    (lambda: gpuobj.open("missing.so"), gpuobj.FileError, "missing.so: "),
    (lambda: gpuobj.open([SAMPLE, "missing.so"]), gpuobj.FileError, "missing.so: "),
    (lambda: gpuobj.open("a\x1bb"), gpuobj.FileError, r"a\\u\{1b\}b: "),
    (lambda: gpuobj.open([]), gpuobj.ArgumentError, "at least one path"),
    (lambda: gpuobj.open(b"only some text").kernels(), gpuobj.NoCodeError, "<bytes>: "),
    (lambda: gpuobj.open(b"").objects(), gpuobj.NoCodeError, "<bytes>: "),
    (lambda: gpuobj.open(SAMPLE.read_bytes()[:60]).kernels(), gpuobj.DamagedError, "<bytes>: "),
    (lambda: gpuobj.open(INTEL).lint(), gpuobj.UnsupportedError, "only AMD code"),
    (lambda: sample().kernels(target="gfx900"), gpuobj.NoMatchError, "only for gfx1100, gfx90a, gfx942"),
    (lambda: sample().analyze(kernel="gemm"), gpuobj.NoMatchError, "gemm"),
    (lambda: sample().symbolize(0), gpuobj.AmbiguousError, "3 code objects match"),
    (lambda: sample().kernels(target=""), gpuobj.ArgumentError, "target: "),
    (lambda: sample().kernels(kernel=[]), gpuobj.ArgumentError, "kernel: "),
    (lambda: sample().kernels(sort="speed"), gpuobj.ArgumentError, "sort: .* occupancy"),
    (lambda: sample().kernels(dynamic_lds=-1), gpuobj.ArgumentError, "dynamic_lds: "),
    (lambda: sample().kernels(workgroup_size=0), gpuobj.ArgumentError, "workgroup_size: "),
    (lambda: sample().lint(allow="style"), gpuobj.ArgumentError, "allow: .*missing_wait"),
    (lambda: sample().symbolize(-4, target="gfx90a"), gpuobj.ArgumentError, "-0x4"),
    (lambda: sample().symbolize(1 << 64, target="gfx90a"), gpuobj.ArgumentError, "0x1000"),
    (lambda: sample().check("gfx9999"), gpuobj.ArgumentError, "gfx9999"),
    (lambda: sample().report(SAMPLE), gpuobj.ArgumentError, "is the input"),
    (lambda: gpuobj.diff(SAMPLE), gpuobj.ArgumentError, "a new build"),
    (lambda: gpuobj.diff(SAMPLE, targets="gfx90a"), gpuobj.ArgumentError, "targets: give two"),
    (lambda: gpuobj.diff(SAMPLE, SAMPLE, fail_on="slow"), gpuobj.ArgumentError, "fail_on: .*spills"),
    (lambda: gpuobj.decode(b"", "gfx9999"), gpuobj.ArgumentError, "gfx9999"),
    (_native.rehearse_panic, gpuobj.InternalError, "a bug in gpuobj: a rehearsal"),
]


@pytest.mark.parametrize(("question", "error", "text"), MISTAKES, ids=[text for *_, text in MISTAKES])
def test_a_failure_is_an_error_of_its_kind(question: Callable[[], object], error: type[Exception], text: str) -> None:
    with pytest.raises(gpuobj.Error, match=text) as caught:
        question()
    assert caught.type is error


def test_a_wrong_type_is_a_type_error() -> None:
    with SAMPLE.open("rb") as file, pytest.raises(TypeError, match="not BufferedReader"):
        gpuobj.open(file)  # type: ignore[arg-type]


def test_damaged_bytes_give_answers_that_can_be_shown_or_errors() -> None:
    generator = random.Random(21)
    outcomes = set()
    for _ in range(40):
        data = bytearray(SAMPLE.read_bytes())
        for _ in range(generator.choice([1, 30, 300])):
            data[generator.randrange(len(data))] = generator.randrange(256)
        input = gpuobj.open(data)
        for question in (input.kernels, input.analyze, input.lint):
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", gpuobj.AnswerWarning)
                try:
                    rows = question()
                except gpuobj.Error as error:
                    assert not isinstance(error, gpuobj.InternalError)
                    continue
            assert rows._repr_html_()
            outcomes.add(bool(rows.warnings))
    assert outcomes == {False, True}
