// The parts of a rule's display that the findings, the table and the dialog share.

function formatTitle(rule) {
  return formatItems(rule.antecedent) + renderer.sideSeparator + formatItems(rule.consequent);
}

/** Create the tag of the rule's segment, if it has one, and the tag of its significance. */
function createTags(rule) {
  const className = rule.passes_filter ? "tag passing" : "tag failing";
  const significanceTag = createElement("span", renderer.describeSignificance(rule), { className });
  const segment = formatSegment(rule);
  if (!segment) return [significanceTag];
  const segmentTag = createElement("span", segment, { className: "tag" });
  return [segmentTag, " ", significanceTag];
}

/** Create a button that calls `onSelect` with the rule's index. */
function createRuleButton(rule, children, onSelect) {
  return createElement("button", children, {
    type: "button",
    className: "rule-button",
    onclick: () => onSelect(rule.index),
  });
}
