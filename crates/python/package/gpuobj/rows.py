"""The classes of rows. Their fields have the names and the values of the command's JSON, which the manual describes.

Addresses are strings of hexadecimal digits, so use `int(row.address, 16)` to compute with one.
"""

from __future__ import annotations

from collections.abc import Iterable

from ._row import Row, Rows
from .errors import AnswerWarning, DamageWarning


class CodeObject(Row):
    """A code object, or other device code such as bitcode or PTX."""

    file: str
    target: str | None
    format: str
    size: int
    uri: str | None
    bundle: int
    id: str | None
    member: str | None
    archive_member: str | None
    section: str | None
    code_object_version: int | None


class Kernel(Row):
    """A kernel's resources, and its occupancy in waves per SIMD.

    If `unknown_dynamic_lds` is true, `occupancy` is an upper bound. The fields from `num_warps` on are only for
    Triton's, Intel's or CUDA's kernels.
    """

    name: str
    demangled: str
    target: str | None
    file: str
    member: str | None
    bundle: int
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    lds_bytes: int | None
    scratch_bytes: int | None
    uses_dynamic_stack: bool | None
    wavefront_size: int | None
    code_bytes: int | None
    dynamic_lds_bytes: int | None
    unknown_dynamic_lds: bool
    workgroup_size: int | None
    launchable: bool | None
    occupancy: int | None
    limited_by: str | None
    advice: str | None
    stub: str | None
    num_warps: int | None
    num_stages: int | None
    simd_width: int | None
    grf_count: int | None
    slm_bytes: int | None
    spill_bytes: int | None
    registers: int | None
    stack_bytes: int | None
    shared_bytes: int | None
    local_bytes: int | None
    constant_bytes: int | None


class Frame(Row):
    """One function around an instruction, with the place in its source."""

    function: str | None
    file: str | None
    line: int | None
    column: int | None


class Instruction(Row):
    """An instruction of a function. The counts of live registers are those before it."""

    target: str
    function: str
    address: str
    size: int
    text: str
    label: str | None
    reads: list[str]
    writes: list[str]
    live_vgprs: int | None
    live_agprs: int | None
    live_sgprs: int | None
    live_is_estimate: bool | None
    waits_for: list[str] | None
    frames: list[Frame] | None


class Decoded(Row):
    """An instruction from raw bytes. `text` is `None` for a word that is no instruction."""

    line: int
    address: str
    size: int
    text: str | None
    kind: str | None
    branch_target: str | None
    reads: list[str] | None
    writes: list[str] | None


class Counts(Row):
    """Some instructions, counted. `mnemonics` has the most frequent first."""

    instructions: int
    mnemonics: dict[str, int]
    spill_stores: int
    spill_loads: int
    sgpr_spill_stores: int
    sgpr_spill_loads: int


class Lines(Row):
    """Lines of a source file."""

    file: str
    first_line: int
    last_line: int


class Loop(Counts):
    """One loop of a kernel. Its counts include the loops inside it."""

    label: str
    depth: int
    address: str
    end_address: str
    source: Lines | None
    peak_vgprs: int
    peak_vectors: int


class Concern(Row):
    """The gravest thing that a kernel's code shows."""

    kind: str
    message: str


class NextWave(Row):
    """The most vector registers that would allow more waves per SIMD. Unless `is_enough`, more must shrink too."""

    waves: int
    vgprs: int
    is_enough: bool


class _Chart(Row):
    """The live registers along the code, in columns: see crates/python/src/chart.rs."""

    heights: list[int]
    loops: list[list[int]]
    spills: list[int]


class Analysis(Kernel, Counts):
    """A kernel's live registers, loops and spills. `unknown` says in what ways they may be incomplete."""

    concern: Concern | None
    peak_vgprs: int
    peak_agprs: int
    peak_vectors: int
    peak_sgprs: int
    peak_address: str
    peak_frames: list[Frame]
    peak_loop: str | None
    next_wave: NextWave | None
    outside_loops: Counts
    loops: list[Loop]
    calls: int
    unknown: list[str]
    estimate: str | None
    _chart: _Chart


class Cause(Row):
    """The earlier of a finding's two instructions, such as the load that is not waited for."""

    address: str
    frames: list[Frame]


class Neighbour(Row):
    """An instruction near a finding."""

    address: str
    size: int
    text: str


class Finding(Row):
    """A reason why code won't load, won't launch or gives wrong results. `severity` is `error` or `warning`."""

    rule: str
    severity: str
    file: str
    target: str | None
    bundle: int
    kernel: str | None
    demangled: str | None
    address: str | None
    message: str
    frames: list[Frame]
    cause: Cause | None
    context: list[Neighbour]


class Data(Row):
    """The variable that holds a data address."""

    name: str
    offset: int
    size: int
    file: str | None
    line: int | None
    column: int | None


class Variable(Row):
    """A source variable that is in scope at an address."""

    name: str
    function: str | None
    type: str | None
    line: int | None
    parameter: bool
    location: str | None
    expression: str | None


class Location(Row):
    """What is at an address: the functions around an instruction, innermost first, or a variable."""

    address: str
    frames: list[Frame]
    data: Data | None
    variables: list[Variable] | None


class Uncovered(Row):
    """A bundle with no code that a GPU would load."""

    bundle: int
    mismatch: str
    nearest: str | None


class Verdict(Row):
    """Whether one file runs on one GPU. `decides` is false for one of several files for different GPUs."""

    file: str
    member: str | None
    gpu: str
    runs: bool
    decides: bool
    reason: str | None
    requires: str | None
    notes: list[str]
    bundles: int
    uncovered: list[Uncovered]


class Verdicts(Rows[Verdict]):
    """A verdict for each file and GPU. Unlike other lists it is true only if it `runs`, so `if` and `assert` work."""

    runs: bool
    """Whether the whole input runs on every GPU. It is false if a part could not be read."""

    def __init__(self, rows: Iterable[Verdict], warnings: Iterable[AnswerWarning], runs: bool) -> None:
        super().__init__(rows, warnings)
        self.runs = runs and not any(isinstance(warning, DamageWarning) for warning in self.warnings)

    def __bool__(self) -> bool:
        return self.runs


class Measures(Row):
    """A kernel's figures in one build."""

    occupancy: int | None
    vgpr_spills: int | None
    sgpr_spills: int | None
    spill_bytes: int | None
    vgprs: int | None
    agprs: int | None
    sgprs: int | None
    lds_bytes: int | None
    scratch_bytes: int | None
    code_bytes: int | None
    registers: int | None
    stack_bytes: int | None
    shared_bytes: int | None
    local_bytes: int | None
    uses_dynamic_stack: bool | None


class Former(Measures):
    """The removed kernel that an added one seems to be."""

    name: str


class Tally(Counts):
    """One build's side of a `Section`."""

    label: str | None
    depth: int


class Section(Row):
    """All of a kernel, its code outside loops, or one of its loops, in both builds."""

    scope: str
    old: Tally | None
    new: Tally | None


class Change(Row):
    """One kernel in two builds. `status` is `changed`, `added`, `removed` or `same`."""

    name: str
    demangled: str
    target: str
    old_target: str | None
    file: str | None
    status: str
    cause: str | None
    failed: list[str]
    old: Measures | None
    new: Measures | None
    former: Former | None
    descriptor: dict[str, list[int]]
    summary: list[Section] | None
    diff: list[str] | None
