"""Opens anything that holds GPU code and answers questions about it, with no GPU, ROCm or LLVM.

    library = gpuobj.open("librocrand.so")
    for kernel in library.kernels(target="gfx90a", sort="occupancy")[:5]:
        print(kernel.demangled, kernel.occupancy, kernel.advice)

`open` gives an `Input`, whose methods answer as the `gpuobj` command does. `diff` and `decode` stand alone. An answer
is a list of rows, whose classes are in `gpuobj.rows`.
"""

from . import errors, rows
from ._documents import Listing, Picture, Report
from ._input import Input, open
from ._native import VERSION as _VERSION
from ._row import Row, Rows
from ._standalone import decode, diff
from .errors import (
    AmbiguousError,
    AnswerWarning,
    ArgumentError,
    DamagedError,
    DamageWarning,
    Error,
    FileError,
    InternalError,
    LimitError,
    NoCodeError,
    NoMatchError,
    UnsupportedError,
)

__version__ = _VERSION

__all__ = [
    "AmbiguousError",
    "AnswerWarning",
    "ArgumentError",
    "DamageWarning",
    "DamagedError",
    "Error",
    "FileError",
    "Input",
    "InternalError",
    "LimitError",
    "Listing",
    "NoCodeError",
    "NoMatchError",
    "Picture",
    "Report",
    "Row",
    "Rows",
    "UnsupportedError",
    "decode",
    "diff",
    "errors",
    "open",
    "rows",
]
