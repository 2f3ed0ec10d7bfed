import { button, div, html, span } from "./dom.js";
import { List } from "./list.js";
import { number } from "./words.js";

const GRID_ROW_HEIGHT = 28;

/**
 * @template Row
 * @typedef {object} GridColumn
 * @property {string} title
 * @property {string} [width] that of a column of text; a column of numbers has none
 * @property {number} [digits] how many characters a column of numbers has room for
 * @property {(row: Row) => number | string | undefined} key what it is sorted by
 * @property {(row: Row) => Child} cell
 */

/**
 * A table of any length to sort and filter.
 * @template Row
 */
export class Grid {
  /** A further condition on the rows. Call `update` when its answers change. @type {(row: Row) => boolean} */
  admits = () => true;
  /** @type {Row[]} */
  #shown = [];
  /** @type {Map<Row, string>} */
  #texts = new Map();
  #sorted;
  #options;
  #list;
  #headings;
  #search = html("input", { type: "search", placeholder: "Filter  /", "aria-label": "Filter" });
  #count = html("span", { class: "dim", role: "status" });

  /**
   * @param {object} options
   * @param {string} options.label
   * @param {Row[]} options.rows
   * @param {GridColumn<Row>[]} options.columns
   * @param {(row: Row) => string} options.text what the filter's words are looked for in
   * @param {(row: Row) => void} options.open
   * @param {Child[]} [options.controls]
   */
  constructor(options) {
    const { label, rows, columns, open, controls } = options;
    this.#options = options;
    this.#sorted = rows;
    const classes = columns.map(({ width }) => (width ? "" : "number"));
    this.#headings = columns.map(({ title }, at) => {
      const sort = button({}, () => this.#sortBy(at), title);
      return html("span", { role: "columnheader", class: classes[at] }, sort);
    });
    const cells = (/** @type {Row} */ row) =>
      columns.map(({ cell }, at) => span(classes[at], cell(row)));
    this.#list = new List({
      label,
      rowHeight: GRID_ROW_HEIGHT,
      head: div("", this.#headings),
      render: (index) => div("", cells(this.#shown[index])),
      onClick: (index) => open(this.#shown[index]),
      onEnter: (index) => open(this.#shown[index]),
    });
    const table = this.#list.element;
    table.classList.add("table");
    const widths = columns.map(
      ({ width, digits = 0 }) => width ?? `calc(${Math.max(digits, 6)}ch + 14px)`,
    );
    table.style.setProperty("--columns", widths.join(" "));
    this.#search.addEventListener("input", () => this.update());
    this.#search.addEventListener("keydown", ({ key }) => {
      if (key === "Enter" || key === "ArrowDown") table.focus();
    });
    this.element = div("stack", div("tools", this.#search, controls, this.#count), table);
    this.update();
  }

  update() {
    const words = this.#search.value.toLowerCase().split(/\s+/).filter(Boolean);
    this.#shown = this.#sorted.filter(
      (row) => this.admits(row) && words.every((word) => this.#textOf(row).includes(word)),
    );
    this.#count.textContent = `${number(this.#shown.length)} of ${number(this.#sorted.length)}`;
    this.#list.reset(this.#shown.length);
  }

  /** @param {Row} row */
  #textOf(row) {
    const text = this.#texts.get(row) ?? this.#options.text(row).toLowerCase();
    this.#texts.set(row, text);
    return text;
  }

  /** Numbers start from the largest, and rows without a value are always last. @param {number} column */
  #sortBy(column) {
    const { key, width } = this.#options.columns[column];
    const before = this.#headings[column].ariaSort;
    const isAscending = before ? before === "descending" : width !== undefined;
    for (const heading of this.#headings) heading.ariaSort = null;
    this.#headings[column].ariaSort = isAscending ? "ascending" : "descending";
    const keyed = this.#options.rows.map((row) => ({ row, value: key(row) }));
    keyed.sort(({ value: a }, { value: b }) => {
      if (a === b) return 0;
      if (a === undefined || b === undefined) return a === undefined ? 1 : -1;
      return a < b === isAscending ? -1 : 1;
    });
    this.#sorted = keyed.map(({ row }) => row);
    this.update();
  }
}

/**
 * A column of text, which shows all of it when the pointer rests on it.
 * @template Row
 * @param {string} title
 * @param {string} width
 * @param {(row: Row) => string | undefined} key
 * @returns {GridColumn<Row>}
 */
export function textColumn(title, width, key) {
  return { title, width, key, cell: (row) => html("span", { title: key(row) }, key(row)) };
}

/** @type {(texts: (string | undefined)[]) => number} */
export const longest = (texts) =>
  texts.reduce((most, text) => Math.max(most, text?.length ?? 0), 0);

/** A width that fits the longest of some texts. @type {(texts: (string | undefined)[]) => string} */
export const widthOf = (texts) => `calc(${Math.min(Math.max(longest(texts), 6), 36)}ch + 12px)`;

/** A width for names, which share the room that is left. @type {(texts: string[]) => string} */
export const shareOf = (texts) =>
  `minmax(${Math.min(longest(texts) + 8, 24)}ch, ${Math.min(longest(texts) + 1, 64)}fr)`;
