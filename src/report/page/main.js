import { button, div, html, isForeignKey, refill, span } from "./dom.js";
import { KernelView } from "./kernel.js";
import { OverviewView } from "./overview.js";
import { followRoutes, go, leadsTo, link } from "./route.js";
import { readBuild, readPage } from "./unpack.js";
import { counted, fileName } from "./words.js";

const KEY_HELP = [
  ["↑ ↓ j k", "Move in a table or a listing; so do Page Up, Page Down, Home and End"],
  ["Enter", "Open the kernel, follow the branch, or go to the source line's next instruction"],
  ["Alt+←", "Go back, as with the browser's button"],
  ["/", "Filter the table, or find text in the assembly"],
  ["p", "Go to the peak of the chart"],
  ["r", "Mark the reads and writes of each of the instruction's registers in turn"],
  ["n N", "Go to the next or the previous marked instruction"],
  ["Esc", "Stop marking a register or a text"],
  ["a s", "Put the keyboard in the assembly or the source"],
  ["c", "Hide or show the resources and the chart, to make room for the code"],
  ["o", "Go to the overview"],
  ["t", "Switch between light and dark"],
];

function helpDialog() {
  const keys = KEY_HELP.flatMap(([key, action]) => [
    html("dt", {}, html("kbd", {}, key)),
    html("dd", {}, action),
  ]);
  const close = button({ class: "control" }, () => dialog.close(), "Close");
  /** @type {HTMLDialogElement} */
  const dialog = html(
    "dialog",
    { "aria-label": "Keys" },
    html("h2", {}, "Keys"),
    html("dl", {}, keys),
    close,
  );
  return dialog;
}

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme
    ? dataset.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
}

/** The frame, which shows the overview or one kernel. */
class App {
  #build;
  #heading = html("h1");
  #main = html("main");
  #help = helpDialog();
  /** @type {OverviewView | undefined} */
  #overview;
  /** @type {KernelView | undefined} */
  #kernelView;
  /** @type {Route | undefined} */
  #latest;

  /** @param {Build} build */
  constructor(build) {
    this.#build = build;
    const tone = build.notes.some(({ severity }) => severity === "error") ? "bad" : "warn";
    const header = html(
      "header",
      {},
      span("brand", "gpuobj"),
      this.#heading,
      build.notes.length > 0 &&
        link({ view: "notes" }, { class: `chip ${tone}` }, counted(build.notes.length, "note")),
      button({ class: "control" }, switchTheme, "Light or dark"),
      button({ class: "control" }, () => this.#help.showModal(), "Keys"),
    );
    document.body.append(header, this.#main, this.#help);
    addEventListener("keydown", (event) => this.#onKey(event));
  }

  /** @param {Route} route */
  async show(route) {
    this.#latest = route;
    const { kernels, changes, findings } = this.#build;
    const isOneKernelAll =
      kernels[0]?.page === 0 && kernels.length === 1 && !changes && findings.length === 0;
    if (route.kernel === undefined && (route.view || !isOneKernelAll))
      return this.#showOverview(route);
    const kernel =
      route.kernel === undefined ? kernels[0] : kernels.find((it) => leadsTo(route, it));
    if (!kernel) {
      this.#showOverview(route);
      const notice = html(
        "p",
        { class: "notice lost" },
        `The link is to a kernel that this report doesn't have: ${route.kernel}`,
      );
      return this.#overview?.element.prepend(notice);
    }
    if (this.#kernelView?.kernel === kernel) return this.#kernelView.show(route);
    const page = kernel.page === undefined ? undefined : await readPage(kernel.page);
    if (this.#latest === route) this.#showKernel(new KernelView(this.#build, kernel, page), route);
  }

  /** @param {Route} route */
  #showOverview(route) {
    const { name } = this.#build;
    this.#kernelView = undefined;
    this.#overview ??= new OverviewView(this.#build);
    this.#overview.element.querySelector(".lost")?.remove();
    this.#overview.show(route);
    document.title = `${fileName(name)} · gpuobj`;
    refill(this.#heading, span("name", name));
    this.#present(this.#overview.element, "[role=tabpanel]:not([hidden]) .list");
  }

  /** @type {(view: KernelView, route: Route) => void} */
  #showKernel = (view, route) => {
    const { demangled, target, place } = view.kernel;
    this.#kernelView = view;
    view.show(route);
    document.title = `${demangled} · gpuobj`;
    refill(
      this.#heading,
      link({ view: "kernels" }, { title: "The overview (o)" }, fileName(this.#build.name)),
      span("dim", "›"),
      html("span", { class: "name", title: demangled }, demangled),
      target && span("chip", target),
      place && span("chip", place),
    );
    this.#present(view.element, ".assembly");
  };

  /** @type {(view: HTMLElement, focus: string) => void} */
  #present = (view, focus) => {
    if (view.parentElement !== this.#main) this.#main.replaceChildren(view);
    /** @type {HTMLElement | null} */ (view.querySelector(focus))?.focus({ preventScroll: true });
  };

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    if (isForeignKey(event) || this.#help.open) return;
    const fields = [...this.#main.querySelectorAll("input")];
    /** @type {KernelView["keys"]} */
    const keys = {
      "/": () => fields.find((field) => field.type === "search" && field.offsetParent)?.focus(),
      "?": () => this.#help.showModal(),
      o: () => go({ view: "kernels" }),
      t: switchTheme,
      ...this.#kernelView?.keys,
    };
    const action = keys[event.key];
    if (action) event.preventDefault();
    action?.();
  }
}

/** @param {unknown} error */
function showFailure(error) {
  const message = "This can't be shown. The file is damaged, or the browser is too old.";
  document.body.prepend(div("notice", `${message} ${error}`));
  console.error(error);
}

try {
  const app = new App(await readBuild());
  followRoutes((route) => app.show(route).catch(showFailure));
} catch (error) {
  showFailure(error);
}
