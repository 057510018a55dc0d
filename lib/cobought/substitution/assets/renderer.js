// The report's sentences, columns and plot for the pairs of `substitutes`.

function describeSignificance(pair) {
  const passedTests = [];
  if (pair.passes_filter) passedTests.push(config.filterLabel);
  if (pair.significant) passedTests.push("significant");
  return passedTests.length > 0 ? passedTests.join(", ") : "not significant";
}

function describeFinding(pair) {
  return [
    `${formatCount(pair.n_shared_customers)} customers buy both `,
    createBoldItems(pair.antecedent),
    " and ",
    createBoldItems(pair.consequent),
    `, against ${formatNumber(pair.expected_shared_customers)} expected by chance. `,
    `Yet ${formatQuantity(pair.n_both, "basket")} contained both, `,
    `against ${formatNumber(pair.expected_both)} expected from their habits.`,
  ];
}

/** @type {Renderer} */
const renderer = {
  sideSeparator: " or ",
  describeSignificance,
  describeFinding,
  listDetails: (pair) => [describePValue(pair)],
  secondSample: null,
  columns: [
    createValueColumn("Customers of both", "n_shared_customers"),
    createValueColumn("Customers expected", "expected_shared_customers", formatNumber),
    createValueColumn("Baskets with both", "n_both"),
    createValueColumn("Baskets expected", "expected_both", formatNumber),
  ],
  plots: [
    {
      x: {
        title: "customers of both, observed / expected",
        getValue: (pair) => pair.n_shared_customers / pair.expected_shared_customers,
        isLogarithmic: true,
      },
      y: {
        title: "baskets with both, observed / expected",
        getValue: (pair) => pair.n_both / pair.expected_both,
      },
    },
  ],
};
