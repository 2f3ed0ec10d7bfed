import { liveVectors, registersIn } from "./code.js";
import { button, div, html, span } from "./dom.js";
import { List } from "./list.js";
import { counted, SPILL_NAMES } from "./words.js";

export const CODE_ROW_HEIGHT = 20;
const MOST_ORIGINS = 4;
const MOST_RAILS = 6;

const REGISTER = String.raw`(?:[vsa]|ttmp)(?:\d+|\[\d+:\d+\])|(?:vcc|exec)(?:_lo|_hi)?|m0|scc`;
/** Past `v255`, an operand is followed by a comment that has the register it really is. */
const TOKEN = new RegExp(
  String.raw`(\.LBB\d+)|(?<![\w.])(${REGISTER})(?!\w)(?:\.[lh])?(?: ?/\*(${REGISTER})(?:\.[lh])?\*/)?`,
  "g",
);

/** A count over a bar that shows its share of the most. @type {(count: number, most: number) => HTMLElement} */
export const gauge = (count, most) =>
  html("span", { class: "gauge", style: `--share:${(100 * count) / (most || 1)}%` }, String(count));

/** The listing. A label has a row of its own, before its instruction's. */
export class Assembly {
  /** For each row, its instruction. @type {number[]} */
  #instructionIn = [];
  /** For each instruction, its row. @type {number[]} */
  #rowOf = [];
  /** @type {Set<number>} */
  #marked = new Set();
  #code;
  #choice;

