// Connect the controls and start the page. The URL's fragment is the only state, and everything is
// rendered from it, so that the Back button and a reload restore the same view. Its parameters:
//   q        the text of the search box
//   segment  SEGMENT_PREFIX and the selected segment
//   all      present if the filter is off
//   rule     the index of the rule in the dialog

const MAX_FINDINGS = 4;

const table = await createTable(openDetail);
const searchBox = getElement("search");
const segmentSelector = getElement("segment"); // null for a run without segments
const filterCheckbox = getElement("filter");
let visibleRules = [];
let renderedCriteriaJson = null;

function readUrlParameters() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** Change parameters of the URL, and render the page. An empty string removes a parameter. */
function updateUrl(changes, { replacesHistoryEntry = false } = {}) {
  const parameters = { ...readUrlParameters(), ...changes };
  const entries = Object.entries(parameters).filter(([, value]) => value !== "");
  const url = `#${new URLSearchParams(entries)}`;
  const historyState = { isOpenedFromList: "rule" in changes };
  if (replacesHistoryEntry) {
    history.replaceState(historyState, "", url);
  } else {
    history.pushState(historyState, "", url);
  }
  renderPage();
}

function openDetail(ruleIndex) {
  updateUrl({ rule: ruleIndex });
}

/** Remove the rule from the URL after its dialog has closed. */
function handleDetailClosed() {
  if (readUrlParameters().rule === undefined) return;
  if (history.state?.isOpenedFromList) {
    history.back();
  } else {
    updateUrl({ rule: "" }, { replacesHistoryEntry: true });
  }
}

function renderPage() {
  const parameters = readUrlParameters();
  const criteria = {
    query: parameters.q ?? "",
    segment: parameters.segment ?? "",
    isFiltered: !parameters.all,
  };
  // Rendering the same rules again would reset the table's page and lose the keyboard focus.
  const criteriaJson = JSON.stringify(criteria);
  if (criteriaJson !== renderedCriteriaJson) renderRules(criteria);
  renderedCriteriaJson = criteriaJson;
  renderControls(criteria);
  renderDetail(data.rules[parameters.rule]);
}

function renderControls({ query, segment, isFiltered }) {
  if (searchBox.value !== query) searchBox.value = query; // an assignment can move the caret
  if (segmentSelector) segmentSelector.value = segment;
  filterCheckbox.checked = isFiltered;
}

function renderRules(criteria) {
  const result = searchRules(criteria);
  visibleRules = result.visibleRules;
  getElement("status").textContent = describeSearchResult(result);
  // A search shows a product's best rules even if none passes the filter. Their tags say so.
  const showsHiddenRules = criteria.query !== "" && visibleRules.length === 0;
  renderFindings(showsHiddenRules ? result.matchingRules : visibleRules);
  table.clear();
  table.rows.add(visibleRules);
  table.draw();
  renderPlots(visibleRules);
}

function renderFindings(rules) {
  const listItems = rules.slice(0, MAX_FINDINGS).map((rule) => {
    const children = [...renderer.describeFinding(rule), " ", ...createTags(rule)];
    return createElement("li", createRuleButton(rule, children, openDetail));
  });
  getElement("findings").replaceChildren(...listItems);
}

function setUpSegmentSelector() {
  const labels = [...data.segmentLabels];
  labels.sort((first, second) => first.localeCompare(second, "en", { numeric: true }));
  const options = labels.map((label) => new Option(label || "(empty)", SEGMENT_PREFIX + label));
  segmentSelector.append(...options);
  segmentSelector.onchange = () => updateUrl({ segment: segmentSelector.value });
}

function handleSearchInput() {
  // Only the first character of a query adds a history entry.
  const replacesHistoryEntry = Boolean(readUrlParameters().q);
  updateUrl({ q: searchBox.value }, { replacesHistoryEntry });
}

function startPage() {
  if (segmentSelector) setUpSegmentSelector();
  searchBox.oninput = handleSearchInput;
  filterCheckbox.onchange = () => updateUrl({ all: filterCheckbox.checked ? "" : "1" });
  getElement("controls").onsubmit = (event) => event.preventDefault();
  getElement("download").onclick = () => downloadCsv(table);
  getElement("close").onclick = () => getElement("detail").close();
  getElement("detail").onclose = handleDetailClosed;
  addEventListener("popstate", renderPage);
  addEventListener("pageshow", renderPage);

  // The user may have typed while the page was loading.
  if (searchBox.value) updateUrl({ q: searchBox.value }, { replacesHistoryEntry: true });
  renderPage();
  loadPlotsLazily(() => visibleRules, openDetail);
}

startPage();
