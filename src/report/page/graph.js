import { button, div, html } from "./dom.js";

const ZOOM_STEP = 1.5;
const LEAST_SCALE = ZOOM_STEP ** -5;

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
  let scale = 1;
  const width = Number(picture.getAttribute("width"));
  picture.removeAttribute("height");
  const zoom = (
    /** @type {string} */ sign,
    /** @type {string} */ name,
    /** @type {number} */ factor,
  ) => {
    const apply = () => {
      scale = Math.min(Math.max(scale * factor, LEAST_SCALE), 1);
      picture.setAttribute("width", String(width * scale));
      reveal();
    };
    return button({ class: "control", "aria-label": name, title: name }, apply, sign);
  };
  return div(
    "stack zoomed",
    element,
    div("zoom", zoom("−", "Zoom out", 1 / ZOOM_STEP), zoom("+", "Zoom in", ZOOM_STEP)),
  );
}
