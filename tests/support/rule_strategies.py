"""Hypothesis strategies for rules as (antecedent, consequent) pairs."""

from hypothesis import strategies as st


@st.composite
def draw_rule(draw):
    """Draw a rule of two to four items. The item "g" occurs in no generated basket."""
    items = draw(st.lists(st.sampled_from("abcdeg"), min_size=2, max_size=4, unique=True))
    consequent_length = draw(st.integers(1, min(2, len(items) - 1)))
    return items[consequent_length:], items[:consequent_length]


RULE_LISTS = st.lists(draw_rule(), min_size=1, max_size=12)
