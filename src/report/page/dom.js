// Making elements. A string always becomes text, never markup.

/**
 * @template {Element} E
 * @param {E} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} T
 * @param {T} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** @type {(classes: string, ...children: (Child | Child[])[]) => HTMLDivElement} */
export const div = (classes, ...children) => html("div", { class: classes }, ...children);

/** @type {(classes: string, ...children: (Child | Child[])[]) => HTMLSpanElement} */
export const span = (classes, ...children) => html("span", { class: classes }, ...children);

/** @type {(element: Element, ...children: (Child | Child[])[]) => void} */
export const refill = (element, ...children) => {
  element.replaceChildren();
  filled(element, {}, children);
};

/** @type {(attributes: Attributes, action: () => void, ...children: Child[]) => HTMLButtonElement} */
export const button = (attributes, action, ...children) => {
  const element = html("button", { type: "button", ...attributes }, ...children);
  element.addEventListener("click", (event) => {
    event.stopPropagation();
    action();
  });
  return element;
};

/** A table of a few rows. @type {(headings: string[], rows: Child[][]) => HTMLTableElement} */
export const plainTable = (headings, rows) => {
  const head = headings.map((heading) => html("th", { scope: "col" }, heading));
  const cells = rows.map((row) => row.map((cell) => html("td", {}, cell)));
  const body = cells.map((row) => html("tr", {}, row));
  return html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body));
};

/** Whether a key is for the browser or a text field, and so no shortcut. @param {KeyboardEvent} event */
export function isForeignKey(event) {
  const isTyping = event.target instanceof Element && event.target.matches("select, [type=search]");
  return isTyping || event.ctrlKey || event.metaKey || event.altKey;
}

/**
 * Adds an item to the list that a map has for a key.
 * @template K, V
 * @param {Map<K, V[]>} map
 * @param {K} key
 * @param {V} item
 */
export function addTo(map, key, item) {
  const list = map.get(key);
  if (list) list.push(item);
  else map.set(key, [item]);
}
