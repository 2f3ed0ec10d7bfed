import { liveVectors } from "./code.js";
import { button, div, html, span, svg } from "./dom.js";
import { counted, number, placeOf, SPILL_NAMES } from "./words.js";

/** The plot has at most this many steps. Each shows the most that is live in it, so no peak is lost. */
const MOST_STEPS = 1500;
/** A click goes to the highest point within this many pixels. */
const CLICK_REACH = 3;
/** Deeper loops share the last lane. */
const MOST_LOOP_LANES = 3;

/** @type {(share: number) => string} */
const percent = (share) => `${100 * share}%`;

/** A drawing that is stretched over its parent. @type {(width: number, height: number, ...paths: Child[]) => SVGElement} */
const stretched = (width, height, ...paths) =>
  svg(
    "svg",
    { viewBox: `0 0 ${width} ${height}`, preserveAspectRatio: "none", "aria-hidden": true },
    paths,
  );

/** @type {(kind: string, text: string) => HTMLElement} */
const legendKey = (kind, text) => span("key", html("i", { class: kind }), text);

/** @type {(next: NonNullable<Kernel["next_wave"]>) => string} */
const nextWaveText = ({ waves, vgprs, is_enough }) =>
  `${counted(waves, "wave")} at ${vgprs}${is_enough ? "" : ", with other savings"}`;

/** Live registers along the code, over lanes for the loops, the spills and the marks. It is also a map to move by. */
export class Chart {
  #code;
  #choice;
  #length;
  #steps;
  #top;
  #window = div("window");
  #cursor = div("cursor");
  #readout = span("readout dim");

