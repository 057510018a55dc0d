// Select the rules that match the search box, the segment and the filter, and describe the result.

const MAX_DESCRIBED_ITEMS = 3;
// A segment's value in the URL has this prefix, because an empty value means all segments.
const SEGMENT_PREFIX = ":";

/**
 * @typedef {object} SearchResult
 * @property {Rule[]} matchingRules - The rules that match the query and the segment.
 * @property {Rule[]} visibleRules - Those that also pass the filter, if it is on.
 * @property {object[]} itemTotals - The rows of `data.itemTotals` that match.
 * @property {boolean} isFiltered - Whether the filter is on.
 */

/** Remove accents and case. */
function normalizeText(text) {
  return text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
}

const itemSearchTexts = data.itemLabels.map((label, itemIndex) => {
  const itemId = data.itemIds?.[itemIndex] ?? "";
  return normalizeText(`${label} ${itemId}`);
});

/**
 * Return the predicates `matchesItem` and `matchesRule`. If any item contains every word of the
 * query, a rule must have such an item. Otherwise each word may be in another of the rule's items.
 */
function createMatcher(query) {
  const words = normalizeText(query).split(/\s+/).filter(Boolean);
  if (words.length === 0) return { matchesItem: () => false, matchesRule: () => true };

  const hasAllWords = itemSearchTexts.map((text) => words.every((word) => text.includes(word)));
  const isSingleItemQuery = hasAllWords.includes(true);
  const matchesItem = (itemIndex) => hasAllWords[itemIndex];

  function matchesRule(rule) {
    const itemIndexes = [...rule.antecedent, ...rule.consequent];
    if (isSingleItemQuery) return itemIndexes.some(matchesItem);
    const texts = itemIndexes.map((itemIndex) => itemSearchTexts[itemIndex]);
    return words.every((word) => texts.some((text) => text.includes(word)));
  }
  return { matchesItem, matchesRule };
}

/** @returns {SearchResult} */
function searchRules({ query, segment, isFiltered }) {
  const { matchesItem, matchesRule } = createMatcher(query);
  const segmentLabel = segment.slice(SEGMENT_PREFIX.length);
  const isInSegment = (row) => !segment || data.segmentLabels[row.segment_index] === segmentLabel;

  const matchingRules = data.rules.filter((rule) => isInSegment(rule) && matchesRule(rule));
  const visibleRules = matchingRules.filter((rule) => !isFiltered || rule.passes_filter);
  const itemTotals = data.itemTotals.filter(
    (row) => isInSegment(row) && matchesItem(row.item_index),
  );
  return { matchingRules, visibleRules, itemTotals, isFiltered };
}

/** Say how many rules are visible, how many the filter hides, and how many the report omits. */
function describeSearchResult(result) {
  const sentences = [describeVisibleCount(result)];
  const hiddenCount = result.matchingRules.length - result.visibleRules.length;
  if (hiddenCount > 0) {
    sentences.push(`Clear “${config.filterTitle}” to see ${formatCount(hiddenCount)} more.`);
  }

  const isAnyRuleVisible = result.visibleRules.length > 0;
  const includedRules = isAnyRuleVisible ? result.visibleRules : result.matchingRules;
  const totalColumn = isAnyRuleVisible && result.isFiltered ? "passing_count" : "rule_count";
  sentences.push(...describeOmittedRules(result.itemTotals, totalColumn, includedRules));
  return joinSentences(sentences);
}

function describeVisibleCount({ visibleRules, matchingRules, itemTotals, isFiltered }) {
  const noun = config.rowNoun;
  if (visibleRules.length > 0) return `${formatQuantity(visibleRules.length, noun)} in view.`;
  if (itemTotals.length === 0 && matchingRules.length === 0) {
    return `No product with a ${noun} on this page matches.`;
  }
  return isFiltered ? `No ${noun} that passes the filter matches.` : `No ${noun} matches.`;
}

/** For the items with the most rules, compare the run's `totalColumn` with `includedRules`. */
function describeOmittedRules(itemTotals, totalColumn, includedRules) {
  const totalByItem = new Map(); // summed over the segments
  for (const row of itemTotals) {
    const subtotal = totalByItem.get(row.item_index) ?? 0;
    totalByItem.set(row.item_index, subtotal + row[totalColumn]);
  }
  const itemIndexes = [...totalByItem.keys()];
  itemIndexes.sort((first, second) => totalByItem.get(second) - totalByItem.get(first));

  const sentences = [];
  for (const itemIndex of itemIndexes.slice(0, MAX_DESCRIBED_ITEMS)) {
    const includedCount = includedRules.filter((rule) => containsItem(rule, itemIndex)).length;
    const omittedCount = totalByItem.get(itemIndex) - includedCount;
    if (omittedCount > 0) {
      sentences.push(
        `For ${data.itemLabels[itemIndex]}, the run has ${formatCount(omittedCount)} more ` +
          `than the ${formatCount(includedCount)} here.`,
      );
    }
  }
  return sentences;
}

function containsItem(rule, itemIndex) {
  return rule.antecedent.includes(itemIndex) || rule.consequent.includes(itemIndex);
}
