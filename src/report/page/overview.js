import { changesView } from "./changes.js";
import { div, html, span } from "./dom.js";
import { findingsView } from "./findings.js";
import { kernelTable } from "./kernel-table.js";
import { record } from "./route.js";
import { Tabs } from "./tabs.js";
import { counted, number, size } from "./words.js";

const MOST_BARS = 30;

/** Each way to divide the bytes, its title, and what it counts. @type {[Size["by"], string, string][]} */
const SIZE_VIEWS = [
  ["target", "GPU code by target", "code object"],
  ["section", "GPU code by section", ""],
  ["file", "The file as it is stored", ""],
  ["member", "GPU code by file", "code object"],
  ["kernel", "Kernels, with the instances of a template together", "kernel"],
];

/** @type {(parts: Size[]) => number} */
const totalBytes = (parts) => parts.reduce((sum, part) => sum + part.bytes, 0);

/** @type {(parts: Size[], title: string, unit: string) => HTMLElement} */
function sizeBars(parts, title, unit) {
  const total = totalBytes(parts);
  const rest = parts.slice(MOST_BARS);
  /** @type {Omit<Size, "by">[]} */
  const shown = parts.slice(0, MOST_BARS);
  if (rest.length > 0) shown.push({ name: counted(rest.length, "other"), bytes: totalBytes(rest) });
  const bars = shown.map(({ name, bytes, count }) => [
    html("span", { class: "name", title: name }, name),
    span("meter", html("i", { style: `width:${(100 * bytes) / (total || 1)}%` })),
    span("number", size(bytes)),
    span("number dim", unit !== "" && count !== undefined && counted(count, unit)),
  ]);
  return html("section", { class: "card" }, html("h2", {}, title), div("bars", bars.flat()));
}

/** @param {Build} build */
function sizesView({ sizes, name: folder }) {
  const shortened = (/** @type {Size} */ part) =>
    part.name.startsWith(folder)
      ? { ...part, name: part.name.slice(folder.length).replace(/^\//, "") }
      : part;
  const cards = SIZE_VIEWS.map(([by, title, unit]) => {
    const parts = sizes.filter((part) => part.by === by);
    return (
      parts.length > 0 && sizeBars(by === "member" ? parts.map(shortened) : parts, title, unit)
    );
  });
  return div("sheet", div("sizes", cards));
}

/** @param {Build} build */
function notesView({ notes, source_files, version }) {
  const items = notes.map(({ severity, message }) =>
    html("p", {}, span(`chip ${severity === "error" ? "bad" : "warn"}`, severity), " ", message),
  );
  const sources =
    source_files.length > 0 ? "It has lines of these source files:" : "It has no source text.";
  return div(
    "sheet",
    items,
    html(
      "p",
      {},
      `gpuobj ${version} made this report by reading the code. Nothing in it was measured on a GPU. `,
      sources,
    ),
    source_files.length > 0 && html("pre", {}, source_files.join("\n")),
  );
}

/** Which kernels have a page with their code, and why those. @param {Build} build */
function pagesSentence({ kernels, pages, chosen, changes }) {
  if (pages.length === kernels.length) return "";
  const candidates = chosen ?? kernels.filter((kernel) => kernel.instructions !== undefined).length;
  const some = `The table has every kernel, and the report has the code of ${number(pages.length)}`;
  if (kernels.every((kernel) => kernel.instructions === undefined))
    return "The table has every kernel. A report shows the code of AMD kernels only, and there are none.";
  if (pages.length === candidates)
    return `${some}: ${chosen === null ? "the AMD kernels" : "those chosen with --kernel"}.`;
  const among = chosen === null ? "" : ` of the ${number(chosen)} chosen with --kernel`;
  const reasons = `findings, ${changes ? "changes, " : ""}concerns, spills and size`;
  return `${some}: the most notable${among} by ${reasons}. Their names are blue.`;
}

/** @type {(value: string, title: string, tone?: string) => HTMLElement} */
export const tile = (value, title, tone = "") =>
  div("tile", span(`value ${tone}`, value), span("dim", title));

/** @param {Build} build */
function buildSummary(build) {
  const { kernels, findings, sizes, notes, linted } = build;
  const targets = sizes.filter((part) => part.by === "target");
  const countTile = (/** @type {number} */ count, /** @type {string} */ title, tone = "bad") =>
    tile(number(count), title, count > 0 ? tone : "");
  const errors = findings.filter((finding) => finding.severity === "error").length;
  const spilling = kernels.filter(
    (it) => it.vgpr_spills || it.sgpr_spills || it.spill_bytes,
  ).length;
  const canTellSpills = kernels.some((it) => (it.vgpr_spills ?? it.spill_bytes) !== undefined);
  const damage = notes.filter((note) => note.severity === "error").length;
  const chips = targets.map(({ name, bytes }) => span("chip", name, " ", span("dim", size(bytes))));
  return div(
    "summary",
    div(
      "tiles",
      tile(number(kernels.length), "Kernels"),
      tile(size(totalBytes(targets)), "GPU code"),
      canTellSpills && countTile(spilling, "Kernels that spill", "warn"),
      linted !== null && countTile(errors, "Lint errors"),
      linted !== null && countTile(findings.length - errors, "Lint warnings", "warn"),
      html("div", { class: "targets", role: "group", "aria-label": "Targets" }, chips),
    ),
    html("p", { class: "dim" }, pagesSentence(build)),
    damage > 0 &&
      html(
        "p",
        { class: "bad" },
        `Part of the input could not be read. Notes has ${counted(damage, "error")}.`,
      ),
  );
}

/** The first page: all of the build. */
export class OverviewView {
  #tabs;

  /** @param {Build} build */
  constructor(build) {
    const { kernels, findings, changes, notes } = build;
    /** @type {import("./tabs.js").Tab[]} */
    const tabs = [
      { name: "kernels", title: "Kernels", count: kernels.length, make: () => kernelTable(build) },
      {
        name: "findings",
        title: "Findings",
        count: build.linted ? findings.length : undefined,
        make: () => findingsView(build, findings),
      },
      { name: "sizes", title: "Sizes", make: () => sizesView(build) },
      { name: "notes", title: "Notes", count: notes.length, make: () => notesView(build) },
    ];
    if (changes) {
      const make = () => changesView(build, changes);
      tabs.unshift({ name: "changes", title: "Changes", count: changes.rows.length, make });
    }
    /** @type {Tabs} */
    const all = new Tabs(tabs, () => record({ view: all.shown }, false));
    this.#tabs = all;
    this.element = div("view", buildSummary(build), all.element);
  }

  /** @param {Route} route */
  show(route) {
    this.#tabs.show(route.view);
  }
}
