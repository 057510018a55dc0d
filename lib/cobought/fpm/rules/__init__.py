"""Association rules: their counts, scores and order.

A rule X -> Y has an *antecedent* X and a *consequent* Y. Its measures are functions of a 2x2
contingency table, given by four counts: all baskets, and those with X, with Y, and with both.

A *generalization* of the rule omits items from X. Following Webb (2007, "Discovering significant
patterns"), a rule is *productive* if its confidence is higher than that of its generalizations. The
significance test compares it with each immediate generalization, which omits one item x, by testing
x against Y among the baskets that contain the rest of X. So a rule is always counted together with
these generalizations.

Newly mined rules pass through these stages:

1. `counting` adds customer and value totals (`aggregates`) to the batches of the search, if the
   baskets have customers or values.
2. `tables` generates each batch's rules, with their counts and those of their generalizations.
3. `scoring` computes the measures, confidence intervals and tests in a pandas UDF.
4. `ranking` filters and orders the scored rules.

Existing rules can be applied to other baskets. `encoding` converts their items to ranks,
`rule_batches` lists the itemsets that their tests need, and `recounting` counts those in each
*stratum*: a group of baskets, such as one week's, that a test controls for or compares.

`schema` defines the columns of the rule table, and `pair_conversion` those of the pair tables.
"""
