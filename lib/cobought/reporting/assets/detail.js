// The dialog of one rule: its description, its counts in a second sample, and its measures. A
// slider scales the number of null baskets, which contain neither side of the rule.

const NULL_BASKET_FACTORS = [0, 0.01, 0.1, 0.3, 1, 3, 10, 100, 1000];
const SAMPLE_STATISTICS = [
  { title: "Baskets with the antecedent", format: (counts) => formatCount(counts.antecedent) },
  { title: "Baskets with both", format: (counts) => formatCount(counts.both) },
  { title: "Confidence", format: (counts) => formatPercent(measures.confidence(counts)) },
  { title: "Lift", format: (counts) => formatNumber(measures.lift(counts)) },
];

/** Open the dialog with `rule`, or close it if `rule` is undefined. */
function renderDetail(rule) {
  const dialog = getElement("detail");
  if (!rule) {
    dialog.close();
    return;
  }
  getElement("detail-title").textContent = formatTitle(rule);
  getElement("description").replaceChildren(
    createElement("p", createTags(rule)),
    createElement("p", renderer.describeFinding(rule)),
    createElement("p", joinSentences(renderer.listDetails(rule)), { className: "muted" }),
    ...createSampleComparison(rule, renderer.secondSample),
  );
  const hasCounts = Boolean(getCounts(rule).total);
  getElement("statistics").hidden = !hasCounts;
  if (hasCounts) resetSlider(rule);
  if (!dialog.open) dialog.showModal();
}

/** Create the elements that compare the rule in its own baskets and in `secondSample`. */
function createSampleComparison(rule, secondSample) {
  if (!secondSample) return [];
  const { prefix, title, firstSampleTitle, describeOutcome } = secondSample;
  const elements = [];
  if (describeOutcome) elements.push(createElement("p", `${title}: ${describeOutcome(rule)}.`));

  const firstCounts = getCounts(rule);
  const secondCounts = getCounts(rule, prefix);
  if (secondCounts.total !== null) {
    const header = createHeaderRow(["Statistic", firstSampleTitle, title]);
    const rows = SAMPLE_STATISTICS.map((statistic) =>
      createBodyRow(statistic.title, [firstCounts, secondCounts].map(statistic.format)),
    );
    elements.push(createElement("table", [header, ...rows]));
  }
  return elements;
}

/** Move the slider to the observed number of null baskets, and connect it to `rule`. */
function resetSlider(rule) {
  const slider = getElement("null-baskets");
  const renderAtSliderValue = () => renderStatistics(rule, NULL_BASKET_FACTORS[slider.value]);
  slider.max = NULL_BASKET_FACTORS.length - 1;
  slider.value = NULL_BASKET_FACTORS.indexOf(1);
  slider.oninput = renderAtSliderValue;
  renderAtSliderValue();
}

/** Show the contingency table and the measures, with the null baskets multiplied by `factor`. */
function renderStatistics(rule, factor) {
  const observedCounts = getCounts(rule);
  const { total, antecedent, consequent, both } = observedCounts;
  const unionCount = antecedent + consequent - both;
  const observedNullCount = total - unionCount;
  // Zero cannot be scaled up, so without null baskets a factor above 1 multiplies the total.
  const baseCount = observedNullCount === 0 && factor > 1 ? total : observedNullCount;
  const nullCount = Math.round(factor * baseCount);

  getElement("contingency-table").replaceChildren(
    createHeaderRow(["Baskets", "with the consequent", "without"]),
    createBodyRow("with the antecedent", [both, antecedent - both].map(formatCount)),
    createBodyRow("without", [consequent - both, nullCount].map(formatCount)),
  );

  const counts = { ...observedCounts, total: unionCount + nullCount };
  const measureNames = Object.keys(measures);
  const unaffectedNames = measureNames.filter(ignoresNullBaskets);
  const affectedNames = measureNames.filter((name) => !ignoresNullBaskets(name));
  renderMeasures("unaffected-measures", "Unaffected measures", unaffectedNames, counts);
  renderMeasures("affected-measures", "Affected measures", affectedNames, counts);
}

function ignoresNullBaskets(measureName) {
  return config.nullInvariantMeasures.includes(measureName) || measureName === "confidence";
}

function renderMeasures(tableId, caption, measureNames, counts) {
  const rows = measureNames.map((name) => {
    const value = measures[name](counts);
    return createBodyRow(name.replaceAll("_", " "), [formatNumber(value)]);
  });
  getElement(tableId).replaceChildren(createElement("caption", caption), ...rows);
}
