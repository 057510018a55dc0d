"""Evaluate users' SQL on string columns that contain numbers, dates or booleans.

A string operand that is compared with a number or a date is parsed as one, or an error is raised.
Elsewhere, as in LIKE or `trim`, it remains a string. Spark's implicit casts are not used, because
their results depend on the session's ANSI mode.
"""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

import pyarrow as pa
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as F
from pyspark.sql import types as T
from sqlglot import exp
from sqlglot.dialects.spark import Spark
from sqlglot.errors import SqlglotError

from cobought._execution.sql import analyze_plan, explain_sql_errors
from cobought._messages import OPTION
from cobought.exceptions import CoboughtError
from cobought.io.column_names import (
    find_referenced_columns,
    normalize_column_name,
    normalize_column_names,
)
from cobought.io.text.values import (
    FORMATS_BY_VALUE_TYPE,
    ColumnProfile,
    ValueFormat,
    parse_column,
    parse_values,
    profile_columns,
)

_ORDERINGS = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_EQUALITIES = (exp.EQ, exp.NEQ, exp.NullSafeEQ, exp.NullSafeNEQ, exp.In)
_ARITHMETIC = (exp.Add, exp.Sub, exp.Mul, exp.Div, exp.IntDiv, exp.Mod, exp.Neg)
_PASS_THROUGH_FUNCTIONS = re.compile("coalesce|nvl|ifnull|nullif|greatest|least|if")
# The functions whose first argument must have each value type.
_FUNCTIONS_BY_ARGUMENT_TYPE = {
    "number": (
        "abs|b?round|floor|ceil(ing)?|sqrt|ln|log10|pow(er)?|p?mod|sign|int|bigint|double|float"
    ),
    "date": "year|quarter|month|day(of\\w+|name)?|week(day|ofyear)|hour|minute|date|timestamp|trunc"
    "|date_(add|sub|format)|date_?diff|add_months|months_between|last_day",
}
_TYPE_DESCRIPTIONS = {"number": "a number", "date": "a date", "truth": "true or false"}
# If no more than this fraction of cells fails to parse, they are errors in a typed column.
_MAX_OUTLIER_RATE = 0.5
_ISO_DATE = re.compile(r"\d{4}-\d\d?-\d\d?([ T].*)?")


class _VerbatimDialect(Spark):
    """The Spark dialect with function calls left unparsed, so they are regenerated unchanged."""

    class Parser(Spark.Parser):  # type: ignore[valid-type,misc]
        FUNCTIONS: ClassVar[dict[str, Any]] = {}


class _TypeRequirement(NamedTuple):
    """A string operand, and the value types that its context accepts."""

    operand: exp.Expression
    value_types: tuple[str, ...]
    is_mandatory: bool = True  # otherwise the operand may remain text
    is_equality: bool = False


def split_condition(sql: str, columns: Collection[str]) -> tuple[str | None, str | None]:
    """Split a conjunction into the terms that reference only `columns`, and the other terms.

    Either result is None if it has no term. SQL that cannot be parsed is returned as the second.
    """
    tree = _parse_sql(sql)
    conjuncts: list[Any] = list(tree.flatten(unnest=False)) if isinstance(tree, exp.And) else [tree]
    column_names = normalize_column_names(columns)
    matching_conjuncts = []
    other_conjuncts = []
    for conjunct in filter(None, conjuncts):
        names = {normalize_column_name(column.name) for column in conjunct.find_all(exp.Column)}
        if names and names <= column_names:
            matching_conjuncts.append(conjunct.sql(_VerbatimDialect))
        else:
            other_conjuncts.append(conjunct.sql(_VerbatimDialect))
    if not matching_conjuncts:
        return None, sql
    return " and ".join(matching_conjuncts), " and ".join(other_conjuncts) or None


