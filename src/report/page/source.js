import { CODE_ROW_HEIGHT, gauge } from "./assembly.js";
import { liveVectors } from "./code.js";
import { div, html, span } from "./dom.js";
import { List } from "./list.js";
import { fileName, number } from "./words.js";

/** Its groups are those of `TOKEN_KINDS`. @type {(comment: RegExp, keywords: string) => RegExp} */
const syntax = (comment, keywords) =>
  new RegExp(
    String.raw`(${comment.source})|("[^"]*"|\b\d[\w.]*)|\b(${keywords.split(/\s+/).join("|")})\b`,
  );

const TOKEN_KINDS = ["", "comment", "literal", "keyword"];
const PYTHON = syntax(
  /#.*/,
  "and as assert def elif else for from if import in not or return while",
);
const C_FAMILY = syntax(
  /\/\/.*|\/\*.*?(?:\*\/|$)/,
  `__device__ __global__ __shared__ auto bool break case char class const constexpr continue do double
  else float for global if int kernel local long namespace return static struct switch template
  typename unsigned using void while`,
);

/** Colours one line without knowing those around it. @type {(text: string, path: string) => Child[]} */
function coloured(text, path) {
  return text.split(path.endsWith(".py") ? PYTHON : C_FAMILY).map((part, at) => {
    const kind = TOKEN_KINDS[at % TOKEN_KINDS.length];
    return part && kind ? span(kind, part) : part;
  });
}

const NO_SUCH_LINE = "(The file has no such line, so it has changed since it was compiled.)";

/** A row of the pane. One without a number stands for lines that are left out. @typedef {{ line?: number, text: string }} SourceRow */

/** The source beside the assembly, with what each line costs. */
export class SourcePane {
  /** @type {SourceRow[]} */
  #rows = [];
  /** @type {Excerpt | undefined} */
  #file;
  #mostInLine = 0;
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

    const names = code.page.files.map(({ path }) => fileName(path));
    const options = code.page.files.map(({ path }, at) => {
      const isAmbiguous = names.indexOf(names[at]) !== names.lastIndexOf(names[at]);
      return html("option", { value: path }, isAmbiguous ? path : names[at]);
    });
    this.chooser = html("select", { "aria-label": "Source file" }, options);
    this.chooser.addEventListener("change", () => choice.chooseFile(this.chooser.value));
    const why = isLeftOut
      ? "The report was made with --no-source."
      : "The file was not found; give --source-map FROM=TO.";
    const notice = html("p", { class: "notice" }, `${why} These lines have code.`);
    this.element = div("stack", notice, this.listing);
    choice.watch(() => {
      this.#update();
      this.chooser.value = choice.file ?? "";
      this.chooser.title = choice.file ?? "";
      notice.hidden = Boolean(this.#file?.lines);
    });
  }

  #update() {
    const { file, line } = this.#choice;
    const list = this.#list;
    if (this.#file?.path !== file) {
      this.#file = this.#code.page.files.find(({ path }) => path === file);
      this.#rows = this.#file ? this.#rowsOf(this.#file) : [];
      const counts = this.#rows.map((row) => this.#code.instructionsOf(file, row.line).length);
      this.#mostInLine = counts.reduce((most, count) => Math.max(most, count), 0);
      list.reset(this.#rows.length);
      if (line === undefined) list.reveal(counts.findIndex((count) => count > 0));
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
      if (!texts.has(line)) texts.set(line, lines ? NO_SUCH_LINE : (frame?.function ?? ""));
    }
    const sorted = [...texts].sort(([a], [b]) => a - b);
    return sorted.flatMap(([line, text], at) => {
      if (!lines) return { line, text: text === sorted[at - 1]?.[1] ? "" : text };
      const followsGap = at > 0 && sorted[at - 1][0] + 1 < line;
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
      own.length > 0 ? gauge(own.length, this.#mostInLine) : span("gauge"),
      own.length > 0 ? gauge(live, code.analysis.peak_vectors) : span("gauge"),
      span("spill-count bad", spills > 0 && number(spills)),
      span("line-number", line?.toString()),
      isText ? span("text", coloured(text, path ?? "")) : span("text dim", text),
    );
  }
}
