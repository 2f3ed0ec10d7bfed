import { div, html, plainTable, span } from "./dom.js";
import { Grid, longest, shareOf, textColumn, widthOf } from "./grid.js";
import { kernelLink } from "./kernel-table.js";
import { List } from "./list.js";
import { go, routeTo } from "./route.js";
import { counted, number, signed, titleOf } from "./words.js";

const MOST_OPCODES_NAMED = 6;

/** @type {(change: Change, measure: string) => number | undefined} */
function growth(change, measure) {
  const [before, after] = [change.old?.[measure], change.new?.[measure]];
  return typeof before === "number" && typeof after === "number" ? after - before : undefined;
}

/** @type {(measure: string, by: number) => string} */
const toneOfGrowth = (measure, by) => (by > 0 === (measure === "occupancy") ? "good" : "bad");

/** @type {(value: Measures[string]) => string} */
const measureText = (value) => (typeof value === "number" ? number(value) : String(value ?? "–"));

/** @type {(change: Change, measure: string) => string} */
function changeText(change, measure) {
  const now = measureText((change.new ?? change.old)?.[measure]);
  return growth(change, measure) ? `${measureText(change.old?.[measure])} → ${now}` : now;
}

/** @type {(change: Change, measure: string) => HTMLElement} */
function measureCell(change, measure) {
  const by = growth(change, measure);
  return span(by ? toneOfGrowth(measure, by) : "dim", changeText(change, measure));
}

/** @type {(change: Change) => string} */
const statusOf = ({ status, cause, former }) =>
  former ? `added, perhaps once ${former.name}` : cause ? `changed ${cause}` : status;

/** The kernels that differ from the older build's. @type {(build: Build, changes: Changes) => HTMLElement} */
export function changesView(build, { rows, same, against }) {
  const measures = new Set(rows.flatMap((row) => Object.keys(row.new ?? row.old ?? {})));
  measures.delete("uses_dynamic_stack");
  const matters = (/** @type {string} */ measure) =>
    rows.some((row) => growth(row, measure) ?? (row.new ?? row.old)?.[measure]);
  const nameCell = (/** @type {Change} */ { entry, demangled }) =>
    entry === undefined
      ? html("span", { title: demangled }, demangled)
      : kernelLink(build.kernels[entry], "changes");
  /** @type {import("./grid.js").GridColumn<Change>[]} */
  const columns = [
    {
      title: "Kernel",
      width: shareOf(rows.map((row) => row.demangled)),
      key: (row) => row.demangled,
      cell: nameCell,
    },
    textColumn("Target", widthOf(rows.map((row) => row.target)), (row) => row.target),
    textColumn("Status", widthOf(rows.map(statusOf)), statusOf),
  ];
  if (rows.some((row) => row.file)) {
    columns.push(textColumn("File", shareOf(rows.map((row) => row.file ?? "")), (row) => row.file));
  }
  for (const measure of [...measures].filter(matters)) {
    columns.push({
      title: titleOf(measure),
      digits: longest(rows.map((row) => changeText(row, measure))),
      key: (row) => growth(row, measure),
      cell: (row) => measureCell(row, measure),
    });
  }
  const summary = `Since ${against}, the worst change first. ${counted(same, "kernel")} did not change.`;
  return new Grid({
    label: "Changes",
    rows,
    columns,
    text: (row) => `${row.demangled} ${row.target} ${statusOf(row)} ${row.file ?? ""}`,
    open: ({ entry }) =>
      entry !== undefined && go({ ...routeTo(build.kernels[entry]), tab: "changes" }),
    controls: [span("dim", summary)],
  }).element;
}

/** @type {(before: Tally | null, after: Tally | null) => HTMLElement} */
function opcodeChanges(before, after) {
  const names = Object.keys({ ...before?.mnemonics, ...after?.mnemonics });
  const changed = names
    .map((name) => ({ name, by: (after?.mnemonics[name] ?? 0) - (before?.mnemonics[name] ?? 0) }))
    .filter(({ by }) => by !== 0)
    .sort((a, b) => Math.abs(b.by) - Math.abs(a.by));
  const named = changed
    .slice(0, MOST_OPCODES_NAMED)
    .map(({ name, by }) => `${signed(by)}\u00a0${name}`);
  const others = changed.length - named.length;
  return div("opcodes", named.join(", "), others > 0 && span("dim", ` and ${others} more`));
}

/** @param {NonNullable<Change["summary"]>} summary */
function partsTable(summary) {
  /** @type {(tally: Tally | null) => string} */
  const spills = (tally) => measureText(tally && tally.spill_stores + tally.spill_loads);
  const rows = summary.map(({ scope, old: before, new: after }) => [
    scope === "loop" ? `${before?.label ?? "–"} → ${after?.label ?? "–"}` : titleOf(scope),
    `${measureText(before?.instructions)} → ${measureText(after?.instructions)}`,
    `${spills(before)} → ${spills(after)}`,
    opcodeChanges(before, after),
  ]);
  return plainTable(["Part", "Instructions", "Spills, reloads", "Opcodes"], rows);
}

/** What changed in one kernel's figures. @type {(change: Change, against: string) => HTMLElement} */
export function changeView(change, against) {
  const { old: before, new: after, summary } = change;
  const differing = Object.keys(after ?? {}).filter((it) => before && before[it] !== after?.[it]);
  const rows = differing.map((measure) => {
    const by = growth(change, measure);
    const difference = by !== undefined && span(toneOfGrowth(measure, by), signed(by));
    return [
      titleOf(measure),
      measureText(before?.[measure]),
      measureText(after?.[measure]),
      difference,
    ];
  });
  for (const [field, [old, now]] of Object.entries(change.descriptor)) {
    rows.push([`Descriptor: ${field}`, number(old), number(now), signed(now - old)]);
  }
  const leftOut =
    "Its instructions were not compared for this report. Choose it with --kernel to see them.";
  return div(
    "sheet",
    html("p", {}, `Since ${against}: ${statusOf(change)}.`),
    rows.length > 0 && plainTable(["Figure", "Old", "New", "Change"], rows),
    summary
      ? partsTable(summary)
      : change.status === "changed" && html("p", { class: "dim" }, leftOut),
  );
}

/** A unified diff of instructions. @param {string[]} lines */
export function diffView(lines) {
  /** @type {Record<string, string | undefined>} */
  const classes = { "+": "added", "-": "removed", "@": "hunk" };
  const render = (/** @type {number} */ at) =>
    div(classes[lines[at][0]] ?? "", span("", lines[at]));
  const list = new List({ label: "Changed instructions", rowHeight: 20, render });
  list.element.classList.add("code", "diff");
  list.reset(lines.length);
  return list.element;
}
