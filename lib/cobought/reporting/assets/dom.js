// Create and find elements. Strings become text nodes, so users' text is never parsed as HTML.

function getElement(id) {
  return document.getElementById(id);
}

/**
 * @param {string} tagName
 * @param {Node | string | Array<Node | string>} children
 * @param {object} properties - DOM properties, such as `className` and `onclick`.
 */
function createElement(tagName, children, properties = {}) {
  const element = document.createElement(tagName);
  Object.assign(element, properties);
  element.append(...[children].flat());
  return element;
}

function createHeaderRow(titles) {
  const cells = titles.map((title) => createElement("th", title));
  return createElement("tr", cells);
}

function createBodyRow(title, values) {
  const valueCells = values.map((value) => createElement("td", value));
  return createElement("tr", [createElement("th", title), ...valueCells]);
}