  /**
   * @param {import("./code.js").Code} code
   * @param {import("./choice.js").Choice} choice
   * @param {(first: number, end: number) => void} onScroll gets the instructions in view
   */
  constructor(code, choice, onScroll) {
    this.#code = code;
    this.#choice = choice;
    code.instructions.forEach(({ label }, at) => {
      if (label) this.#instructionIn.push(at);
      this.#rowOf.push(this.#instructionIn.push(at) - 1);
    });
    const live = html(
      "span",
      { class: "gauge", title: "The VGPRs and AGPRs that are live before it" },
      "Live",
    );
    const list = new List({
      label: "Assembly",
      rowHeight: CODE_ROW_HEIGHT,
      head: div(
        "",
        span("line-number", code.lines.size > 0 && "Line"),
        span("address", "Address"),
        live,
      ),
      render: (row) => (this.#isLabel(row) ? this.#labelRow(row) : this.#instructionRow(row)),
      isSkipped: (row) => this.#isLabel(row),
      onMove: (row) => choice.chooseInstruction(this.#instructionIn[row]),
      onEnter: (row) => choice.follow(this.#instructionIn[row]),
      onScroll: (first, end) =>
        onScroll(this.#instructionIn[first], this.#instructionIn[end - 1] + 1),
    });
    list.element.classList.add("code", "assembly");
    list.element.style.setProperty(
      "--address",
      `${Math.max(code.instructions.at(-1)?.address.length ?? 0, 7)}ch`,
    );
    list.reset(this.#instructionIn.length);
    this.listing = list.element;
    this.element = div("pane", this.#toolbar(), list.element);
    /** @type {number | undefined} */
    let revealed;
    choice.watch((isJump) => {
      list.cursor = choice.at === undefined ? -1 : this.#rowOf[choice.at];
      if (list.cursor >= 0 && (isJump || revealed !== choice.at)) list.reveal(list.cursor);
      revealed = choice.at;
      this.#marked = new Set(choice.marks);
      list.redraw();
    });
  }

  #toolbar() {
    const choice = this.#choice;
    const search = html("input", {
      type: "search",
      placeholder: "Find  /",
      "aria-label": "Find in the assembly",
    });
    search.addEventListener("input", () => choice.search(search.value));
    search.addEventListener("keydown", ({ key, shiftKey }) => {
      if (key === "Enter") choice.step(shiftKey ? -1 : 1);
      if (key === "Escape") this.listing.focus();
    });
    const status = html("span", { class: "marks-title", role: "status" });
    const steps = [
      button(
        { class: "control", "aria-label": "Previous mark", title: "Previous mark (N)" },
        () => choice.step(-1),
        "↑",
      ),
      button(
        { class: "control", "aria-label": "Next mark", title: "Next mark (n)" },
        () => choice.step(1),
        "↓",
      ),
    ];
    choice.watch(() => {
      if (!choice.query && document.activeElement !== search) search.value = "";
      status.textContent = choice.marksTitle;
      for (const step of steps) step.disabled = choice.marks.length === 0;
    });
    return div("bar", html("h2", {}, "Assembly"), status, steps, search);
  }

  /** @param {number} row */
  #isLabel(row) {
    return this.#rowOf[this.#instructionIn[row]] !== row;
  }

  /** A line for each loop that an instruction is in. @param {number} at */
  #rails(at) {
    const depth = Math.min(this.#code.blockOf[at]?.loop_depth ?? 0, MOST_RAILS);
    return html("span", { class: "rails", style: `--depth:${depth}` });
  }

  /** @param {number} row */
  #labelRow(row) {
    const { instructions, blockOf, origins } = this.#code;
    const at = this.#instructionIn[row];
    const label = instructions[at].label ?? "";
    const isLoop = blockOf[at]?.loop_head === label;
    const branches = origins.get(label) ?? [];
    const links = branches
      .slice(0, MOST_ORIGINS)
      .map((origin) =>
        button(
          { class: "link", tabindex: -1 },
          () => this.#choice.jump(origin),
          instructions[origin].address,
        ),
      );
    const others = branches.length - links.length;
    const text = span(
      "text",
      html("b", {}, `${label}:`),
      isLoop && span("tag loop", `loop, depth ${blockOf[at].loop_depth}`),
      links.length > 0 &&
        span("origins dim", "from", links, others > 0 && `and ${counted(others, "other")}`),
    );
    return div(
      "label",
      span("line-number"),
      span("address"),
      span("gauge"),
      this.#rails(at),
      span("uses"),
      text,
    );
  }

  /** @param {number} row */
  #instructionRow(row) {
    const [code, choice] = [this.#code, this.#choice];
    const at = this.#instructionIn[row];
    const instruction = code.instructions[at];
    const line = code.lineIn(at, choice.file);
    const spill = code.spills.get(instruction.address);
    const isAwaited =
      choice.at !== undefined &&
      code.instructions[choice.at].waits_for?.includes(instruction.address);
    const findings = (code.findings.get(instruction.address) ?? []).map(({ rule, message }) =>
      html("span", { class: "tag finding", title: message }, rule),
    );
    return div(
      `${code.hueOf(choice.file, line)} ${this.#marked.has(at) ? "marked" : ""}`,
      span("line-number", line?.toString()),
      span("address", instruction.address),
      gauge(liveVectors(instruction), code.analysis.peak_vectors),
      this.#rails(at),
      span(
        "uses",
        choice.isAmong(instruction.reads) && html("b", { class: "read", title: "Reads it" }, "R"),
        choice.isAmong(instruction.writes) &&
          html("b", { class: "write", title: "Writes it" }, "W"),
      ),
      span("text", this.#tokens(at)),
      span(
        "",
        spill && span(`tag ${spill}`, SPILL_NAMES[spill]),
        findings,
        isAwaited && span("tag", "awaited"),
      ),
    );
  }

  /** @param {number} at */
  #tokens(at) {
    const choice = this.#choice;
    const { text } = this.#code.instructions[at];
    const mnemonic = text.split(" ", 1)[0];
    const target = this.#code.targets.get(at);
    const branch = () => button({ class: "link", tabindex: -1 }, () => choice.follow(at), target);
    /** @type {Child[]} */
    const parts = [span(`work-${this.#code.workOf(at)}`, mnemonic)];
    let end = mnemonic.length;
    for (const { 0: whole, 1: label, 2: written, 3: meant, index } of text.matchAll(TOKEN)) {
      if (index < end || (label && label !== target)) continue;
      parts.push(
        text.slice(end, index),
        label ? branch() : this.#operand(at, meant ?? written, whole),
      );
      end = index + whole.length;
    }
    parts.push(text.slice(end));
    // A far branch computes its address, so its text has no label.
    if (target && !text.includes(target)) parts.push(" → ", branch());
    return parts;
  }

  /** @type {(at: number, operand: string, text: string) => HTMLElement} */
  #operand = (at, operand, text) => {
    const choice = this.#choice;
    const classes = choice.isAmong(registersIn(operand)) ? "register chosen" : "register";
    const element = span(classes, text);
    element.addEventListener("click", (event) => {
      event.stopPropagation();
      choice.chooseInstruction(at);
      choice.chooseOperand(choice.operand === operand ? undefined : operand);
    });
    return element;
  };
}
