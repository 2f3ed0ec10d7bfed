import { addTo, button, div, html, plainTable, refill, span } from "./dom.js";
import { fileName, number, titleOf } from "./words.js";

const MOST_LOOP_INDENT = 6;

/** The kinds of work that have a column if the kernel does any. */
const WORK_COLUMNS = {
  matrix: "Matrix",
  load: "Loads",
  store: "Stores",
  lds: "LDS",
  wait: "Waits",
  barrier: "Barriers",
};

/** @type {Record<string, string | undefined>} */
const WORK_TITLES = {
  ...WORK_COLUMNS,
  valu: "VALU",
  salu: "SALU",
  smem: "SMEM",
  agpr_copy: "AGPR copies",
};

/** @param {Loop} loop */
function loopLines({ source }) {
  if (!source) return "";
  const last = source.last_line > source.first_line ? `–${source.last_line}` : "";
  return `${fileName(source.file)}:${source.first_line}${last}`;
}

/**
 * A row for each loop, and the opcodes of the loop around the chosen instruction.
 * @param {import("./code.js").Code} code
 * @param {import("./choice.js").Choice} choice
 */
export function loopsView(code, choice) {
  const { analysis, work } = code.page;
  /** @type {(counts: Counts, kind: string) => number} */
  const countOf = ({ mnemonics }, kind) =>
    Object.entries(mnemonics).reduce(
      (sum, [name, count]) => sum + (work[name] === kind ? count : 0),
      0,
    );
  const columns = Object.entries(WORK_COLUMNS).filter(([kind]) => countOf(analysis, kind) > 0);
  /** @type {(count: number, tone?: string) => HTMLElement} */
  const figure = (count, tone = "") => span(count > 0 ? tone : "dim", number(count));
  const hasScalarSpills = analysis.sgpr_spill_stores + analysis.sgpr_spill_loads > 0;
  const figures = (/** @type {Counts} */ counts) => [
    figure(counts.instructions),
    figure(counts.spill_stores, "bad"),
    figure(counts.spill_loads, "bad"),
    ...(hasScalarSpills
      ? [figure(counts.sgpr_spill_stores + counts.sgpr_spill_loads, "warn")]
      : []),
    ...columns.map(([kind]) => figure(countOf(counts, kind))),
  ];
  const rows = analysis.loops.map((loop) => {
    const label = button(
      { class: "link" },
      () => choice.jump(code.labels.get(loop.label)),
      loop.label,
    );
    const style = `padding-left:${Math.min(loop.depth - 1, MOST_LOOP_INDENT)}em`;
    return [
      html("span", { style }, label, " ", span("dim", loopLines(loop))),
      ...figures(loop),
      figure(loop.peak_vectors),
    ];
  });
  const table = plainTable(
    [
      "Loop",
      "Instr.",
      "Spills",
      "Reloads",
      ...(hasScalarSpills ? ["SGPR spills, reloads"] : []),
      ...columns.map(([, title]) => title),
      "Peak live",
    ],
    [...rows, ["Outside loops", ...figures(analysis.outside_loops), ""]],
  );

  /** @param {Counts} counts */
  function opcodes({ mnemonics }) {
    /** @type {Map<string, string[]>} */
    const byWork = new Map();
    for (const [name, count] of Object.entries(mnemonics).sort(([, a], [, b]) => b - a)) {
      addTo(byWork, work[name], `${number(count)}\u00a0${name}`);
    }
    return [...byWork].flatMap(([kind, names]) => [
      html("dt", { class: `work-${kind}` }, WORK_TITLES[kind] ?? titleOf(kind)),
      html("dd", { class: "opcodes" }, names.join(", ")),
    ]);
  }

  const details = div("");
  choice.watch(() => {
    const head = choice.at === undefined ? undefined : code.blockOf[choice.at]?.loop_head;
    const at = analysis.loops.findIndex((loop) => loop.label === head);
    table.querySelector(".current")?.classList.remove("current");
    table.tBodies[0].rows[at]?.classList.add("current");
    const title = at < 0 ? "Opcodes of the whole kernel" : `Opcodes of the loop ${head}`;
    refill(details, html("h2", {}, title), html("dl", {}, opcodes(analysis.loops[at] ?? analysis)));
  });
  const how = "These count code, not how often it runs. A loop includes those inside it.";
  return div("sheet", table, html("p", { class: "dim" }, how), details);
}
