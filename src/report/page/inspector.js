import { liveText } from "./chart.js";
import { operandsOf } from "./code.js";
import { button, div, html, refill, span } from "./dom.js";
import { placeOf } from "./words.js";

/** @type {(title: string, parts: Child[]) => Child} */
const fact = (title, parts) => parts.length > 0 && span("fact", span("dim", title), parts);

/**
 * What is known of the chosen instruction, at the foot of the page.
 * @param {import("./code.js").Code} code
 * @param {import("./choice.js").Choice} choice
 */
export function inspector(code, choice) {
  const element = html("section", { class: "inspector", "aria-label": "Chosen instruction" });

  /** @type {(key: string, action: () => void, text: string, title?: string) => HTMLElement} */
  const act = (key, action, text, title) =>
    button({ class: "link", "data-key": key, title }, action, text);
  const operands = (/** @type {string[]} */ registers) =>
    operandsOf(registers).map((operand) =>
      act(operand, () => choice.chooseOperand(operand), operand),
    );

  /** @param {number} at */
  function facts(at) {
    const instruction = code.instructions[at];
    const { address, reads, writes, waits_for = [] } = instruction;
    const frames = code.framesOf(at).map((frame, depth) => {
      const show = () => choice.chooseLine(frame.file ?? undefined, frame.line ?? undefined);
      return span(
        "",
        depth > 0 && span("dim", "inlined at "),
        act(`frame${depth}`, show, placeOf(frame), frame.function ?? undefined),
      );
    });
    const awaited = waits_for.map((it) => act(it, () => choice.jump(code.positions.get(it)), it));
    const findings = (code.findings.get(address) ?? []).map(({ message }) => div("bad", message));
    return [
      div(
        "facts",
        fact(`Live before ${address}`, [liveText(instruction)]),
        fact("Writes", operands(writes)),
        fact("Reads", operands(reads)),
        fact("Waits for", awaited),
      ),
      div(
        "facts",
        fact("Source", frames.length > 0 ? frames : ["The debug information gives it no line."]),
      ),
      ...findings,
    ];
  }

  choice.watch(() => {
    const focused = element.querySelector(":focus")?.getAttribute("data-key");
    const hint =
      "Choose an instruction, a register, a source line or a place in the chart. Press ? for the keys.";
    refill(element, choice.at === undefined ? div("dim", hint) : facts(choice.at));
    if (!focused) return;
    const buttons = [...element.querySelectorAll("button")];
    (buttons.find((it) => it.dataset.key === focused) ?? buttons.at(0))?.focus();
  });
  return element;
}
