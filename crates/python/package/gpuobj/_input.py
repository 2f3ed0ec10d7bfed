"""Opening an input, and the questions about one."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from typing import Any, Protocol, TypeAlias, runtime_checkable

from . import _arguments as arguments
from . import _native
from ._arguments import Address, Amount, Names, Path, Size, SourceMap, heard, names
from ._documents import Listing, Picture, Report
from ._row import R, Rows
from .errors import AnswerWarning, ArgumentError, NoCodeError
from .rows import Analysis, CodeObject, Finding, Instruction, Kernel, Location, Verdict, Verdicts, _Chart


@runtime_checkable
class TritonKernel(Protocol):
    """What `triton.compile` returns, as do a launch and `warmup`."""

    @property
    def asm(self) -> Mapping[str, Any]: ...
    @property
    def metadata(self) -> Any: ...


Source: TypeAlias = "Path | Iterable[Path] | bytes | bytearray | memoryview | TritonKernel | Input"


def open(source: Source, *, map_large_files: bool = True) -> Input:
    """Opens something that holds GPU code.

    `source` is a path or several, bytes, or a compiled Triton kernel, whose launch settings are then used. A path may
    name a code object, a library, a program, a package such as a wheel, or a folder, or be a runtime's `file://` URI.

    A file is read at once, so the answers stay the same if it is built again. But one of 256 MiB or more is mapped,
    and the system ends the interpreter if another program truncates it during a question. `map_large_files=False`
    reads those too.
    """
    if isinstance(source, Input):
        return source
    if isinstance(source, str | os.PathLike):
        answer = _native.Input.of_paths([arguments.path(source)], map_large_files)
    elif isinstance(source, bytes | bytearray | memoryview):
        answer = _native.Input.of_bytes("<bytes>", bytes(source), None)
    elif isinstance(source, TritonKernel):
        answer = _open_triton(source)
    elif isinstance(source, Iterable) and not hasattr(source, "read"):
        answer = _native.Input.of_paths([arguments.path(path) for path in source], map_large_files)
    else:
        raise TypeError(f"give a path, paths, bytes or a compiled Triton kernel, and not {type(source).__name__}")
    return Input(*heard(answer))


def _open_triton(kernel: TritonKernel) -> tuple[_native.Input, list[AnswerWarning]]:
    import json

    settings = kernel.metadata if isinstance(kernel.metadata, dict) else kernel.metadata._asdict()
    name = f"<triton {settings.get('name')}>"
    code = kernel.asm.get("hsaco") or kernel.asm.get("cubin")
    if not isinstance(code, bytes):
        raise NoCodeError(f"{name}: it has no hsaco or cubin, only {', '.join(kernel.asm)}")
    # This is the JSON that Triton puts in its cache.
    text = json.dumps(settings, default=lambda value: getattr(value, "__dict__", None))
    return _native.Input.of_bytes(name, code, text)


def to_rows(row_class: type[R], answer: tuple[list[tuple[Any, ...]], list[AnswerWarning]], *inputs: Input) -> Rows[R]:
    """An answer keeps the warnings of opening its inputs too, since it lacks what could not be opened."""
    values, warnings = heard(answer)
    return Rows(map(row_class, values), [*(each for input in inputs for each in input._warnings), *warnings])


class Input:
    """Files or bytes to ask questions of. `gpuobj.open` makes one. Threads and forked children can share it.

    Each method answers as the command of the same name does, and each keyword is that command's flag.

    - `target` keeps only code for a processor such as `"gfx90a"`, a target ID such as `"gfx90a:xnack+"`, a product
      such as `"mi300x"`, or a list of those.
    - `kernel` keeps only kernels whose mangled or demangled name contains it. An exact name wins. It may be a list.
    - `dynamic_lds` is the bytes of LDS that each launch adds, such as `49152` or `"48K"`.
    - `workgroup_size` is the work-items in a workgroup, such as `256` or `(16, 16)`.
    - `source_map` says where source files have moved since they were compiled, such as `{"/build": "src"}`.

    A target or a kernel that is not there raises `NoMatchError`. A damaged entry gives a `DamageWarning`, and the
    answer covers the other entries.
    """

    def __init__(self, native: _native.Input, warnings: list[AnswerWarning]) -> None:
        self._native = native
        self._warnings = warnings

    def __repr__(self) -> str:
        return f"<gpuobj.Input {self._native.name!r}>"

    def _narrowed(
        self, target: Names = None, kernel: Names = None, dynamic_lds: Amount = None, workgroup_size: Size = None
    ) -> _native.Input:
        launch = arguments.amount(dynamic_lds), arguments.amount(workgroup_size)
        return self._native.narrowed(_filter("target", target), _filter("kernel", kernel), *launch)

    def objects(self, *, target: Names = None) -> Rows[CodeObject]:
        """A row for each code object, as `gpuobj list` gives."""
        return to_rows(CodeObject, self._narrowed(target).objects(), self)

    def kernels(
        self,
        *,
        target: Names = None,
        kernel: Names = None,
        dynamic_lds: Amount = None,
        workgroup_size: Size = None,
        spills: bool = False,
        uses: Names = None,
        lacks: Names = None,
        sort: str | None = None,
    ) -> Rows[Kernel]:
        """Each kernel's registers, spills, memory and occupancy.

        `spills` keeps only kernels that spill. `uses` and `lacks` keep those with and without an instruction such as
        `"v_wmma*"`. `sort` puts the worst first, by a key such as `"occupancy"`, `"vgprs"` or `"spills"`.
        """
        narrowed = self._narrowed(target, kernel, dynamic_lds, workgroup_size)
        return to_rows(Kernel, narrowed.kernels(spills, names(uses), names(lacks), sort), self)

    def disasm(
        self, *, target: Names = None, kernel: Names = None, live: bool = False, source: bool = False
    ) -> Rows[Instruction]:
        """A row for each instruction of AMD code. `listing` gives the text instead.

        `live` adds the live registers and what each wait is for, and `source` adds `frames`.
        """
        return to_rows(Instruction, self._narrowed(target, kernel).disasm(live, source), self)

    def listing(
        self,
        *,
        target: Names = None,
        kernel: Names = None,
        style: str = "annotated",
        live: bool = False,
        source: bool = False,
        source_map: SourceMap = None,
    ) -> Listing:
        """The text that `gpuobj disasm` prints. `style` is one of its styles, such as `"objdump"`."""
        answer = self._narrowed(target, kernel).listing(style, live, source, arguments.source_map(source_map))
        return Listing(heard(answer)[0])

    def analyze(
        self, *, target: Names = None, kernel: Names = None, dynamic_lds: Amount = None, workgroup_size: Size = None
    ) -> Rows[Analysis]:
        """Each AMD kernel's live registers, loops and spills. Those that most deserve a look come first."""
        (values, charts), warnings = self._narrowed(target, kernel, dynamic_lds, workgroup_size).analyze()
        rows = to_rows(Analysis, (values, warnings), self)
        for row, chart in zip(rows, charts, strict=True):
            row._chart = _Chart(chart)
        return rows

    def graph(
        self, *, target: Names = None, kernel: Names = None, loop: str | None = None, instructions: bool = False
    ) -> Picture:
        """The control-flow graph of one kernel, as `gpuobj cfg --svg` draws it.

        `loop` is the label of the only loop to draw, and `instructions` shows every instruction in its block.
        """
        return Picture(heard(self._narrowed(target, kernel).graph(loop, instructions))[0])

    def lint(
        self,
        *,
        target: Names = None,
        kernel: Names = None,
        dynamic_lds: Amount = None,
        workgroup_size: Size = None,
        allow: Names = None,
    ) -> Rows[Finding]:
        """Missing waits, hazards, and what stops code from loading or launching. `allow` names rules to leave out."""
        return to_rows(Finding, self._narrowed(target, kernel, dynamic_lds, workgroup_size).lint(names(allow)), self)

    def symbolize(
        self,
        addresses: Address | Iterable[Address],
        *,
        target: Names = None,
        kernel: Names = None,
        load_bias: Address = 0,
        variables: bool = False,
        demangle: bool = True,
    ) -> Rows[Location]:
        """The function, source line and inline frames of each address, in the one code object that is chosen.

        An address is a number, or hexadecimal text as logs and debuggers print it. With `kernel` it is an offset into
        that kernel. `load_bias` is subtracted from it. `variables` says where Intel's source variables are.
        """
        several = isinstance(addresses, Iterable) and not isinstance(addresses, str)
        given: Any = addresses if several else [addresses]
        texts = [arguments.address(address) for address in given]
        answer = self._narrowed(target, kernel).symbolize(texts, arguments.address(load_bias), variables, demangle)
        return to_rows(Location, answer, self)

    def check(
        self, gpu: Names = None, *, target: Names = None, dynamic_lds: Amount = None, workgroup_size: Size = None
    ) -> Verdicts:
        """Whether the input will run on a GPU, and if not, why. The result is true only if it will.

        `gpu` is a name such as `"gfx1100"`, `"RX 7900 XTX"` or `"sm_90"`, or a list of those. `target` is another name
        for it. The default is this machine's AMD GPUs.
        """
        gpus = None if gpu is None and target is None else names(gpu) + names(target)
        (values, runs), warnings = self._narrowed(None, None, dynamic_lds, workgroup_size).check(gpus)
        rows = to_rows(Verdict, (values, warnings), self)
        return Verdicts(rows, rows.warnings, runs)

    def report(
        self,
        path: Path | None = None,
        *,
        target: Names = None,
        kernel: Names = None,
        dynamic_lds: Amount = None,
        workgroup_size: Size = None,
        against: Source | None = None,
        pages: int | None = None,
        source: bool = True,
        source_map: SourceMap = None,
    ) -> Report:
        """One HTML page about the input, which is also written to `path` if that is given.

        The table has every kernel, and `kernel` chooses those that get a page of their own. `pages` is how many do at
        most. `against` is an older build to compare with. `source=False` keeps the source text out.
        """
        if pages is not None and pages < 0:
            raise ArgumentError("pages: give a count")
        new = self._narrowed(target, kernel, dynamic_lds, workgroup_size)
        old = None if against is None else open(against)._narrowed(target, None, dynamic_lds, workgroup_size)
        output = None if path is None else arguments.path(path)
        return Report(heard(new.report(output, old, pages, source, arguments.source_map(source_map)))[0])


def _filter(keyword: str, value: Names) -> list[str]:
    """An empty list, as a search that found nothing leaves, must not come to mean everything."""
    listed = names(value)
    if value is not None and not listed:
        raise ArgumentError(f"{keyword}: give a name, or None for all")
    return listed
