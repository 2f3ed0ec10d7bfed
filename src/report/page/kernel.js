import { Assembly } from "./assembly.js";
import { changeView, diffView } from "./changes.js";
import { Chart } from "./chart.js";
import { Choice } from "./choice.js";
import { Code } from "./code.js";
import { div, html } from "./dom.js";
import { findingsView } from "./findings.js";
import { graphView } from "./graph.js";
import { inspector } from "./inspector.js";
import { loopsView } from "./loops.js";
import { resources } from "./resources.js";
import { record, routeTo } from "./route.js";
import { SourcePane } from "./source.js";
import { Tabs } from "./tabs.js";

/** One kernel: its resources, and its code if the report has that. */
export class KernelView {
  /** What each key does here. @type {Record<string, (() => void) | undefined>} */
  keys = {};
  /** @type {Choice | undefined} */
  #choice;
  /** @type {Tabs} */
  #tabs;

  /**
   * @param {Build} build
   * @param {Kernel} kernel
   * @param {Page | undefined} page
   */
  constructor(build, kernel, page) {
    this.kernel = kernel;
    const findings = build.findings.filter(({ entry }) => entry === kernel.entry);
    const others = tabsAbout(build, kernel, findings);
    this.element = div("view", resources(kernel, page?.analysis));
    if (!page) {
      const absent = { name: "code", title: "Code", make: () => whyNoCode(kernel) };
      this.#tabs = new Tabs([absent, ...others], () => this.#record(false));
      this.element.append(this.#tabs.element);
      return;
    }
    const code = new Code(page, findings);
    const choice = new Choice(code);
    const chart = new Chart(kernel, code, choice);
    const assembly = new Assembly(code, choice, chart.showWindow);
    const source =
      page.files.length > 0 ? new SourcePane(code, choice, build.no_source) : undefined;
    const noLines =
      "This kernel has no source lines. Compile it with -g or -gline-tables-only to get them.";
    /** @type {import("./tabs.js").Tab[]} */
    const tabs = [
      {
        name: "loops",
        title: "Loops",
        count: page.analysis.loops.length,
        make: () => loopsView(code, choice),
      },
      { name: "graph", title: "Graph", make: () => graphView(code, choice) },
    ];
    const make = () => source?.element ?? div("sheet", html("p", {}, noLines));
    const hasText = page.files.some((file) => file.lines);
    tabs.splice(hasText ? 0 : tabs.length, 0, { name: "source", title: "Source", make });
    this.#tabs = new Tabs([...tabs, ...others], () => this.#record(false));
    if (source) this.#tabs.bar.append(source.chooser);
    this.element.append(
      chart.element,
      div("split", this.#tabs.element, assembly.element),
      inspector(code, choice),
    );
    this.#choice = choice;
    choice.watch((isJump) => this.#record(isJump));
    this.keys = {
      p: () => chart.goToPeak(),
      n: () => choice.step(1),
      N: () => choice.step(-1),
      r: () => choice.nextOperand(),
      c: () => this.element.classList.toggle("code-only"),
      a: () => assembly.listing.focus(),
      s: () => {
        this.#tabs.show("source");
        this.#record(false);
        source?.listing.focus();
      },
      Escape: () => choice.chooseOperand(undefined),
    };
  }

  /** @param {Route} route */
  show(route) {
    this.#tabs.show(route.tab);
    this.#choice?.restore(route);
  }

  /** @param {boolean} isJump */
  #record(isJump) {
    record({ ...routeTo(this.kernel), tab: this.#tabs.shown, ...this.#choice?.route() }, isJump);
  }
}

/** The tabs that need no code. @type {(build: Build, kernel: Kernel, findings: Finding[]) => import("./tabs.js").Tab[]} */
function tabsAbout(build, kernel, findings) {
  const tabs = [];
  if (findings.length > 0) {
    tabs.push({
      name: "findings",
      title: "Findings",
      count: findings.length,
      make: () => findingsView(build, findings),
    });
  }
  const { rows = [], against = "" } = build.changes ?? {};
  const change = rows.find(({ entry }) => entry === kernel.entry);
  if (change)
    tabs.push({ name: "changes", title: "Changes", make: () => changeView(change, against) });
  const lines = change?.diff;
  if (lines?.length) tabs.push({ name: "diff", title: "Diff", make: () => diffView(lines) });
  return tabs;
}

/** @param {Kernel} kernel */
function whyNoCode({ name, instructions }) {
  if (instructions === undefined) {
    return div(
      "sheet",
      html("p", {}, "A report shows the code of AMD kernels only, and only where the file has it."),
    );
  }
  const how =
    "This report doesn't have this kernel's code. To get it, make the report again and give --kernel this name:";
  return div("sheet", html("p", {}, how), html("pre", {}, name));
}