def filter_rows(
    frame: DataFrame, sql: str, value_format: ValueFormat, code_columns: Collection[str] = ()
) -> tuple[DataFrame, int | None]:
    """Apply the `where` option's condition.

    Parameters
    ----------
    frame : DataFrame
    sql : str
        The condition.
    value_format : ValueFormat
        How string columns write numbers and dates.
    code_columns : collection of str
        Columns that may mix numbers with other strings, which then equal no number.

    Returns
    -------
    frame : DataFrame
        The rows that satisfy the condition.
    row_count : int or None
        The number of rows before filtering, if profiling string operands counted them.

    Raises
    ------
    CoboughtError
        If the SQL is invalid, or a string operand cannot be parsed as the type it needs.
    """
    extended_frame, typed_sql, row_count = _with_parsed_operands(
        frame, sql, value_format, OPTION.where, "truth", code_columns
    )
    with explain_sql_errors(OPTION.where, sql):
        parsed_columns = set(extended_frame.columns) - set(frame.columns)
        filtered = extended_frame.where(typed_sql).drop(*parsed_columns)
        return analyze_plan(filtered), row_count


def with_expression(
    frame: DataFrame,
    name: str,
    sql: str,
    value_format: ValueFormat,
    option: str,
    value_type: str | None = None,
) -> DataFrame:
    """Add a column that an option defines.

    Parameters
    ----------
    frame : DataFrame
    name : str
        The new column's name.
    sql : str
        The name of an existing column, or a SQL expression.
    value_format : ValueFormat
        How string columns write numbers and dates.
    option : str
        The `OPTION` placeholder of the option that gave `sql`, for error messages.
    value_type : {"number", "date", "truth"}, optional
        The type to parse the result as, if it is a string.

    Returns
    -------
    DataFrame

    Raises
    ------
    CoboughtError
        If the SQL is invalid, or a string operand cannot be parsed as the type it needs.
    """
    column_by_key = {normalize_column_name(column): column for column in frame.columns}
    sql = (
        exp.column(column_by_key[normalize_column_name(sql)], quoted=True).sql("spark")
        if normalize_column_name(sql) in column_by_key
        else sql
    )
    extended_frame, typed_sql, _ = _with_parsed_operands(
        frame, sql, value_format, option, value_type
    )
    with explain_sql_errors(option, sql):
        result = extended_frame.withColumn(name, F.expr(typed_sql))
        return analyze_plan(result.drop(*set(extended_frame.columns) - set(frame.columns)))


def _parse_sql(sql: str) -> Any:
    try:
        return _VerbatimDialect().parse(sql)[0]
    except SqlglotError:
        return None


def _with_parsed_operands(
    frame: DataFrame,
    sql: str,
    value_format: ValueFormat,
    option: str,
    value_type: str | None,
    code_columns: Collection[str] = (),
) -> tuple[DataFrame, str, int | None]:
    """Add a parsed column per string operand. Also return the SQL for it, and the row count."""
    with explain_sql_errors(option, sql):
        if (tree := _parse_sql(sql)) is None:
            analyze_plan(frame.selectExpr(sql))
            if find_referenced_columns(
                sql, [name for name, sql_type in frame.dtypes if sql_type == "string"]
            ):
                raise CoboughtError(f'cannot tell how {option} "{sql}" compares text. Simplify it.')
            return frame, sql, None
        root = exp.Paren(this=tree)
        original_sql = root.sql(_VerbatimDialect)
        requirements = list(_OperandAnalyzer(frame, option).iter_requirements(root, value_type))
    row_count = None
    if requirements:
        texts = [F.expr(requirement.operand.sql(_VerbatimDialect)) for requirement in requirements]
        profiles, row_count = profile_columns(frame, texts)
        for index, (requirement, text, profile) in enumerate(
            zip(requirements, texts, profiles, strict=True)
        ):
            values = _parse_operand(requirement, text, profile, value_format, option, code_columns)
            if values is not None:
                frame = frame.withColumn(f"_typed_{index}", values)
                requirement.operand.replace(exp.column(f"_typed_{index}"))
    typed_sql = root.sql(_VerbatimDialect)
    return frame, sql if typed_sql == original_sql else typed_sql, row_count


