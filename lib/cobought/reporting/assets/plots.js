// Scatter plots of the best visible rules. Plotly is slow to start, so it is loaded only when the
// plots are scrolled into view.

const MAX_PLOTTED_RULES = 1000;
const PASSING_MARKER = { size: 8, opacity: 0.7, color: "#1f6fb2", symbol: "circle" };
const FAILING_MARKER = { size: 8, opacity: 0.7, color: "#8a939e", symbol: "x-thin-open" };

const plotContainers = renderer.plots.map(() => createElement("div", []));
getElement("plots").append(...plotContainers);

/** Escape the characters that Plotly would interpret as HTML or LaTeX. */
function escapePlotlyText(text) {
  return text.replace(/[&<>$]/g, (character) => `&#${character.charCodeAt(0)};`);
}

function formatHoverText(rule) {
  const lines = [
    formatItems(rule.antecedent),
    renderer.sideSeparator + formatItems(rule.consequent),
    formatSegment(rule),
  ];
  return lines.filter(Boolean).map(escapePlotlyText).join("<br>");
}

function createTrace(plot, rules, marker) {
  return {
    x: rules.map(plot.x.getValue),
    y: rules.map(plot.y.getValue),
    customdata: rules.map((rule) => rule.index),
    text: rules.map(formatHoverText),
    hoverinfo: "text",
    mode: "markers",
    marker: { ...marker }, // Plotly may modify its input
  };
}

/** @param {PlotAxis} axis */
function createAxisLayout({ title, isLogarithmic }) {
  return { title: { text: title }, type: isLogarithmic ? "log" : "linear", automargin: true };
}

function createPlotLayout(plot) {
  return {
    xaxis: createAxisLayout(plot.x),
    yaxis: createAxisLayout(plot.y),
    height: 340,
    showlegend: false,
    margin: { l: 50, r: 10, t: 24, b: 44 },
    font: { family: "system-ui, sans-serif" },
  };
}

/** Plot the first of `rules`. It does nothing until Plotly is loaded. */
function renderPlots(rules) {
  if (!window.Plotly) return;
  const plottedRules = rules.slice(0, MAX_PLOTTED_RULES);
  const passingRules = plottedRules.filter((rule) => rule.passes_filter === true);
  const failingRules = plottedRules.filter((rule) => rule.passes_filter === false);
  renderer.plots.forEach((plot, plotIndex) => {
    const traces = [
      createTrace(plot, failingRules, FAILING_MARKER),
      createTrace(plot, passingRules, PASSING_MARKER),
    ];
    const options = { responsive: true, displayModeBar: false };
    Plotly.react(plotContainers[plotIndex], traces, createPlotLayout(plot), options);
  });
}

/** Load Plotly once the plots are visible. A click on a marker calls `onSelect` with its index. */
function loadPlotsLazily(getVisibleRules, onSelect) {
  const observer = new IntersectionObserver(([entry]) => {
    const plotlySource = getElement("plotly");
    if (!entry.isIntersecting || !plotlySource) return;
    observer.disconnect();
    document.body.append(createElement("script", plotlySource.textContent));
    renderPlots(getVisibleRules());
    for (const container of plotContainers) {
      container.on("plotly_click", ({ points: [point] }) => onSelect(point.customdata));
    }
  });

  const startObserving = () => observer.observe(getElement("plots"));
  if (document.readyState === "loading") {
    addEventListener("DOMContentLoaded", startObserving);
  } else {
    startObserving();
  }
}
