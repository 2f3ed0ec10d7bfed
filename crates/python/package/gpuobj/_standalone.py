"""The questions that are not about one input."""

from __future__ import annotations

from . import _arguments as arguments
from . import _native
from ._arguments import Address, Amount, Names, Size, names
from ._input import Source, open, to_rows
from ._row import Rows
from .errors import ArgumentError
from .rows import Change, Decoded


def diff(
    old: Source,
    new: Source | None = None,
    *,
    target: Names = None,
    kernel: Names = None,
    targets: Names = None,
    dynamic_lds: Amount = None,
    workgroup_size: Size = None,
    fail_on: Names = None,
    summary: bool = False,
) -> Rows[Change]:
    """A row for each kernel of two builds: the worst change first, and the unchanged last.

    Each build is an `Input` or anything that `open` takes, and the filters are those of `Input`. With `kernel`, a row
    has the `diff` of its instructions. `summary` gives it opcode counts, loop by loop, instead.

    `targets=("gfx90a", "gfx942")` compares the old build's kernels for one target with the new build's for another,
    and then `new` can be left out. `fail_on` names conditions such as `"spills"`, and each row's `failed` lists those
    that it meets.
    """
    if new is None and targets is None:
        raise ArgumentError("give a new build, or two targets")
    if target is not None and targets is not None:
        raise ArgumentError("give either target or targets")
    inputs = [open(old)] if new is None else [open(old), open(new)]
    before, after = (input._narrowed(target, kernel, dynamic_lds, workgroup_size) for input in (inputs[0], inputs[-1]))
    pair = None if targets is None else ",".join(names(targets))
    return to_rows(Change, _native.diff(before, after, pair, names(fail_on), summary), *inputs)


def decode(
    data: bytes | bytearray | memoryview | str,
    target: str,
    *,
    address: Address = 0,
    wave64: bool = False,
    true16: bool | None = None,
) -> Rows[Decoded]:
    """A row for each instruction in some bytes, or in hexadecimal text as debuggers and logs print it.

    `address` is that of the first byte. `wave64` decodes for 64 lanes where the default is 32. `true16` says whether
    16-bit operands are shown as halves of registers.
    """
    code = data if isinstance(data, str) else memoryview(data).tobytes()
    return to_rows(Decoded, _native.decode(code, target, arguments.address(address), wave64, true16))
