"""Counts of what preprocessing read and dropped, for input checks and the summary.

`DroppedCounts` and `InputCounts` travel with the basket blocks, so they cost no pass over the data.
When a block is split, exactly one of the resulting blocks keeps them.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class DroppedCounts:
    """The numbers of dropped rows, baskets and items, by reason."""

    null_id_lines: int = 0  # long layout
    null_lists: int = 0  # list and ragged layouts
    missing_cells: int = 0  # wide layout
    blank_rows: int = 0  # includes the title and totals rows of a text file
    null_items: int = 0
    excluded_items: int = 0
    repeated_items: int = 0
    oversized_baskets: int = 0
    filtered_rows: int = 0  # removed by `where`; 0 if counting them would cost a pass

    def __add__(self, other: "DroppedCounts") -> "DroppedCounts":
        sums = {name: count + getattr(other, name) for name, count in vars(self).items()}
        return DroppedCounts(**sums)

    def to_labeled_counts(self) -> dict[str, int]:
        """Return the nonzero counts by label.

        The labels are stored in ``runs.dropped`` and must not change, so their flags are literal.
        """
        counts = {
            "null basket id": self.null_id_lines,
            "null list": self.null_lists,
            "missing value": self.missing_cells,
            "blank, title or totals row": self.blank_rows,
            "null item": self.null_items,
            "excluded item": self.excluded_items,
            "repeated item": self.repeated_items,
            "basket over --max-basket-size": self.oversized_baskets,
            "--where": self.filtered_rows,
        }
        return {label: count for label, count in counts.items() if count > 0}


@dataclass(frozen=True)
class InputCounts:
    """What was observed in the input rows that meet `where`."""

    rows: int = 0
    returned_lines: int = 0  # lines with a negative quantity
    missing_value_lines: int = 0  # lines whose monetary value is null, NaN or infinite
    negative_value_lines: int = 0
    absolute_value_sum: int = 0  # in whole currency units
    # The entries of `excluded_items` that occur. A sorted tuple, because equal blocks must
    # serialize to equal bytes and a set's order varies between processes.
    matched_exclusions: tuple[str, ...] = ()

    def __add__(self, other: "InputCounts") -> "InputCounts":
        return InputCounts(
            rows=self.rows + other.rows,
            returned_lines=self.returned_lines + other.returned_lines,
            missing_value_lines=self.missing_value_lines + other.missing_value_lines,
            negative_value_lines=self.negative_value_lines + other.negative_value_lines,
            absolute_value_sum=self.absolute_value_sum + other.absolute_value_sum,
            matched_exclusions=tuple(sorted({*self.matched_exclusions, *other.matched_exclusions})),
        )


@dataclass(frozen=True)
class CustomerCounts:
    """The customers of a whole dataset. Placeholder ids do not count as customers."""

    customers: int = 0
    identified_baskets: int = 0  # baskets that have a customer
    placeholder_ids: int = 0
