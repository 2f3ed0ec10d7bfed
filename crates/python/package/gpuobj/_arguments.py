"""From the values that people pass to the text that the native module reads, and its warnings to Python's."""

import operator
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import SupportsIndex, TypeAlias, TypeVar

from .errors import AnswerWarning

T = TypeVar("T")

Path: TypeAlias = str | os.PathLike[str]
Names: TypeAlias = str | Iterable[str] | None
Amount: TypeAlias = int | str | None
Size: TypeAlias = int | str | Sequence[int] | None
Address: TypeAlias = SupportsIndex | str
SourceMap: TypeAlias = Mapping[str, Path] | None


def names(value: Names) -> list[str]:
    if value is None:
        return []
    return [value] if isinstance(value, str) else list(value)


def amount(value: Size) -> str | None:
    if isinstance(value, Iterable) and not isinstance(value, str):
        return "*".join(map(str, value))
    return None if value is None else str(value)


def address(value: Address) -> str:
    return value if isinstance(value, str) else hex(operator.index(value))


def path(value: Path) -> str:
    """No shell has expanded a `~`, so this does, unless something has that very name."""
    text = os.fsdecode(value)
    return text if os.path.lexists(text) else os.path.expanduser(text)


def source_map(value: SourceMap) -> list[tuple[str, str]]:
    return [(old, path(new)) for old, new in (value or {}).items()]


def heard(answer: tuple[T, list[AnswerWarning]]) -> tuple[T, list[AnswerWarning]]:
    """Issues an answer's warnings, as coming from the line that called into this package."""
    level = 1
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    for warning in answer[1]:
        warnings.warn(warning, stacklevel=level)
    return answer
