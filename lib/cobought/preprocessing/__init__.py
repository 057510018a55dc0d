"""Convert input rows to cleaned, dictionary-encoded blocks of baskets.

Input takes three steps, in this order. Each uses the result of the step before it, and never calls
a later step.

1. Open the input: `cobought.io` returns an `InputTable`.
2. Resolve the column configuration: `column_resolution` returns a `ResolvedInput`, which says what
   each column holds. It uses

   - `layouts`, to decide what one row is and which columns hold items;
   - `customers`, to detect the customer column;
   - `row_preparation`, to filter the rows and make their key columns consistent;
   - `derived_columns` and `id_hashing`, to add the internal columns;
   - `discretization` and `quantiles`, to fit the encodings of a wide table's columns.

3. Build baskets: `basket_building` returns a cached `BasketDataset`. Its stages are

   - `item_expressions`, which selects each row's items in Spark;
   - `basket_block`, `long_layout` and `wide_layout`, which pack rows into blocks;
   - `basket_assembly` and `part_merging`, which join the lines of each basket in the long layout;
   - `cleaning`, which normalizes, excludes and deduplicates items;
   - `dataset_statistics`, `basket_counts` and `fingerprints`, which cache and count the blocks;
   - `placeholder_customers`, which discards customer ids that stand for many people.

`config`, `counters`, `numeric_values` and `splits` hold the definitions that the steps share.
`item_table` and `item_catalog` read the optional table of item labels and groups, and `diagnostics`
writes the summary's warnings about the input.
"""
