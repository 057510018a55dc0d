"""Frequent itemset search by Parallel FP-Growth (PFP; Li, Wang, Zhang, Zhang and Chang, 2008).

The stages, in order:

1. Parallel counting (`item_counts`): count each item, and keep the frequent ones.
2. Ranking (`search_space`, `vocabulary`): number the frequent items by descending count. This is
   the paper's F-list, and an item's index in it is its *rank*. Later stages see only ranks.
3. Grouping (`sharding`): partition the ranks into *shards*, the groups of the paper's G-list. A
   shard owns the itemsets whose highest rank, normally the rarest item, is one of its ranks.
4. Parallel FP-Growth (`numba_engine`): sort each basket by rank, and send each shard the prefix
   that ends at the basket's last item of that shard. These are the *group-dependent conditional
   transactions*. They contain every occurrence of the shard's itemsets, so each shard runs
   FP-Growth independently. `mllib_engine` gets the same itemsets from Spark's implementation.
5. Subset look-up (`batches`): a rule needs the counts of its itemset's subsets, which other shards
   own. Each batch of itemsets requests them. This replaces the paper's top-k aggregation, and the
   itemsets never reach the driver.
6. Indexing (`itemset_index`): load a batch into a trie whose nodes point to their subsets, from
   which rules and measures are computed within one task. `itemset_tables` builds the output table.

`criteria` holds the thresholds and constraints, and `limits` stops a search that is too large.

A *segment* is a subset of the baskets that is mined separately, such as one store's. An item has a
different rank in each segment, so one search covers all segments.
"""
