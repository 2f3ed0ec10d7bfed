"""Kernels that Triton itself compiles, the example, and the manual's code."""

import contextlib
import io
import re
import runpy
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

import gpuobj
from support import MATMUL, ROOT, command_rows


@pytest.fixture(scope="module")
def example(tmp_path_factory: pytest.TempPathFactory) -> Any:
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        patch.setattr("sys.argv", ["autotune.py", "gfx942"])
        yield SimpleNamespace(**runpy.run_path(str(ROOT / "examples/autotune.py")))


def test_a_compiled_kernel_has_the_launch_that_its_files_in_the_cache_give(example: Any) -> None:
    compiled = example.compile_for("gfx942", example.CONFIGS[1])
    (row,) = gpuobj.open(compiled).analyze()
    (expected,) = command_rows("analyze", compiled.metadata_group["matmul.hsaco"])
    assert row.to_dict() == expected | {"file": "<triton matmul>"}
    assert (row.dynamic_lds_bytes, row.workgroup_size, row.num_stages) == (compiled.metadata.shared, 256, 2)
    assert gpuobj.open(compiled).kernels(dynamic_lds=1024)[0].dynamic_lds_bytes == 1024


def test_metadata_for_another_kernel_is_not_used() -> None:
    metadata = {"name": "other", "shared": 32768, "num_warps": 4}
    with pytest.warns(gpuobj.AnswerWarning, match="is for other"):
        (row,) = gpuobj.open(SimpleNamespace(asm={"hsaco": MATMUL.read_bytes()}, metadata=metadata)).kernels()
    assert row.unknown_dynamic_lds
    with pytest.raises(gpuobj.NoCodeError, match="only ttir"):
        gpuobj.open(SimpleNamespace(asm={"ttir": ""}, metadata=metadata))


def blocks(language: str) -> list[str]:
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/python.md").read_text("utf-8"), re.DOTALL)


def test_the_example_prints_the_manuals_ranking(example: Any, capsys: pytest.CaptureFixture[str]) -> None:
    example.main()
    printed = capsys.readouterr().out
    assert printed in blocks("text")
    best, *_, spilling, too_large = (line.split() for line in printed.splitlines()[1:])
    assert best[6] == "0"
    assert int(spilling[6]) > 0
    assert too_large[-2:] == ["cannot", "launch"]


def test_the_manuals_code_runs_and_prints_what_it_shows(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    (tmp_path / "samples").symlink_to(ROOT / "samples")
    monkeypatch.chdir(tmp_path)
    names: dict[str, object] = {}
    assert len(blocks("python")) >= 3
    for code in blocks("python"):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            exec(code, names)  # noqa: S102
        assert printed.getvalue() in ["", *blocks("text")]
