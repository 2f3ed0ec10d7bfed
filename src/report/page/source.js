import { CODE_ROW_HEIGHT, gauge } from "./assembly.js";
import { liveVectors } from "./code.js";
import { div, html, span } from "./dom.js";
import { List } from "./list.js";
import { fileName, number } from "./words.js";

const KEYWORDS = `auto bool break case char class const constexpr continue def do double elif else float for global if
  import in int kernel local long namespace return static struct switch template typename uint unsigned using void while`;

/** Colours one line without knowing those around it. @type {(text: string, isPython: boolean) => Child[]} */
function coloured(text, isPython) {
  const comment = isPython ? "#.*" : String.raw`//.*|/\*.*?(?:\*/|$)`;
  const literal = String.raw`"[^"]*"|\b\d[\w.]*`;
  const keyword = String.raw`\b(?:${KEYWORDS.split(/\s+/).join("|")})\b`;
  const kinds = ["", "comment", "literal", "keyword"];
  const parts = text.split(new RegExp(`(${comment})|(${literal})|(${keyword})`));
  return parts.map(
    (part, at) => part && (at % kinds.length ? span(kinds[at % kinds.length], part) : part),
  );
}

/** A row of the pane. One without a number stands for lines that are left out. @typedef {{ line?: number, text: string }} SourceRow */

/** The source beside the assembly, with what each line costs. */
export class SourcePane {
  /** @type {SourceRow[]} */
  #rows = [];
  /** @type {Excerpt | undefined} */
  #file;
  #code;
  #choice;
  #list;

  /**
   * @param {import("./code.js").Code} code
   * @param {import("./choice.js").Choice} choice
   * @param {boolean} isLeftOut whether the report was made with `--no-source`
   */
  constructor(code, choice, isLeftOut) {
    this.#code = code;
    this.#choice = choice;
    const heading = (/** @type {string[]} */ [kind, text, title]) =>
      html("span", { class: kind, title }, text);
    const headings = [
      ["gauge", "Instr.", "The instructions that come from it, inlined ones included"],
      ["gauge", "Live", "The most VGPRs and AGPRs that are live at one of them"],
      ["spill-count", "Spills", "Those of them that spill or reload vector registers"],
      ["line-number", "Line", ""],
    ];
    this.#list = new List({
      label: "Source",
      rowHeight: CODE_ROW_HEIGHT,
      head: div("", headings.map(heading)),
      render: (index) => this.#row(this.#rows[index]),
      isSkipped: (index) => this.#rows[index].line === undefined,
      onMove: (index) => choice.chooseLine(choice.file, this.#rows[index].line),
      onEnter: () => choice.step(1),
    });
    this.listing = this.#list.element;
    this.listing.classList.add("code", "source");
    this.listing.classList.toggle(
      "no-spills",
      code.analysis.spill_stores + code.analysis.spill_loads === 0,
    );

    const options = code.page.files.map(({ path }) =>
      html("option", { value: path }, `${fileName(path)}  (${path})`),
    );
    this.chooser = html("select", { "aria-label": "Source file" }, options);
    this.chooser.addEventListener("change", () => choice.chooseFile(this.chooser.value));
    const why = isLeftOut
      ? "The report was made with --no-source."
      : "This file was not found when the report was made; --source-map FROM=TO says where it is.";
    const notice = html(
      "p",
      { class: "notice" },
      `${why} These are its lines that have code, each with its function.`,
    );
    this.element = div("stack", notice, this.listing);
    choice.watch(() => {
      this.#update();
      this.chooser.value = choice.file ?? "";
      notice.hidden = Boolean(this.#file?.lines);
    });
  }

  #update() {
    const { file, line } = this.#choice;
    const list = this.#list;
    if (this.#file?.path !== file) {
      this.#file = this.#code.page.files.find(({ path }) => path === file);
      this.#rows = this.#file ? this.#rowsOf(this.#file) : [];
      list.reset(this.#rows.length);
      const first = this.#rows.findIndex(
        (row) => this.#code.instructionsOf(file, row.line).length > 0,
      );
      if (line === undefined) list.reveal(first);
    }
    const cursor = line === undefined ? -1 : this.#rows.findIndex((row) => row.line === line);
    if (cursor >= 0 && cursor !== list.cursor) list.reveal(cursor);
    list.cursor = cursor;
    list.redraw();
  }

  /** @type {(file: Excerpt) => SourceRow[]} */
  #rowsOf = ({ path, lines }) => {
    const texts = new Map(lines);
    for (const [line, [at]] of this.#code.lines.get(path) ?? []) {
      const frame = this.#code.framesOf(at).find((it) => it.file === path && it.line === line);
      if (!texts.has(line))
        texts.set(
          line,
          lines
            ? "(The file has no such line, so it has changed since it was compiled.)"
            : (frame?.function ?? ""),
        );
    }
    const sorted = [...texts].sort(([a], [b]) => a - b);
    return sorted.flatMap(([line, text], at) => {
      const followsGap = lines && at > 0 && sorted[at - 1][0] + 1 < line;
      return followsGap ? [{ text: "⋯" }, { line, text }] : [{ line, text }];
    });
  };

  /** @param {SourceRow} row */
  #row({ line, text }) {
    const code = this.#code;
    const path = this.#file?.path;
    const own = code.instructionsOf(path, line).map((at) => code.instructions[at]);
    const live = own.reduce((most, it) => Math.max(most, liveVectors(it)), 0);
    const spills = own.filter((it) =>
      ["store", "load"].includes(code.spills.get(it.address) ?? ""),
    ).length;
    const isText = this.#file?.lines && line !== undefined;
    return div(
      code.hueOf(path, line),
      own.length > 0 ? gauge(own.length, code.instructions.length) : span("gauge"),
      own.length > 0 ? gauge(live, code.analysis.peak_vectors) : span("gauge"),
      span("spill-count bad", spills > 0 && number(spills)),
      span("line-number", line?.toString()),
      isText
        ? span("text", coloured(text, path?.endsWith(".py") ?? false))
        : span("text dim", text),
    );
  }
}