def _parse_operand(
    requirement: _TypeRequirement,
    text: Column,
    profile: ColumnProfile,
    value_format: ValueFormat,
    option: str,
    code_columns: Collection[str],
) -> Column | None:
    """Return the operand parsed as a type that it requires, or None to leave it a string."""
    operand = requirement.operand
    name = operand.name if isinstance(operand, exp.Column) else operand.sql(_VerbatimDialect)
    if not requirement.is_mandatory and not profile.cell_count:
        return None
    for value_type in requirement.value_types:
        if value_type == "number" and profile.has_leading_zeros and not requirement.is_mandatory:
            continue
        if format_name := profile.select_format(value_type, value_format, name):
            return parse_column(text, format_name)
    value_type = min(
        requirement.value_types, key=lambda candidate: profile.get_parse_failure(candidate)[1]
    )
    cell, failure_rate = profile.get_parse_failure(value_type)
    if (
        requirement.is_equality
        and value_type == "number"
        and normalize_column_name(name) in map(normalize_column_name, code_columns)
    ):
        return F.when(text.rlike(r"^-?\d+(\.\d+)?$"), text).otherwise("NaN").cast("double")
    if requirement.is_mandatory or (
        0 < failure_rate <= _MAX_OUTLIER_RATE
        and not profile.has_leading_zeros
        and not requirement.is_equality
    ):
        raise CoboughtError(
            f'{option} needs {_TYPE_DESCRIPTIONS[value_type]} in column "{name}", but it holds '
            f"\"{cell}\". Repair that cell, or skip it with nullif(COLUMN, '{cell}')."
        )
    return None


