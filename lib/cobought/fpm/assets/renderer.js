// The report's sentences, columns and plots for the rules of `mine` and the pairs of `pairs`.

const VALIDATION_PREFIX = "later_";
// Without a confidence interval, a rule is weaker if it keeps less than this of its confidence.
const MIN_CONFIDENCE_RATIO = 0.8;
const hasValidation = hasColumn("confirmed");

function describeSignificance(rule) {
  if (rule.significant === null) return "not tested";
  if (rule.passes_filter) {
    // Where the basket-size test has no result, the filter uses the significance test.
    return rule.beyond_basket_size === null ? "significant" : config.filterLabel;
  }
  return rule.significant ? `significant, not ${config.filterLabel}` : "not significant";
}

function describeFinding(rule) {
  const quantities = [formatQuantity(rule.n_both, "basket")];
  if (rule.n_customers) quantities.push(formatQuantity(rule.n_customers, "customer"));
  if (rule.extra_value > 0) {
    quantities.push(`and ${formatCount(rule.extra_value)} of ${config.valueColumn} beyond chance`);
  }
  const consequentSupport = rule.n_consequent / rule.n;
  return [
    `${formatPercent(getConfidence(rule))} of baskets with `,
    createBoldItems(rule.antecedent),
    " also contain ",
    createBoldItems(rule.consequent),
    `, against ${formatPercent(consequentSupport)} of all baskets. ${quantities.join(", ")}.`,
  ];
}

function listDetails(rule) {
  const sentences = [];
  if (rule.confidence_low !== null) {
    const lowerBound = formatPercent(rule.confidence_low);
    const upperBound = formatPercent(rule.confidence_high);
    sentences.push(`The true confidence is likely between ${lowerBound} and ${upperBound}.`);
  }
  const reverseConfidence = formatPercent(rule.n_both / rule.n_consequent);
  sentences.push(`In the opposite direction, the confidence is ${reverseConfidence}.`);
  sentences.push(describePValue(rule));
  return sentences;
}

/** Return null if the rule was not validated, or no validation basket has its antecedent. */
function getValidationConfidence(rule) {
  const counts = getCounts(rule, VALIDATION_PREFIX);
  return counts.antecedent ? measures.confidence(counts) : null;
}

function describeValidation(rule) {
  if (rule.confirmed === null) return "not validated";
  const validationConfidence = getValidationConfidence(rule);
  if (validationConfidence === null) return "not sold";
  if (!rule.confirmed) return "not confirmed";
  const lowerBound = rule.confidence_low ?? MIN_CONFIDENCE_RATIO * getConfidence(rule);
  return validationConfidence < lowerBound ? "confirmed, but weaker" : "confirmed";
}

function formatValidation(confidence, rule) {
  const outcome = describeValidation(rule);
  return confidence === null ? outcome : `${formatPercent(confidence)}, ${outcome}`;
}

/** List the table's columns. The optional ones appear only if the run computed them. */
function listColumns() {
  const columns = [createValueColumn("Baskets", "n_both")];
  if (hasColumn("n_customers")) columns.push(createValueColumn("Customers", "n_customers"));
  columns.push({ title: "Confidence", getValue: getConfidence, format: formatPercent });
  if (hasValidation) {
    columns.push({
      title: "Validated confidence",
      getValue: getValidationConfidence,
      format: formatValidation,
    });
  }
  columns.push({ title: "Lift", getValue: getLift, format: formatNumber });
  if (hasColumn("extra_value")) columns.push(createValueColumn("Extra value", "extra_value"));
  return columns;
}

const validationSample = {
  prefix: VALIDATION_PREFIX,
  title: "Validation",
  firstSampleTitle: "Mined",
  describeOutcome: describeValidation,
};

/** @type {Renderer} */
const renderer = {
  sideSeparator: " → ",
  describeSignificance,
  describeFinding,
  listDetails,
  secondSample: hasValidation ? validationSample : null,
  columns: listColumns(),
  plots: [
    {
      x: { title: "lift", getValue: getLift, isLogarithmic: true },
      y: { title: "cosine", getValue: createMeasureGetter("cosine") },
    },
    {
      x: { title: "imbalance ratio", getValue: createMeasureGetter("imbalance_ratio") },
      y: { title: "Kulczynski", getValue: createMeasureGetter("kulczynski") },
    },
  ],
};
