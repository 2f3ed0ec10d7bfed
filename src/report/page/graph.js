import { div, html } from "./dom.js";

/**
 * The picture that `gpuobj cfg --svg` draws, in which a block leads to its instructions.
 * @param {import("./code.js").Code} code
 * @param {import("./choice.js").Choice} choice
 */
export function graphView(code, choice) {
  const { graph } = code.page;
  if ("refused" in graph)
    return div("sheet", html("p", {}, `There is no graph: ${graph.refused}.`));
  const picture = new DOMParser().parseFromString(graph.svg, "image/svg+xml").documentElement;
  /** @type {Map<string, Element>} */
  const boxes = new Map();
  // A block is a rounded rectangle, and then its caption, which starts with its label.
  for (const box of picture.querySelectorAll("rect[rx]")) {
    const label = box.nextElementSibling?.textContent?.split(" ", 1)[0] ?? "";
    boxes.set(label, box);
    box.setAttribute("data-label", label);
    box.addEventListener("click", () => choice.jump(code.labels.get(label)));
  }
  const element = html(
    "div",
    { class: "graph", tabindex: 0, role: "img", "aria-label": "Control-flow graph" },
    picture,
  );
  /** @type {Element | undefined} */
  let current;
  const reveal = () =>
    (current ?? boxes.values().next().value)?.scrollIntoView({
      block: "nearest",
      inline: "center",
    });
  new ResizeObserver(reveal).observe(element);
  choice.watch(() => {
    const box = choice.at === undefined ? undefined : boxes.get(code.blockOf[choice.at]?.label);
    if (box === current) return;
    current?.classList.remove("current");
    current = box;
    current?.classList.add("current");
    if (current) reveal();
  });
  return element;
}
