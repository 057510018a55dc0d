"""The `substitutes` job: find products that the same customers buy in different baskets.

The stages, in order:

1. `purchases` groups the baskets by customer, as sparse matrices, and counts each item's customers.
   The items with enough customers are the *candidates*.
2. `availability` describes in which strata, such as weeks or stores, each candidate was sold.
3. `pair_sums` computes each pair's shared customers, and its observed and expected co-occurrences.
4. `pair_tests` selects and tests the pairs with more shared customers and fewer co-occurrences
   than expected.

`search` runs the last two stages, and `job` ranks their result.
"""
