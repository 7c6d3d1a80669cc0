"""Tables of measurements: a row for each condition, a column for each measure, and in each cell a value a piece."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ..statistics import NotRun, Result, bootstrap, bootstrap_difference, bootstrap_share

Value = float | None | list[bool]
"""A piece's measure, None if it does not apply, or the outcomes of several trials, which are pooled over the pieces."""
Cell = Result | float
"""A plain number is a count, a median or an extreme, which has no interval."""


class Table:
    def __init__(self, title: str) -> None:
        self.title = title
        self._values: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
        self._finished: dict[str, dict[str, Cell]] = defaultdict(dict)

    def add(self, row: str, values: Mapping[str, Value]) -> None:
        for column, value in values.items():
            self._values[row][column].append(value)

    def count(self, row: str, outcomes: list[bool]) -> None:
        """One piece's trials. The row has the share that succeed, and how many there are."""
        self.add(row, {"share": outcomes})
        self.put(row, {"trials": sum(map(len, self._values[row]["share"]))})

    def put(self, row: str, results: Mapping[str, Cell]) -> None:
        """For measures of a whole set."""
        self._finished[row].update(results)

    def differences_from(self, baseline: str) -> "Table":
        """Piece by piece, which shows effects that the spread between pieces would hide."""
        table = Table(f"{self.title}: each minus {baseline}")
        for row, columns in self._values.items():
            if row != baseline:
                own = self._values[baseline]
                table.put(row, {name: bootstrap_difference(values, own[name]) for name, values in columns.items()})
        return table

    def results(self) -> dict[str, dict[str, Cell]]:
        return {
            row: {name: _estimate(values) for name, values in self._values.get(row, {}).items()}
            | self._finished.get(row, {})
            for row in [*self._values, *self._finished]
        }

    def as_data(self) -> dict[str, Any]:
        rows = {row: {name: _plain(cell) for name, cell in cells.items()} for row, cells in self.results().items()}
        return {"title": self.title, "rows": rows}

    def as_markdown(self) -> str:
        """A measure that was run for no row is named under the table, with the reason."""
        results = self.results()
        cells = [item for row in results.values() for item in row.items()]
        columns = list(dict.fromkeys(name for name, cell in cells if not isinstance(cell, NotRun)))
        lines = [["", *columns], ["---"] * (len(columns) + 1)]
        lines += [[row, *(_shown(own.get(name, "")) for name in columns)] for row, own in results.items()]
        missing = dict.fromkeys(f"- {name}: {cell}" for name, cell in cells if name not in columns)
        return "\n".join([f"## {self.title}", "", *(f"| {' | '.join(line)} |" for line in lines), "", *missing])


def _estimate(values: list[Any]) -> Cell:
    return bootstrap_share(values) if isinstance(values[0], list) else bootstrap(values)


def _plain(cell: Cell) -> dict[str, Any]:
    return asdict(cell) if isinstance(cell, Result) else {"value": cell}


def _shown(cell: Cell | str) -> str:
    return str(round(cell, 3) if isinstance(cell, float) else cell)
