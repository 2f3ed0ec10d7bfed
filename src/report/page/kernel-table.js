import { html, span } from "./dom.js";
import { Grid, shareOf, textColumn, widthOf } from "./grid.js";
import { go, link, routeTo } from "./route.js";
import { concernTone, figureText, figureTone, titleOf } from "./words.js";

/** A column is shown if some kernel has a value other than 0. @type {Figure[]} */
const TABLE_FIGURES = [
  "occupancy",
  "vgprs",
  "agprs",
  "peak_vectors",
  "sgprs",
  "grf_count",
  "simd_width",
  "registers",
  "vgpr_spills",
  "sgpr_spills",
  "spill_bytes",
  "total_lds_bytes",
  "scratch_bytes",
  "stack_bytes",
  "local_bytes",
  "code_bytes",
];

/** A kernel's name in a table. It is blue if the report has its code. @type {(kernel: Kernel, tab?: string) => HTMLElement} */
export function kernelLink(kernel, tab) {
  const { page, demangled, label } = kernel;
  const attributes = {
    class: page === undefined ? "name no-page" : "name",
    title: demangled,
    tabindex: -1,
  };
  return link({ ...routeTo(kernel), tab }, attributes, label ?? demangled);
}

/** @param {Kernel[]} kernels */
function kernelColumns(kernels) {
  /** @type {import("./grid.js").GridColumn<Kernel>[]} */
  const columns = [
    {
      title: "Kernel",
      width: shareOf(kernels.map((it) => it.demangled)),
      key: (kernel) => kernel.label ?? kernel.demangled,
      cell: (kernel) => kernelLink(kernel),
    },
    textColumn("Target", widthOf(kernels.map((it) => it.target)), (it) => it.target),
  ];
  if (kernels.some((it) => it.place)) {
    columns.push(textColumn("File", shareOf(kernels.map((it) => it.place)), (it) => it.place));
  }
  const isShown = (/** @type {Figure} */ figure) =>
    kernels.some((it) => it[figure] || (it[figure] === 0 && figure === "occupancy"));
  for (const figure of TABLE_FIGURES.filter(isShown)) {
    columns.push({
      title: titleOf(figure),
      digits: figureText(
        kernels.reduce((a, b) => ((b[figure] ?? 0) > (a[figure] ?? 0) ? b : a)),
        figure,
      ).length,
      key: (kernel) => kernel[figure],
      cell: (kernel) => span(figureTone(kernel, figure), figureText(kernel, figure)),
    });
  }
  if (kernels.some((it) => it.concern)) {
    columns.push({
      title: "Concern",
      width: widthOf(kernels.map((it) => it.concern?.message)),
      key: ({ concern, entry }) => concern && entry,
      cell: ({ concern }) => concern && span(concernTone(concern.kind), concern.message),
    });
  }
  return columns;
}

/** Every kernel, those that most deserve a look first. @param {Build} build */
export function kernelTable({ kernels, pages }) {
  const targets = [...new Set(kernels.flatMap((kernel) => kernel.target ?? []))].sort();
  const options = targets.map((name) => html("option", { value: name }, name));
  const all = html("option", { value: "" }, "All targets");
  const target = html("select", { "aria-label": "Target" }, all, options);
  const withPage = html("input", { type: "checkbox" });
  const grid = new Grid({
    label: "Kernels",
    rows: kernels,
    columns: kernelColumns(kernels),
    text: (it) => [it.demangled, it.name, it.target, it.place, it.concern?.message].join(" "),
    open: (kernel) => go(routeTo(kernel)),
    controls: [
      targets.length > 1 && target,
      pages.length > 0 &&
        pages.length < kernels.length &&
        html("label", {}, withPage, "Only those with code"),
    ],
  });
  grid.admits = (kernel) =>
    (target.value === "" || target.value === kernel.target) &&
    (!withPage.checked || kernel.page !== undefined);
  for (const control of [target, withPage]) control.addEventListener("change", () => grid.update());
  return grid.element;
}
