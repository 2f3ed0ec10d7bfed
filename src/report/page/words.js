// Numbers and names as people read them.

const NUMBERS = new Intl.NumberFormat("en-US");

/** @type {(value: number) => string} */
export const number = (value) => NUMBERS.format(value);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(difference: number) => string} */
export const signed = (difference) => (difference < 0 ? "−" : "+") + number(Math.abs(difference));

/** @param {number} bytes */
export function size(bytes) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB"];
  const power = Math.min(Math.floor(Math.log2(Math.max(bytes, 1)) / 10), units.length - 1);
  return `${(bytes / 1024 ** power).toFixed(power === 0 ? 0 : 1)} ${units[power]}`;
}

/** @type {(path: string) => string} */
export const fileName = (path) => path.split(/[/\\]/).findLast(Boolean) ?? path;

/** @type {(frame: Frame) => string} */
export const placeOf = ({ file, line }) => `${fileName(file ?? "")}:${line}`;

/** What the fields of kernels and of their changes are called. @type {Record<string, string>} */
const TITLES = {
  vgprs: "VGPRs",
  agprs: "AGPRs",
  sgprs: "SGPRs",
  vgpr_spills: "VGPR spills",
  sgpr_spills: "SGPR spills",
  lds: "LDS",
  lds_bytes: "LDS bytes",
  total_lds_bytes: "LDS bytes",
  occupancy: "Waves per SIMD",
  peak_vectors: "Peak live",
  wavefront_size: "Wave size",
  simd_width: "SIMD width",
  grf_count: "GRFs",
};

/** @type {(field: string) => string} */
export const titleOf = (field) =>
  TITLES[field] ?? field[0].toUpperCase() + field.slice(1).replaceAll("_", " ");

/** @type {Record<SpillKind, string>} */
export const SPILL_NAMES = {
  store: "spill",
  load: "reload",
  scalar_store: "SGPR spill",
  scalar_load: "SGPR reload",
};

/** A kernel's figure, which says so if it is only a bound. @type {(kernel: Kernel, figure: Figure) => string} */
export const figureText = (kernel, figure) => {
  const value = kernel[figure];
  if (value === undefined) return "";
  if (figure === "occupancy" && kernel.unknown_dynamic_lds && value > 0) return `≤ ${value}`;
  const canGrow =
    (figure === "total_lds_bytes" && kernel.unknown_dynamic_lds) ||
    (figure === "scratch_bytes" && kernel.uses_dynamic_stack);
  return (canGrow ? "≥ " : "") + number(value);
};

/** The class that a figure is shown with. @type {(kernel: Kernel, figure: Figure) => string} */
export const figureTone = (kernel, figure) => {
  if (kernel[figure] === 0) return figure === "occupancy" ? "bad" : "dim";
  if (figure === "vgpr_spills" || figure === "spill_bytes") return "bad";
  return figure === "sgpr_spills" ? "warn" : "";
};

/** @type {(kind: string) => string} */
export const concernTone = (kind) =>
  ["cannot_launch", "spills_in_loop", "spills"].includes(kind) ? "bad" : "warn";
