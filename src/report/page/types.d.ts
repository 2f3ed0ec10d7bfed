// The rows that the report carries. Their fields are those of the commands' JSON.

/** Rows by field, as `packing.rs` describes. */
interface Columns {
  length: number;
  columns: Record<string, { values: unknown[]; numbers: number[] }>;
}

interface Overview {
  name: string;
  version: string;
  kernels: Columns;
  pages: number[];
  chosen: number | null;
  sizes: Columns;
  findings: Columns;
  linted: Linted | null;
  changes: { against: string; same: number; rows: Columns } | null;
  source_files: string[];
  no_source: boolean;
  notes: { severity: "error" | "warning"; message: string }[];
}

interface Linted {
  functions: number;
  partial_functions: number;
  foreign_objects: number;
  without_hazards: string[];
}

/** The overview with its rows unpacked. */
interface Build extends Omit<Overview, "kernels" | "sizes" | "findings" | "changes"> {
  kernels: Kernel[];
  sizes: Size[];
  findings: Finding[];
  changes: Changes | null;
}

type Figure =
  | "vgprs"
  | "agprs"
  | "sgprs"
  | "vgpr_spills"
  | "sgpr_spills"
  | "total_lds_bytes"
  | "dynamic_lds_bytes"
  | "scratch_bytes"
  | "occupancy"
  | "workgroup_size"
  | "wavefront_size"
  | "code_bytes"
  | "instructions"
  | "peak_vectors"
  | "simd_width"
  | "grf_count"
  | "spill_bytes"
  | "registers"
  | "stack_bytes"
  | "local_bytes";

interface Kernel extends Partial<Record<Figure, number>> {
  name: string;
  demangled: string;
  label?: string;
  target?: string;
  file: string;
  member?: string;
  uses_dynamic_stack?: boolean;
  unknown_dynamic_lds: boolean;
  limited_by?: string;
  advice?: string;
  concern?: { kind: string; message: string };
  next_wave?: { waves: number; vgprs: number; is_enough: boolean };
  /** Its position in the table. This and the rest are set as it is unpacked. */
  entry: number;
  /** How many kernels before it have its name and target. */
  copy: number;
  /** Its page's number, if it has one. */
  page?: number;
  /** What tells its file from the others. It is empty if all kernels have one file. */
  place: string;
}

interface Size {
  by: "file" | "member" | "target" | "section" | "kernel";
  name: string;
  bytes: number;
  count?: number;
}

interface Frame {
  function?: string | null;
  file?: string | null;
  line?: number | null;
}

/** A frame of a page, with the position of the one that it was inlined at. */
interface PageFrame extends Frame {
  caller?: number;
}

interface Finding {
  rule: string;
  severity: "error" | "warning";
  file: string;
  target?: string;
  demangled?: string;
  address?: string;
  message: string;
  frames: Frame[];
  cause?: { address: string };
  context: { address: string; text: string }[];
  entry?: number;
}

interface Changes {
  against: string;
  same: number;
  rows: Change[];
}

type Measures = Record<string, number | boolean | null | undefined>;

interface Change {
  demangled: string;
  target: string;
  file?: string;
  status: "changed" | "added" | "removed";
  cause?: string;
  old?: Measures;
  new?: Measures;
  former?: { name: string };
  descriptor: Record<string, [number, number]>;
  summary?: { scope: "kernel" | "outside_loops" | "loop"; old: Tally | null; new: Tally | null }[];
  diff?: string[];
  entry?: number;
}

interface Counts {
  instructions: number;
  mnemonics: Record<string, number>;
  spill_stores: number;
  spill_loads: number;
  sgpr_spill_stores: number;
  sgpr_spill_loads: number;
}

interface Tally extends Counts {
  label: string | null;
}

interface Loop extends Counts {
  label: string;
  depth: number;
  address: string;
  end_address: string;
  source: { file: string; first_line: number; last_line: number } | null;
  peak_vectors: number;
}

interface Analysis extends Counts {
  peak_vgprs: number;
  peak_agprs: number;
  peak_vectors: number;
  peak_sgprs: number;
  peak_address: string;
  outside_loops: Counts;
  loops: Loop[];
  calls: number;
  unknown: string[];
  estimate?: string | null;
}

type SpillKind = "store" | "load" | "scalar_store" | "scalar_load";

interface Page {
  analysis: Analysis;
  work: Record<string, string>;
  spills: [string, SpillKind][];
  instructions: Columns;
  frames: Columns;
  blocks: Columns;
  graph: { svg: string } | { refused: string };
  files: Excerpt[];
}

interface Excerpt {
  path: string;
  lines: [number, string][] | null;
}

interface Instruction {
  address: string;
  text: string;
  label?: string;
  reads: string[];
  writes: string[];
  live_vgprs: number;
  live_agprs: number;
  live_sgprs: number;
  waits_for?: string[];
  /** The position of its innermost frame among the page's. */
  frame?: number;
}

interface Block {
  label: string;
  address: string;
  instructions: number;
  loop_head?: string;
  loop_depth: number;
  successors: { label: string; kind: "always" | "taken" | "not_taken" }[];
}

/** What a link holds. */
type Route = Partial<
  Record<
    "view" | "kernel" | "target" | "copy" | "tab" | "at" | "file" | "line" | "register",
    string
  >
>;

type Child = Node | string | false | null | undefined;
type Attributes = Record<string, string | number | boolean | undefined>;
