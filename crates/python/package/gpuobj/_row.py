"""What all rows and all lists of rows share."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, ClassVar, SupportsIndex, TypeVar, overload

from .errors import AnswerWarning

R = TypeVar("R", bound="Row")


class Row(Mapping[str, Any]):
    """One row of the command's JSON, with an attribute for each field.

    A field that the JSON leaves out of a row is `None`. A row is also a read-only mapping of the JSON's own values,
    which is how `pandas.DataFrame` takes a list of rows.
    """

    __slots__ = ("_values",)
    _classes: ClassVar[dict[str, type[Row]]] = {}

    def __init__(self, values: tuple[Any, ...]) -> None:
        # The last item is a dictionary from each field's name to its position, which many rows share.
        self._values = values

    def __init_subclass__(cls) -> None:
        """Makes a property of each annotation. One that names an earlier class of rows gives rows of it."""
        for name, annotation in vars(cls).get("__annotations__", {}).items():
            if not name.startswith("_"):
                inner = annotation.removesuffix(" | None").removeprefix("list[").removesuffix("]")
                setattr(cls, name, _field(name, Row._classes.get(inner)))
        Row._classes.setdefault(cls.__name__, cls)

    def __getitem__(self, name: str) -> Any:
        return self._values[self._values[-1][name]]

    def __iter__(self) -> Iterator[str]:
        positions: dict[str, int] = self._values[-1]
        return iter(positions)

    def __len__(self) -> int:
        return len(self._values) - 1

    def to_dict(self) -> dict[str, Any]:
        """A copy in plain dictionaries and lists, equal to the row in the command's JSON."""
        return {name: _copy(value) for name, value in zip(self._values[-1], self._values, strict=False)}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in self.items())})"

    def _repr_html_(self) -> str | None:
        from . import _views

        return _views.of_row(self)


def _copy(value: object) -> object:
    if type(value) is dict:
        return {name: _copy(inner) for name, inner in value.items()}
    return [_copy(inner) for inner in value] if type(value) is list else value


def _field(name: str, inner_class: type[Row] | None) -> property:
    def plain(row: Row) -> Any:
        values = row._values
        position = values[-1].get(name)
        return None if position is None else values[position]

    if inner_class is None:
        return property(plain)

    def wrap(fields: dict[str, Any]) -> Row:
        return inner_class((*fields.values(), {key: position for position, key in enumerate(fields)}))

    def nested(row: Row) -> Row | Rows[Row] | None:
        value = plain(row)
        if isinstance(value, list):
            return Rows(map(wrap, value))
        return None if value is None else wrap(value)

    return property(nested)


class Rows(list[R]):
    """A list of rows that shows as a table. `Rows(sorted(rows, key=...))` makes one of any rows of one class."""

    warnings: list[AnswerWarning]
    """What the question warned of. Python shows a warning only once, and these stay with the answer."""

    def __init__(self, rows: Iterable[R] = (), warnings: Iterable[AnswerWarning] = ()) -> None:
        super().__init__(rows)
        self.warnings = list(warnings)

    @overload
    def __getitem__(self, index: SupportsIndex) -> R: ...
    @overload
    def __getitem__(self, index: slice) -> Rows[R]: ...
    def __getitem__(self, index: SupportsIndex | slice) -> R | Rows[R]:
        if isinstance(index, slice):
            return Rows(super().__getitem__(index), self.warnings)
        return super().__getitem__(index)

    def __repr__(self) -> str:
        from . import _views

        return _views.table(self).text()

    def __str__(self) -> str:
        from . import _views

        return _views.table(self, most_rows=None).text()

    def _repr_html_(self) -> str:
        from . import _views

        return _views.of_rows(self)
