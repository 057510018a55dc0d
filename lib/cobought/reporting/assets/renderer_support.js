// The interface of a job's renderer, and the functions that renderers share.

/**
 * The script that `ReportContent.renderer` names declares one, as the constant `renderer`.
 * @typedef {object} Renderer
 * @property {string} sideSeparator - The text between the two sides in a rule's title.
 * @property {(rule: Rule) => string} describeSignificance - The text of the rule's tag.
 * @property {(rule: Rule) => Array<Node | string>} describeFinding - The rule as a sentence.
 * @property {(rule: Rule) => string[]} listDetails - Further sentences, for the dialog.
 * @property {?SecondSample} secondSample
 * @property {TableColumn[]} columns - The numeric columns of the table and of the download.
 * @property {Array<{x: PlotAxis, y: PlotAxis}>} plots - Scatter plots.
 */

/**
 * Other baskets in which the rules were counted. The dialog shows both samples side by side.
 * @typedef {object} SecondSample
 * @property {string} prefix - The prefix of its four count columns.
 * @property {string} title
 * @property {string} firstSampleTitle
 * @property {(rule: Rule) => string} [describeOutcome]
 */

/**
 * @typedef {object} TableColumn
 * @property {string} title
 * @property {(rule: Rule) => ?number} getValue - The value to sort by and to download.
 * @property {(value: ?number, rule: Rule) => string} format
 */

/**
 * @typedef {object} PlotAxis
 * @property {string} title
 * @property {(rule: Rule) => number} getValue
 * @property {boolean} [isLogarithmic]
 */

/** Return a function that computes a measure of a rule, from the count columns with `prefix`. */
function createMeasureGetter(measureName, prefix = "") {
  return (rule) => measures[measureName](getCounts(rule, prefix));
}

const getConfidence = createMeasureGetter("confidence");
const getLift = createMeasureGetter("lift");

/** Create a table column that shows one of the job's value columns. */
function createValueColumn(title, columnName, format = formatCount) {
  return { title, getValue: (rule) => rule[columnName], format };
}

function createBoldItems(itemIndexes) {
  return createElement("b", formatItems(itemIndexes));
}

/** Return a sentence, or an empty string for a rule that was not tested. */
function describePValue(rule) {
  if (rule.p_adjusted === null) return "";
  const hasUnderflowed = rule.p_adjusted === 0;
  return `Adjusted p-value: ${hasUnderflowed ? "below 1e-300" : rule.p_adjusted}.`;
}
