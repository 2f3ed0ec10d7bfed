import { div, html, span } from "./dom.js";
import { tile } from "./overview.js";
import { concernTone, counted, figureText, figureTone, titleOf } from "./words.js";

/** @type {Figure[]} */
const PAGE_FIGURES = [
  "occupancy",
  "vgprs",
  "agprs",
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
  "workgroup_size",
  "wavefront_size",
  "instructions",
  "code_bytes",
];

/** A kernel's resources, its advice, and what its figures leave out. @type {(kernel: Kernel, analysis?: Analysis) => HTMLElement} */
export function resources(kernel, analysis) {
  const { concern, advice, limited_by } = kernel;
  const tiles = PAGE_FIGURES.filter((figure) => kernel[figure] !== undefined).map((figure) =>
    tile(figureText(kernel, figure), titleOf(figure), figureTone(kernel, figure)),
  );
  const caveats = [...(analysis?.unknown ?? [])];
  if (analysis?.calls)
    caveats.push(`the code of what it calls (${counted(analysis.calls, "call")}) is not shown`);
  return html(
    "section",
    { class: "summary", "aria-label": "Resources" },
    div("tiles", tiles),
    html(
      "p",
      {},
      concern && span(`chip ${concernTone(concern.kind)}`, concern.message),
      limited_by &&
        span(
          "chip",
          `${titleOf(limited_by)} ${limited_by.endsWith("prs") ? "limit" : "limits"} the waves`,
        ),
      advice && span("advice", advice),
    ),
    analysis?.estimate && html("p", { class: "dim" }, `Estimate: ${analysis.estimate}.`),
    caveats.length > 0 && html("p", { class: "warn" }, `Incomplete: ${caveats.join("; ")}.`),
  );
}
