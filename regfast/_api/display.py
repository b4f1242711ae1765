"""How a result prints: as text and, in a notebook, as HTML."""

from html import escape
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# Its values, its width in text, and their format.
Column: TypeAlias = tuple[Any, int, str]

# A table shows this many points of a path at most, evenly spaced.
_SHOWN = 10


class Summary(NamedTuple):
    """A few facts, over a small table, over any remarks that only a notebook has room for."""

    facts: list[str]
    columns: dict[str, Column]
    remarks: tuple[str, ...] = ()

    def cells(self) -> list[list[str]]:
        """Return the text of each column, from its name down."""
        return [
            [name, *(format(value, spec) for value in values)]
            for name, (values, _, spec) in self.columns.items()
        ]


class Summarised:
    """A result that prints its `_summary`."""

    def _summary(self) -> Summary:
        raise NotImplementedError

    def __repr__(self) -> str:
        summary = self._summary()
        widths = [max(width, len(name)) for name, (_, width, _) in summary.columns.items()]
        rows = (" ".join(map(str.rjust, row, widths)) for row in zip(*summary.cells(), strict=True))
        return "\n".join([f"{type(self).__name__}({', '.join(summary.facts)})", *rows])

    def _repr_html_(self) -> str:
        summary = self._summary()
        header, *rows = zip(*summary.cells(), strict=True)
        remarks = "".join(f"<p>{escape(remark)}</p>" for remark in summary.remarks)
        # The classes keep MathJax from reading a user's dollar signs as mathematics.
        return (
            '<div class="tex2jax_ignore mathjax_ignore">'
            f"<p><b>{type(self).__name__}</b> {escape(', '.join(summary.facts))}</p>"
            f"<table><thead>{_row('th', header)}</thead>"
            f"<tbody>{''.join(_row('td', row) for row in rows)}</tbody></table>{remarks}</div>"
        )


def summarise_alphas(path: Any, *facts: str, **columns: Column) -> Summary:
    """Tabulate alphas, more columns and violations, under facts and the count of failures."""
    m = len(path.alphas)
    failures = np.count_nonzero(~path.converged)
    outcome = f"{failures} not converged" if failures else "all converged"
    return summarise_points(
        [f"alphas: {m}", f"features: {path.n_features}", *facts, outcome],
        m,
        alpha=(path.alphas, 11, ".4g"),
        **columns,
        kkt=(path.kkt.reshape(m, -1).max(axis=1), 8, ".1e"),
    )


def summarise_points(facts: list[str], m: int, **columns: Column) -> Summary:
    """Tabulate a few of m points, beside their indices."""
    shown = np.linspace(0, m - 1, min(m, _SHOWN)).round().astype(int)
    cut = {name: (values[shown], width, spec) for name, (values, width, spec) in columns.items()}
    return Summary(facts, {"index": (shown, 5, "d"), **cut})


def _row(tag: str, cells: tuple[str, ...]) -> str:
    style = 'style="text-align: right"'
    return f"<tr>{''.join(f'<{tag} {style}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"
