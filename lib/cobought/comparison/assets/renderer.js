// The report's sentences, columns and plot for `compare`. "Here" is the rule's group of baskets,
// and "elsewhere" is all other groups together.

const REST_PREFIX = "rest_";
const getRestConfidence = createMeasureGetter("confidence", REST_PREFIX);
const getRestLift = createMeasureGetter("lift", REST_PREFIX);

function describeSignificance(rule) {
  if (!rule.passes_filter) return "no clear difference";
  const direction = rule.ratio > 1 ? "stronger" : "weaker";
  return `${config.filterLabel}: ${direction} here`;
}

function describeFinding(rule) {
  const confidence = formatPercent(getConfidence(rule));
  const restConfidence = formatPercent(getRestConfidence(rule));
  return [
    createBoldItems(rule.antecedent),
    " with ",
    createBoldItems(rule.consequent),
    `: ${confidence} of baskets with the first contain both here, `,
    `against ${restConfidence} elsewhere.`,
  ];
}

/** @type {Renderer} */
const renderer = {
  sideSeparator: " → ",
  describeSignificance,
  describeFinding,
  listDetails: (rule) => [describePValue(rule)],
  secondSample: { prefix: REST_PREFIX, title: "Elsewhere", firstSampleTitle: "Here" },
  columns: [
    createValueColumn("Baskets", "n_both"),
    { title: "Confidence here", getValue: getConfidence, format: formatPercent },
    { title: "Confidence elsewhere", getValue: getRestConfidence, format: formatPercent },
    createValueColumn("Strength ratio", "ratio", formatNumber),
  ],
  plots: [
    {
      x: { title: "lift elsewhere", getValue: getRestLift, isLogarithmic: true },
      y: { title: "lift here", getValue: getLift, isLogarithmic: true },
    },
  ],
};
