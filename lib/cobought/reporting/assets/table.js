// The sortable table of rules, which uses DataTables, and its download as CSV.

const BYTE_ORDER_MARK = "\ufeff"; // Excel detects UTF-8 from it
const FORMULA_START = new RegExp(config.formulaStartPattern, "g");

/** Import the embedded bundle of jQuery and DataTables. */
function importDataTables() {
  const source = JSON.parse(getElement("datatables").textContent);
  const blob = new Blob([source], { type: "text/javascript" });
  return import(URL.createObjectURL(blob));
}

/** Return the DataTables options of a column that sorts by a number. Null is the lowest value. */
function defineNumericColumn(title, getSortValue, renderCell) {
  function getCellData(rule, purpose) {
    if (purpose === "display") return renderCell(rule);
    return getSortValue(rule) ?? -Infinity;
  }
  return { title, type: "num", data: getCellData };
}

function defineTitleColumn(onSelect) {
  function renderCell(rule) {
    const button = createRuleButton(rule, formatTitle(rule), onSelect);
    return createElement("div", [button, " ", ...createTags(rule)]);
  }
  return defineNumericColumn("Products", (rule) => rule.index, renderCell);
}

/** @param {TableColumn} column */
function defineValueColumn({ title, getValue, format }) {
  const renderCell = (rule) => format(getValue(rule), rule);
  return {
    ...defineNumericColumn(title, getValue, renderCell),
    orderSequence: ["desc", "asc"],
    createdCell(cell) {
      cell.dataset.title = title; // on a narrow screen, the style sheet shows it in the cell
    },
  };
}

/** Create the empty table. Selecting a row calls `onSelect` with its rule's index. */
async function createTable(onSelect) {
  const { jQuery } = await importDataTables();
  return jQuery("#rules").DataTable({
    columns: [defineTitleColumn(onSelect), ...renderer.columns.map(defineValueColumn)],
    order: [],
    autoWidth: false,
    searching: false,
    layout: {
      topStart: null,
      topEnd: null,
      bottomStart: "info",
      bottomEnd: { paging: { type: "simple" } },
    },
    language: {
      emptyTable: `No ${config.rowNoun}s to list.`,
      info: "_START_ to _END_ of _TOTAL_",
      infoEmpty: "",
      paginate: { previous: "Previous", next: "Next" },
    },
  });
}

function listCsvColumns() {
  const columns = [];
  if (config.segmentLabel) {
    const getSegment = (rule) => data.segmentLabels[rule.segment_index];
    columns.push({ title: config.segmentLabel, getValue: getSegment });
  }
  columns.push(
    { title: "First", getValue: (rule) => formatItems(rule.antecedent) },
    { title: "Second", getValue: (rule) => formatItems(rule.consequent) },
    { title: "Significance", getValue: renderer.describeSignificance },
    ...renderer.columns,
  );
  return columns;
}

function formatCsvCell(value) {
  if (typeof value !== "string") return Number.isFinite(value) ? String(value) : "";
  // A spreadsheet does not evaluate a cell that starts with an apostrophe.
  const literalText = value.replace(FORMULA_START, "'");
  return `"${literalText.replaceAll('"', '""')}"`;
}

/** Download the rows of all the table's pages, in its current order. */
function downloadCsv(table) {
  const columns = listCsvColumns();
  const rules = table.rows({ order: "applied" }).data().toArray();
  const header = columns.map((column) => column.title);
  const rows = rules.map((rule) => columns.map((column) => column.getValue(rule)));
  const lines = [header, ...rows].map((cells) => cells.map(formatCsvCell).join(","));

  const blob = new Blob([BYTE_ORDER_MARK, lines.join("\r\n")], { type: "text/csv" });
  const fileName = `${config.rowNoun}s.csv`;
  const anchor = createElement("a", [], { href: URL.createObjectURL(blob), download: fileName });
  anchor.click();
}
