"""The rule list, known in the literature as a decision list.

Its rules are ordered, and the first whose antecedent a row contains gives that row's probability of
the positive class. The last rule, the default rule, has an empty antecedent and matches every row.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa

from cobought._execution.arrow import to_column_dict
from cobought._kernels.compilation import Array
from cobought._kernels.rule_matching import find_first_matches
from cobought.fpm.rules.encoding import EncodedRules, encode_rules
from cobought.preprocessing.basket_block import BasketBlock
from cobought.stats.losses import MisclassificationCosts

RULE_LIST_SCHEMA = pa.schema(
    {
        "position": pa.int32(),  # from 1
        "antecedent": pa.list_(pa.string()),
        "probability": pa.float64(),
        "n_rows": pa.int64(),  # the training rows for which this rule is the first match
        "n_hits": pa.int64(),  # those of them that are positive
    }
)
PREDICTION_SCHEMA = pa.schema(
    {
        "probability": pa.float64(),
        "prediction": pa.bool_(),
        "position": pa.int32(),
        "antecedent": pa.list_(pa.string()),
    }
)


@dataclass(frozen=True)
class RuleMatcher:
    """Finds the first of a sequence of antecedents that each row contains."""

    rules: EncodedRules  # without the default rule

    @classmethod
    def from_antecedents(cls, antecedents: pa.Array) -> "RuleMatcher":
        """Encode `antecedents`, an array of non-empty lists of items."""
        empty_consequents = pa.array([[]] * len(antecedents), antecedents.type)
        rules = pa.table({"antecedent": antecedents, "consequent": empty_consequents})
        return cls(encode_rules(rules, ()))

    @property
    def rule_count(self) -> int:
        return self.rules.antecedents.row_count

    def match_rows(self, block: BasketBlock) -> Array:
        """Return the index of each row's first matching rule, or `rule_count` if none matches."""
        vocabulary = self.rules.vocabulary
        rows = vocabulary.encode_items(block)
        return find_first_matches(self.rules.antecedents, rows, len(vocabulary))


@dataclass(frozen=True)
class RuleList:
    """A fitted rule list.

    Attributes
    ----------
    table : pyarrow.Table
        The rules in order, with `RULE_LIST_SCHEMA`. The last row is the default rule.
    matcher : RuleMatcher
        Maps each row of the data to an index into `table`.
    """

    table: pa.Table
    matcher: RuleMatcher

    @classmethod
    def from_table(cls, table: pa.Table) -> "RuleList":
        """Load a stored `rule_list` table, whose rows can be in any order."""
        table = table.sort_by("position")
        antecedents = table["antecedent"].combine_chunks()[:-1]  # without the default rule
        return cls(table, RuleMatcher.from_antecedents(antecedents))

    @property
    def rule_count(self) -> int:
        """The number of rules, without the default rule."""
        return self.matcher.rule_count

    @property
    def base_rate(self) -> float:
        """The fraction of the training rows that are positive."""
        positive_count = self.table["n_hits"].to_numpy().sum()
        row_count = self.table["n_rows"].to_numpy().sum()
        return float(positive_count / row_count)

    def predict_probabilities(self, block: BasketBlock) -> Array:
        """Return each row's probability of the positive class, as a float64 array."""
        return self.table["probability"].to_numpy()[self.matcher.match_rows(block)]

    def predict_rows(
        self, blocks: Iterator[BasketBlock], costs: MisclassificationCosts
    ) -> Iterator[pa.Table]:
        """Classify each row, and report the rule that decided it.

        Parameters
        ----------
        blocks : iterator of BasketBlock
            The rows to classify.
        costs : MisclassificationCosts
            A prediction is positive if its probability exceeds `costs.threshold`.

        Yields
        ------
        pyarrow.Table
            Each row's attributes, followed by the columns of `PREDICTION_SCHEMA`.
        """
        for block in blocks:
            matches = self.table.take(self.matcher.match_rows(block))
            is_positive = matches["probability"].to_numpy() > costs.threshold
            predictions = matches.append_column("prediction", [is_positive])
            predictions = predictions.select(PREDICTION_SCHEMA.names)
            yield pa.table(to_column_dict(block.attributes) | to_column_dict(predictions))
