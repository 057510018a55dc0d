"""Translate the registered measures to JavaScript, so that the report uses the same formulas.

Each formula is traced: it is called with symbolic operands instead of NumPy arrays, and each
operation on them returns the JavaScript source of that operation.
"""

from dataclasses import dataclass
from typing import Any

from cobought.stats.measures import MEASURES, ContingencyCounts, OverlapCounts

_COUNT_NAMES = ("total", "antecedent", "consequent", "both")


@dataclass(frozen=True)
class _Expression:
    """A JavaScript expression that substitutes for an array with one number per rule."""

    source: str

    def __str__(self) -> str:
        return self.source

    def __add__(self, other: object) -> Any:
        return self._apply_operator("+", other)

    def __sub__(self, other: object) -> Any:
        return self._apply_operator("-", other)

    def __mul__(self, other: object) -> Any:
        return self._apply_operator("*", other)

    def __truediv__(self, other: object) -> Any:
        return self._apply_operator("/", other)

    def __pow__(self, other: object) -> Any:
        return self._apply_operator("**", other)

    def __array_ufunc__(self, ufunc: Any, method: str, operand: "_Expression") -> "_Expression":
        """Translate a unary NumPy function to the function of `Math` with the same name."""
        return _Expression(f"Math.{ufunc.__name__}({operand})")

    def _apply_operator(self, operator: str, other: object) -> Any:
        if isinstance(other, _SideExpressions):  # broadcast, as NumPy does
            return _SideExpressions(
                antecedent=self._apply_operator(operator, other.antecedent),
                consequent=self._apply_operator(operator, other.consequent),
            )
        return _Expression(f"({self} {operator} {other})")


@dataclass(frozen=True)
class _SideExpressions:
    """Substitutes for `OverlapCounts.sides`. Every reduction is over the rule's two sides."""

    antecedent: _Expression
    consequent: _Expression

    def __len__(self) -> int:
        return 2

    def max(self, axis: int) -> _Expression:
        return _Expression(f"Math.max({self.antecedent}, {self.consequent})")

    def min(self, axis: int) -> _Expression:
        return _Expression(f"Math.min({self.antecedent}, {self.consequent})")

    def mean(self, axis: int) -> _Expression:
        return (self.antecedent + self.consequent) / len(self)

    def prod(self, axis: int) -> _Expression:
        return self.antecedent * self.consequent


def translate_measures() -> dict[str, str]:
    """Translate every registered measure to a JavaScript function.

    Returns
    -------
    dict
        The source of each function, by the measure's name. Its one argument is an object with
        the basket counts `total`, `antecedent`, `consequent` and `both`.
    """
    operands: dict[str, Any] = {name: _Expression(name) for name in _COUNT_NAMES}
    counts = ContingencyCounts(**operands)
    sides: Any = _SideExpressions(operands["antecedent"], operands["consequent"])
    union = counts.antecedent + counts.consequent_only
    overlap = OverlapCounts(both=counts.both, sides=sides, union=union)

    parameter = "{ " + ", ".join(_COUNT_NAMES) + " }"
    functions = {}
    for name, measure in MEASURES.items():
        expression = measure.formula(overlap if measure.null_invariant else counts)
        functions[name] = f"({parameter}) => {expression}"
    return functions
