import { div, html, isForeignKey } from "./dom.js";

/** Rows beyond the edges that are kept ready for scrolling. */
const SPARE_ROWS = 12;
let listCount = 0;

/**
 * @typedef {object} ListOptions
 * @property {string} label
 * @property {number} rowHeight in pixels
 * @property {HTMLElement} [head] stays above the rows
 * @property {(index: number) => HTMLElement} render
 * @property {(index: number) => boolean} [isSkipped] whether the keys pass over a row
 * @property {(index: number) => void} [onMove] the cursor was put on a row
 * @property {(index: number) => void} [onEnter]
 * @property {(index: number) => void} [onClick] in place of `onMove`
 * @property {(first: number, end: number) => void} [onScroll]
 */

/** A scrolling list with a cursor. Only the rows in view exist, so its length doesn't matter. */
export class List {
  cursor = -1;
  length = 0;
  #options;
  #id = `list${listCount++}`;
  #rows = html("div", { class: "rows", role: "rowgroup" });
  #extent = div("extent", this.#rows);
  #first = 0;
  #end = 0;
  /** A hidden element forgets how far it was scrolled, and can't be scrolled. */
  #top = 0;
  /** @type {number | undefined} */
  #toReveal;

  /** @param {ListOptions} options */
  constructor(options) {
    this.#options = options;
    const attributes = { class: "list", role: "grid", tabindex: 0, "aria-label": options.label };
    options.head?.classList.add("head");
    options.head?.setAttribute("role", "row");
    this.element = html("div", attributes, options.head, this.#extent);
    this.element.style.setProperty("--row", `${options.rowHeight}px`);
    this.element.addEventListener("scroll", () => this.#draw());
    this.element.addEventListener("keydown", (event) => this.#onKey(event));
    new ResizeObserver(() => {
      this.element.scrollTop = this.#top;
      if (this.#toReveal !== undefined) this.reveal(this.#toReveal);
      this.#draw();
    }).observe(this.element);
  }

  /** Starts again with other rows. @param {number} length */
  reset(length) {
    this.length = length;
    this.cursor = -1;
    this.#top = 0;
    this.element.scrollTop = 0;
    this.element.ariaRowCount = String(length);
    this.#extent.style.height = `${length * this.#options.rowHeight}px`;
    this.redraw();
  }

  redraw() {
    if (this.#rows.contains(document.activeElement)) this.element.focus();
    this.#rows.replaceChildren();
    this.#end = this.#first;
    this.#draw();
    if (this.cursor < 0) this.element.removeAttribute("aria-activedescendant");
    else this.element.setAttribute("aria-activedescendant", `${this.#id}-${this.cursor}`);
  }

  /** Scrolls a little to a row near the edge, and shows a far one with its surroundings. @param {number} index */
  reveal(index) {
    const { rowHeight } = this.#options;
    const height = this.#height();
    this.#toReveal = height > 0 ? undefined : index;
    if (height <= 0) return;
    const top = index * rowHeight;
    const now = this.element.scrollTop;
    const nearest = Math.min(Math.max(now, top + rowHeight - height), Math.max(top - rowHeight, 0));
    const isNear = Math.abs(nearest - now) <= 2 * rowHeight;
    this.element.scrollTop = isNear
      ? nearest
      : top - Math.floor(height / 3 / rowHeight) * rowHeight;
    this.#top = this.element.scrollTop;
  }

  #height() {
    return this.element.clientHeight - (this.#options.head?.offsetHeight ?? 0);
  }

  #draw() {
    const { rowHeight, onScroll } = this.#options;
    const height = this.#height();
    if (height <= 0) return;
    this.#top = this.element.scrollTop;
    const firstSeen = Math.floor(this.#top / rowHeight);
    const endSeen = Math.min(Math.ceil((this.#top + height) / rowHeight), this.length);
    const first = Math.max(firstSeen - SPARE_ROWS, 0);
    const end = Math.min(endSeen + SPARE_ROWS, this.length);
    if (first >= this.#end || end <= this.#first) {
      this.#rows.replaceChildren();
      this.#first = this.#end = first;
    }
    for (; this.#first < first; this.#first++) this.#rows.firstChild?.remove();
    for (; this.#end > end; this.#end--) this.#rows.lastChild?.remove();
    while (this.#first > first) this.#rows.prepend(this.#row(--this.#first));
    while (this.#end < end) this.#rows.append(this.#row(this.#end++));
    this.#rows.style.top = `${first * rowHeight}px`;
    onScroll?.(firstSeen, endSeen);
  }

  /** @param {number} index */
  #row(index) {
    const row = this.#options.render(index);
    row.id = `${this.#id}-${index}`;
    row.role = "row";
    row.ariaRowIndex = String(index + 1);
    row.ariaSelected = String(index === this.cursor);
    for (const cell of row.children) cell.role = "gridcell";
    row.addEventListener("click", () => {
      // The click that ends a drag would redraw the text that was just selected.
      if (getSelection()?.isCollapsed === false) return;
      this.cursor = index;
      (this.#options.onClick ?? this.#options.onMove)?.(index);
      this.redraw();
    });
    return row;
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (event.target !== this.element || isForeignKey(event) || this.length === 0) return;
    const { rowHeight, isSkipped, onMove, onEnter } = this.#options;
    if (event.key === "Enter" && this.cursor >= 0) return onEnter?.(this.cursor);
    const page = Math.floor(this.#height() / rowHeight) - 1;
    const all = this.length + 1;
    /** @type {Record<string, number | undefined>} */
    const steps = { ArrowDown: 1, j: 1, ArrowUp: -1, k: -1, PageDown: page, PageUp: -page };
    const step = { ...steps, End: all, Home: -all }[event.key];
    if (!step) return;
    event.preventDefault();
    const from = this.cursor >= 0 ? this.cursor : Math.floor(this.#top / rowHeight) - 1;
    let index = Math.min(Math.max(from + step, 0), this.length - 1);
    if (isSkipped?.(index)) index += step > 0 || index === 0 ? 1 : -1;
    this.cursor = index;
    this.reveal(index);
    onMove?.(index);
    this.redraw();
  }
}