class _OperandAnalyzer:
    """Finds the string operands of an expression whose context expects another type."""

    def __init__(self, frame: DataFrame, option: str) -> None:
        self._frame = frame
        self._option = option

    def iter_requirements(
        self, root: exp.Expression, value_type: str | None
    ) -> Iterator[_TypeRequirement]:
        """Yield the innermost requirements. `value_type` is the required type of the result."""
        nodes = root.walk(prune=lambda node: isinstance(node, exp.Lambda | exp.Subquery))
        requirements = [
            requirement
            for node in list(nodes)
            for requirement in self._find_node_requirements(node)
        ]
        requirements += self._require_types(root, (value_type,)) if value_type else []
        for requirement in requirements:
            descendants = [
                node for node in requirement.operand.walk() if node is not requirement.operand
            ]
            if not any(other.operand is node for other in requirements for node in descendants):
                yield requirement

    def _find_node_requirements(self, node: Any) -> list[_TypeRequirement]:
        operands = list(node.iter_expressions())
        if isinstance(node, _ORDERINGS + _EQUALITIES):
            return self._find_comparison_requirements(operands, isinstance(node, _EQUALITIES))
        if isinstance(node, exp.And | exp.Or | exp.Not):
            return [
                requirement
                for operand in operands
                for requirement in self._require_types(operand, ("truth",))
            ]
        if isinstance(node, _ARITHMETIC):
            value_types = ("number", "date") if isinstance(node, exp.Add | exp.Sub) else ("number",)
            return [
                requirement
                for operand in operands
                for requirement in self._require_types(operand, value_types)
            ]
        if isinstance(node, exp.Is):  # "NA" is null in a numeric column, but not in a text column
            is_null = isinstance(node.expression, exp.Null)
            value_types = ("number", "date") if is_null else ("truth",)
            return self._require_types(
                node.this, value_types, is_mandatory=not is_null, is_equality=True
            )
        if isinstance(node, exp.Cast):
            target_type = self._infer_type(exp.cast(exp.Null(), node.to))
            is_mandatory = not isinstance(node, exp.TryCast)
            return (
                self._require_types(node.this, (target_type,), is_mandatory, is_equality=True)
                if target_type in FORMATS_BY_VALUE_TYPE
                else []
            )
        if isinstance(node, exp.Extract):
            return self._require_types(node.expression, ("date",))
        name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
        if name in ("date_trunc", "date_part") or (name[:3] == "to_" and len(operands) == 1):
            return (
                self._require_types(operands[-1], ("date",))
                if "date" in name or "time" in name
                else []
            )
        typed_operands = operands[: 2 if "diff" in name or "between" in name else 1]
        return [
            requirement
            for value_type, names in _FUNCTIONS_BY_ARGUMENT_TYPE.items()
            if re.fullmatch(names, name)
            for operand in typed_operands
            for requirement in self._require_types(operand, (value_type,))
        ]

    def _find_comparison_requirements(
        self, operands: Sequence[Any], is_equality: bool
    ) -> list[_TypeRequirement]:
        leaves = [leaf for operand in operands for leaf in _find_value_operands(operand)]
        string_literals = [leaf for leaf in leaves if leaf.is_string]
        value_types = {self._infer_type(leaf) for leaf in leaves if not leaf.is_string}
        value_type = next(
            (candidate for candidate in FORMATS_BY_VALUE_TYPE if candidate in value_types), None
        )
        literal_types = {_infer_literal_type(leaf.name) for leaf in string_literals}
        if value_type is None and len(literal_types) == 1:
            # Equality with a string literal compares text, even if every value is all digits.
            is_iso = all(_ISO_DATE.fullmatch(leaf.name) for leaf in string_literals)
            value_type = literal_types.pop() if is_iso or not is_equality else None
        if value_type is None and string_literals and is_equality:
            return []
        for leaf in string_literals if value_type else []:
            self._check_literal(leaf, str(value_type))
        default_types = ("date",) if string_literals else ("number", "date")
        accepted_types = (value_type,) if value_type else default_types
        return [
            requirement
            for operand in operands
            for requirement in self._require_types(
                operand, accepted_types, value_type is not None, is_equality
            )
        ]

    def _check_literal(self, literal: Any, value_type: str) -> None:
        text = literal.name
        if value_type == "number" and re.fullmatch(r"-?\d+(\.\d+)?", text):
            literal.replace(exp.Literal.number(text))
        elif value_type == "number" or (
            value_type == "date" and not re.match(r"\d{4}(-\d|$)", text)
        ):
            example = "12.5" if value_type == "number" else "'2027-01-31'"
            raise CoboughtError(
                f"{self._option} takes '{text}' as {_TYPE_DESCRIPTIONS[value_type]}. "
                f"Write it as {example}."
            )

    def _require_types(
        self,
        node: Any,
        value_types: tuple[str, ...],
        is_mandatory: bool = True,
        is_equality: bool = False,
    ) -> list[_TypeRequirement]:
        return [
            _TypeRequirement(leaf, value_types, is_mandatory, is_equality)
            for leaf in _find_value_operands(node)
            if leaf.find(exp.Column) and self._infer_type(leaf) == "text"
        ]

    def _infer_type(self, node: Any) -> str | None:
        if isinstance(node, exp.Predicate | exp.Connector | exp.Not):
            return "truth"
        if isinstance(node, _ARITHMETIC):
            operand_types = [self._infer_type(operand) for operand in node.iter_expressions()]
            return (
                "date" if operand_types.count("date") == 1 or node.find(exp.Interval) else "number"
            )
        if node.is_number or isinstance(node, exp.Subquery):
            return "number" if node.is_number else None
        data_type = self._frame.selectExpr(node.sql(_VerbatimDialect)).schema[0].dataType
        if isinstance(data_type, T.DateType | T.TimestampType | T.TimestampNTZType):
            return "date"
        value_type_by_class = {
            T.NumericType: "number",
            T.StringType: "text",
            T.BooleanType: "truth",
        }
        return next(
            (
                name
                for type_class, name in value_type_by_class.items()
                if isinstance(data_type, type_class)
            ),
            None,
        )


def _find_value_operands(node: Any) -> list[Any]:
    """Return the operands whose value `node` returns unchanged, as CASE and `coalesce` do."""
    name = node.name.lower() if isinstance(node, exp.Anonymous) else ""
    if isinstance(node, exp.Paren):
        children = [node.this]
    elif isinstance(node, exp.Case):
        children = [*(child.args["true"] for child in node.args["ifs"]), node.args.get("default")]
    elif isinstance(node, exp.If):
        children = [node.args.get("true"), node.args.get("false")]
    elif _PASS_THROUGH_FUNCTIONS.fullmatch(name) and not (
        name == "nullif" and node.expressions[-1].is_string
    ):
        children = node.expressions[1:] if name == "if" else node.expressions
    else:
        return [node]
    return [leaf for child in children if child for leaf in _find_value_operands(child)]


def _infer_literal_type(text: str) -> str | None:
    if re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", text):
        return "number"
    is_date = any(parse_values(pa.array([text]), order)[0].is_valid for order in ("dmy", "mdy"))
    return "date" if is_date else None
