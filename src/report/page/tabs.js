import { button, div, html, span } from "./dom.js";
import { number } from "./words.js";

/** @typedef {{ name: string, title: string, count?: number, make: () => HTMLElement }} Tab */

/** Panes that share a place. Each is made when it is first shown. */
export class Tabs {
  /** @type {Map<Tab, HTMLElement>} */
  #panes = new Map();
  #tabs;
  #buttons;

  /**
   * @param {Tab[]} tabs
   * @param {() => void} onChoose
   */
  constructor(tabs, onChoose) {
    this.#tabs = tabs;
    this.shown = tabs[0].name;
    const choose = (/** @type {number} */ position) => {
      const at = (position + tabs.length) % tabs.length;
      this.show(tabs[at].name);
      this.#buttons[at].focus();
      onChoose();
    };
    this.#buttons = tabs.map(({ title, count }, at) => {
      const badge = count !== undefined && span("count", number(count));
      const element = button({ role: "tab" }, () => choose(at), title, badge);
      element.addEventListener("keydown", ({ key, altKey }) => {
        if (key === "ArrowLeft" && !altKey) choose(at - 1);
        if (key === "ArrowRight" && !altKey) choose(at + 1);
      });
      return element;
    });
    this.bar = div("bar", html("div", { role: "tablist" }, this.#buttons));
    this.element = div("pane", this.bar);
  }

  /** Shows the first pane if none has the name. @param {string | undefined} name */
  show(name) {
    const shown = this.#tabs.find((tab) => tab.name === name) ?? this.#tabs[0];
    this.shown = shown.name;
    if (!this.#panes.has(shown)) {
      const pane = html("div", { role: "tabpanel", "aria-label": shown.title }, shown.make());
      this.#panes.set(shown, this.element.appendChild(pane));
    }
    for (const [tab, pane] of this.#panes) pane.hidden = tab !== shown;
    this.#buttons.forEach((element, at) => {
      element.ariaSelected = String(this.#tabs[at] === shown);
      element.tabIndex = this.#tabs[at] === shown ? 0 : -1;
    });
  }
}