  /**
   * @param {Kernel} kernel
   * @param {import("./code.js").Code} code
   * @param {import("./choice.js").Choice} choice
   */
  constructor(kernel, code, choice) {
    const { peak_vectors, peak_sgprs, loops } = code.analysis;
    this.#code = code;
    this.#choice = choice;
    this.#length = code.instructions.length;
    this.#steps = Math.min(this.#length, MOST_STEPS);
    const most = Math.max(peak_vectors, peak_sgprs, kernel.next_wave?.vgprs ?? 0, 4);
    const interval = 2 ** Math.ceil(Math.log2(most / 4));
    this.#top = Math.ceil(most / interval) * interval;

    const marks = div("lane marks");
    const hasSpills = code.spills.size > 0;
    const track = div(
      "track",
      this.#plot(interval, kernel.next_wave),
      loops.length > 0 && this.#loopLane(),
      hasSpills && this.#spillLane(),
      marks,
      this.#window,
      this.#cursor,
    );
    track.addEventListener("click", (event) => choice.jump(this.#pointedAt(event, track)));
    track.addEventListener("pointermove", (event) => this.#describe(this.#pointedAt(event, track)));
    track.addEventListener("pointerleave", () => this.#describe(undefined));
    this.element = html(
      "section",
      { class: "chart", "aria-label": "Live registers" },
      this.#legend(kernel),
      track,
    );

    /** @type {number[] | undefined} */
    let drawn;
    choice.watch(() => {
      this.#cursor.hidden = choice.at === undefined;
      this.#cursor.style.left = percent(((choice.at ?? 0) + 0.5) / this.#length);
      if (drawn === choice.marks) return;
      drawn = choice.marks;
      marks.replaceChildren(
        span("axis", "marked"),
        stretched(this.#steps, 1, this.#ticks("mark", drawn, 0)),
      );
    });
  }

  /** Shades the instructions that the listing has in view. @type {(first: number, end: number) => void} */
  showWindow = (first, end) => {
    this.#window.hidden = end - first === this.#length;
    this.#window.style.left = percent(first / this.#length);
    this.#window.style.width = percent((end - first) / this.#length);
  };

  goToPeak() {
    this.#choice.jump(this.#code.peak);
  }

  /** @param {Kernel} kernel */
  #legend({ next_wave }) {
    const { analysis, positions, spills } = this.#code;
    const kinds = new Set(spills.values());
    const hasAgprs = analysis.peak_agprs > 0;
    const peak = hasAgprs
      ? `${analysis.peak_vectors} with AGPRs`
      : counted(analysis.peak_vgprs, "VGPR");
    const goToVgprs = () => this.#choice.jump(positions.get(analysis.peak_address));
    return div(
      "legend",
      html("h2", {}, "Live registers"),
      button({ class: "control" }, () => this.goToPeak(), `Peak: ${peak}`),
      hasAgprs && button({ class: "control" }, goToVgprs, `VGPRs alone: ${analysis.peak_vgprs}`),
      legendKey("vgprs", "VGPRs"),
      hasAgprs && legendKey("agprs", "AGPRs"),
      legendKey("sgprs", "SGPRs"),
      next_wave && legendKey("next-wave", nextWaveText(next_wave)),
      Object.entries(SPILL_NAMES).map(
        ([kind, name]) => kinds.has(/** @type {SpillKind} */ (kind)) && legendKey(kind, name),
      ),
      this.#readout,
    );
  }

  /** @param {number} at */
  #stepOf(at) {
    return Math.floor((at * this.#steps) / this.#length);
  }

  /** @type {(kind: string, count: (instruction: Instruction) => number) => SVGElement} */
  #series = (kind, count) => {
    const heights = new Array(this.#steps).fill(0);
    this.#code.instructions.forEach((instruction, at) => {
      const step = this.#stepOf(at);
      heights[step] = Math.max(heights[step], count(instruction));
    });
    const outline = heights.map((height, step) => `V${this.#top - height}H${step + 1}`).join("");
    return svg("path", { class: kind, d: `M0 ${this.#top}${outline}V${this.#top}` });
  };

  /** @type {(interval: number, nextWave: Kernel["next_wave"]) => HTMLElement} */
  #plot = (interval, nextWave) => {
    const { analysis } = this.#code;
    const height = (/** @type {number} */ count) => `bottom:${percent(count / this.#top)}`;
    const levels = Array.from({ length: this.#top / interval }, (_, at) => (at + 1) * interval);
    const peak = (this.#code.peak + 0.5) / this.#length;
    const dot = {
      class: "peak",
      title: "Go to the peak",
      tabindex: -1,
      style: `left:${percent(peak)};${height(analysis.peak_vectors)}`,
    };
    return div(
      "plot",
      levels.map((level) =>
        html("div", { class: "level", style: height(level) }, span("axis", number(level))),
      ),
      stretched(
        this.#steps,
        this.#top,
        analysis.peak_agprs > 0 && this.#series("agprs", liveVectors),
        this.#series("vgprs", (it) => it.live_vgprs),
        this.#series("sgprs", (it) => it.live_sgprs),
      ),
      nextWave && html("div", { class: "level next-wave", style: height(nextWave.vgprs) }),
      button(dot, () => this.goToPeak()),
    );
  };

  #loopLane() {
    const { analysis, positions, labels } = this.#code;
    const laneOf = (/** @type {Loop} */ loop) => Math.min(loop.depth, MOST_LOOP_LANES);
    const bars = analysis.loops.map((loop) => {
      const first = positions.get(loop.address) ?? 0;
      const end = positions.get(loop.end_address) ?? this.#length;
      const style = `left:${percent(first / this.#length)};width:${percent((end - first) / this.#length)};--lane:${laneOf(loop) - 1}`;
      const title = `Loop ${loop.label}: ${counted(loop.instructions, "instruction")}`;
      return button(
        { class: "loop", style, title, tabindex: -1 },
        () => this.#choice.jump(labels.get(loop.label)),
        span("", loop.label),
      );
    });
    const lanes = analysis.loops.reduce((most, loop) => Math.max(most, laneOf(loop)), 1);
    return html(
      "div",
      { class: "lane loops", style: `--lanes:${lanes}` },
      span("axis", "loops"),
      bars,
    );
  }

  /** @type {(kind: string, positions: number[], row: number) => SVGElement} */
  #ticks = (kind, positions, row) => {
    const steps = new Set(positions.map((at) => this.#stepOf(at)));
    return svg("path", {
      class: kind,
      d: [...steps].map((step) => `M${step} ${row}h1v1h-1z`).join(""),
    });
  };

  /** Stores are above loads, and vector spills are drawn over scalar ones. */
  #spillLane() {
    const { spills } = this.#code;
    const ticks = ["scalar_store", "scalar_load", "store", "load"].map((kind, order) =>
      this.#ticks(
        kind,
        this.#code.where((it) => spills.get(it.address) === kind),
        order % 2,
      ),
    );
    return div("lane spills", span("axis", "spills"), stretched(this.#steps, 2, ...ticks));
  }

  /** @type {(event: MouseEvent, track: HTMLElement) => number} */
  #pointedAt = (event, track) => {
    const { left, width } = track.getBoundingClientRect();
    const [first, middle, last] = [-CLICK_REACH, 0, CLICK_REACH].map((offset) => {
      const at = Math.floor(((event.clientX + offset - left) / width) * this.#length);
      return Math.min(Math.max(at, 0), this.#length - 1);
    });
    const { instructions } = this.#code;
    let best = middle;
    for (let at = first; at <= last; at++) {
      if (liveVectors(instructions[at]) > liveVectors(instructions[best])) best = at;
    }
    return best;
  };

  /** @param {number | undefined} at */
  #describe(at) {
    this.#readout.textContent = "";
    if (at === undefined) return;
    const instruction = this.#code.instructions[at];
    const frame = this.#code.framesOf(at).at(0);
    this.#readout.textContent = [
      instruction.address,
      liveText(instruction),
      frame && placeOf(frame),
    ]
      .filter(Boolean)
      .join(" · ");
  }
}

/** @type {(instruction: Instruction) => string} */
export const liveText = ({ live_vgprs, live_agprs, live_sgprs }) =>
  [
    counted(live_vgprs, "VGPR"),
    live_agprs > 0 && counted(live_agprs, "AGPR"),
    counted(live_sgprs, "SGPR"),
  ]
    .filter(Boolean)
    .join(", ");
