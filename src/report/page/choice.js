import { operandsOf, registersIn } from "./code.js";
import { counted, fileName } from "./words.js";

/** What the reader has chosen on a kernel's page. Every pane shows it, and any may change it. */
export class Choice {
  /** The instruction. @type {number | undefined} */
  at;
  /** The source file that is shown. @type {string | undefined} */
  file;
  /** @type {number | undefined} */
  line;
  /** A register, or a range of them. @type {string | undefined} */
  operand;
  /** @type {Set<string>} */
  registers = new Set();
  query = "";
  /** The instructions that match the query, or else use the register, or else come from the line. @type {number[]} */
  marks = [];
  /** What the marks are, in words. */
  marksTitle = "";
  /** @type {((isJump: boolean) => void)[]} */
  #listeners = [];
  #marksKey = "";
  #code;

  /** @param {import("./code.js").Code} code */
  constructor(code) {
    this.#code = code;
    this.file = code.mainFile();
  }

  /** Calls a function now, and after each change. @param {(isJump: boolean) => void} listener */
  watch(listener) {
    this.#listeners.push(listener);
    listener(false);
  }

  #changed(isJump = false) {
    const key = JSON.stringify([this.query || this.operand || [this.file, this.line], !this.query]);
    if (key !== this.#marksKey) this.#mark();
    this.#marksKey = key;
    for (const listener of this.#listeners) listener(isJump);
  }

  #mark() {
    const code = this.#code;
    if (this.query) {
      const has = (/** @type {string | undefined} */ text) =>
        text?.toLowerCase().includes(this.query) ?? false;
      this.marks = code.where(
        ({ text, label, address }) => has(text) || has(label) || address === this.query,
      );
      this.marksTitle = `${counted(this.marks.length, "instruction")} found`;
    } else if (this.operand) {
      this.marks = code.where(({ reads, writes }) => this.isAmong(reads) || this.isAmong(writes));
      const count = (/** @type {"reads" | "writes"} */ use) =>
        this.marks.filter((at) => this.isAmong(code.instructions[at][use])).length;
      this.marksTitle = `${this.operand}: ${counted(count("writes"), "write")}, ${counted(count("reads"), "read")}`;
    } else {
      this.marks = code.instructionsOf(this.file, this.line);
      const place = `${fileName(this.file ?? "")}:${this.line}`;
      this.marksTitle = this.line ? `${place}: ${counted(this.marks.length, "instruction")}` : "";
    }
  }

  /** Whether a chosen register is one of these. @param {string[]} registers */
  isAmong(registers) {
    return registers.some((register) => this.registers.has(register));
  }

  /** The source follows, and stays in its file if the instruction has a line there. @param {number | undefined} at */
  #moveTo(at) {
    this.at = at;
    const frames = at === undefined ? [] : this.#code.framesOf(at);
    const frame = frames.find(({ file }) => file === this.file) ?? frames.at(0);
    this.file = frame?.file ?? this.file;
    this.line = frame?.line ?? undefined;
  }

  /** @param {number} at */
  chooseInstruction(at) {
    this.#moveTo(at);
    this.#changed();
  }

  /** Chooses an instruction so that Back returns. @param {number | undefined} at */
  jump(at) {
    if (at === undefined) return;
    this.#moveTo(at);
    this.#changed(true);
  }

  /** Goes where a branch leads, and is then at the branch for Back. @param {number} at */
  follow(at) {
    const label = this.#code.targets.get(at);
    if (label === undefined) return;
    this.chooseInstruction(at);
    this.jump(this.#code.labels.get(label));
  }

  /** @type {(file: string | undefined, line: number | undefined) => void} */
  chooseLine = (file, line) => {
    this.file = file;
    this.line = line;
    this.query = "";
    this.#setOperand(undefined);
    const instructions = this.#code.instructionsOf(file, line);
    if (line && !instructions.includes(this.at ?? -1)) this.at = instructions.at(0);
    this.#changed();
  };

  /** @param {string} file */
  chooseFile(file) {
    this.file = file;
    this.line = this.at === undefined ? undefined : this.#code.lineIn(this.at, file);
    this.#changed();
  }

  /** @param {string | undefined} operand */
  #setOperand(operand) {
    this.operand = operand;
    this.registers = new Set(operand ? registersIn(operand) : []);
  }

  /** Also ends a search. @param {string | undefined} operand */
  chooseOperand(operand) {
    this.query = "";
    this.#setOperand(operand);
    this.#changed();
  }

  /** Chooses each operand of the instruction in turn, and then none. */
  nextOperand() {
    if (this.at === undefined) return;
    const { reads, writes } = this.#code.instructions[this.at];
    const operands = [...new Set([...operandsOf(writes), ...operandsOf(reads)])];
    this.chooseOperand(operands[operands.indexOf(this.operand ?? "") + 1]);
  }

  /** @param {string} text */
  search(text) {
    this.query = text.trim().toLowerCase();
    this.#setOperand(undefined);
    this.#changed();
  }

  /** Goes to the next mark or the one before, and round at the ends. @param {1 | -1} direction */
  step(direction) {
    const { marks, at = -1 } = this;
    const next =
      direction > 0
        ? (marks.find((it) => it > at) ?? marks.at(0))
        : (marks.findLast((it) => it < at) ?? marks.at(-1));
    if (next === undefined) return;
    if (this.query || this.operand) this.#moveTo(next);
    else this.at = next;
    this.#changed();
  }

  /** @returns {Route} */
  route() {
    return {
      at: this.at === undefined ? undefined : this.#code.instructions[this.at].address,
      file: this.line ? this.file : undefined,
      line: this.line?.toString(),
      register: this.operand,
    };
  }

  /** @param {Route} route */
  restore({ at, file, line, register }) {
    this.#moveTo(this.#code.positions.get(at ?? ""));
    if (this.#code.lines.has(file ?? "") && Number(line) > 0) {
      this.file = file;
      this.line = Number(line);
      const instructions = this.#code.instructionsOf(file, this.line);
      if (!instructions.includes(this.at ?? -1)) this.at = instructions.at(0);
    }
    this.chooseOperand(register);
  }
}
