// Decode the data that report_data.py embeds, and read rules from it.

/**
 * A rule, pair or comparison. It also has the job's value columns, such as `n_both`.
 * @typedef {object} Rule
 * @property {number} index - Its position in `data.rules`, in which the best rule is first.
 * @property {number[]} antecedent - Indexes into `data.itemLabels`.
 * @property {number[]} consequent - Indexes into `data.itemLabels`.
 * @property {number} segment_index - An index into `data.segmentLabels`.
 * @property {boolean} passes_filter
 */

/** Decode Base64, then gzip, then JSON. */
function decompressJson(base64Text) {
  const bytes = Uint8Array.from(atob(base64Text), (character) => character.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(stream).json();
}

/** Convert an object of equally long arrays to an array of objects, each with its `index`. */
function convertColumnsToRows(columns) {
  const names = Object.keys(columns);
  const [firstColumn] = Object.values(columns);
  return firstColumn.map((_, index) => {
    const row = { index };
    for (const name of names) row[name] = columns[name][index];
    return row;
  });
}

/** Set each rule's antecedent or consequent to its slice of `concatenatedItems`. */
function assignSide(rules, side, concatenatedItems) {
  const lengthColumn = `${side}_length`;
  let start = 0;
  for (const rule of rules) {
    const end = start + rule[lengthColumn];
    rule[side] = concatenatedItems.slice(start, end);
    start = end;
  }
}

async function loadData() {
  const json = await decompressJson(getElement("data").textContent);
  const rules = convertColumnsToRows(json.rules);
  assignSide(rules, "antecedent", json.antecedent_items);
  assignSide(rules, "consequent", json.consequent_items);
  return {
    rules,
    itemTotals: convertColumnsToRows(json.item_totals),
    itemLabels: json.item_labels,
    itemIds: json.item_ids,
    segmentLabels: json.segment_labels,
  };
}

const data = await loadData();

/** Whether any rule has a value in this column. */
function hasColumn(name) {
  return data.rules.some((rule) => rule[name] !== undefined && rule[name] !== null);
}

/** Return the argument of the functions in `measures`, from the columns with this prefix. */
function getCounts(rule, prefix = "") {
  return {
    total: rule[`${prefix}n`],
    antecedent: rule[`${prefix}n_antecedent`],
    consequent: rule[`${prefix}n_consequent`],
    both: rule[`${prefix}n_both`],
  };
}

/** Join the labels of the items: "tea + jam". */
function formatItems(itemIndexes) {
  return itemIndexes.map((itemIndex) => data.itemLabels[itemIndex]).join(" + ");
}

/** Name the rule's segment, as in "store north". A run without segments gives an empty string. */
function formatSegment(rule) {
  if (!config.segmentLabel) return "";
  return `${config.segmentLabel} ${data.segmentLabels[rule.segment_index]}`;
}
