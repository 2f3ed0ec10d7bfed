//! The messages that have no pc, and what their fields mean.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::scan::{address, after, between, decimal, hexadecimal, squeeze, take};

/// Who wrote a message, and about what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Origin {
    /// The ROCm runtime or OpenMP's, about a page.
    RuntimeFault,
    /// HIP, about a page.
    HipFault,
    /// HIP or the runtime, about a queue.
    QueueError,
    /// The runtime, about the GPU itself.
    HardwareException,
    /// The kernel's driver, about a page.
    DriverFault,
    /// Device code, about an assertion.
    Assertion,
}

const MARKS: [(&str, Origin); 7] = [
    ("access fault by GPU", Origin::RuntimeFault),
    ("Memory Fault Error", Origin::HipFault),
    ("aborting with error", Origin::QueueError),
    ("Queue error", Origin::QueueError),
    ("HW Exception by GPU", Origin::HardwareException),
    ("page fault (src_id", Origin::DriverFault),
    ("Device-side assertion", Origin::Assertion),
];

impl Origin {
    /// The message that a line begins.
    pub(super) fn of(line: &str) -> Option<Self> {
        static FINDERS: LazyLock<[Finder<'static>; MARKS.len()]> =
            LazyLock::new(|| MARKS.map(|(mark, _)| Finder::new(mark)));
        let index = FINDERS.iter().position(|finder| finder.find(line.as_bytes()).is_some())?;
        Some(MARKS[index].1)
    }

    /// The message whose mark was wrapped from the end of one line into the next.
    pub(super) fn across(before: &str, line: &str) -> Option<Self> {
        let before = before.trim_ascii_end();
        let last = *before.as_bytes().last()?;
        let is_split = |mark: &str| {
            let mut cuts = (1..mark.len()).filter(|&cut| mark.as_bytes()[cut - 1] == last);
            cuts.any(|cut| {
                let rest = || line[super::prefix::shared(before, line)..].trim_ascii_start();
                before.ends_with(&mark[..cut]) && rest().starts_with(mark[cut..].trim_ascii_start())
            })
        };
        MARKS.iter().find(|(mark, _)| is_split(mark)).map(|&(_, origin)| origin)
    }

    /// Its name in lower snake case.
    pub fn name(self) -> &'static str {
        match self {
            Self::RuntimeFault => "runtime_memory_fault",
            Self::HipFault => "hip_memory_fault",
            Self::QueueError => "queue_error",
            Self::HardwareException => "hardware_exception",
            Self::DriverFault => "driver_page_fault",
            Self::Assertion => "assertion",
        }
    }

    /// What such a message says, in a sentence.
    pub fn summary(self) -> &'static str {
        match self {
            Self::RuntimeFault => {
                "The runtime reports that GPU code touched a page it may not touch"
            }
            Self::HipFault => "HIP reports that GPU code touched a page it may not touch",
            Self::QueueError => "The runtime stopped a queue",
            Self::HardwareException => {
                "The runtime reports that the GPU itself failed or was reset"
            }
            Self::DriverFault => {
                "The kernel's driver reports that the GPU touched a page it may not touch"
            }
            Self::Assertion => "An assertion in GPU code failed",
        }
    }
}

/// A message about a fault.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Message {
    /// Who wrote it.
    pub origin: Origin,
    /// Its line in the log, from 1.
    pub line: u64,
    /// The address that was touched. Drivers give only its page.
    pub address: Option<u64>,
    /// The kernel, as the message spells it.
    pub kernel: Option<String>,
    /// All that it says.
    pub fields: Vec<Field>,
}

/// One thing that a message says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// In lower snake case.
    pub name: &'static str,
    /// Its value.
    pub value: String,
    /// What that means, where it is not plain.
    pub meaning: Option<&'static str>,
}

/// The runtime's reasons for a memory fault.
const REASONS: [(&str, &str); 7] = [
    (
        "Page not present or supervisor privilege",
        "nothing is mapped there for this GPU: an index past a buffer's end, freed memory, or a host pointer",
    ),
    (
        "Write access to a read-only page",
        "a store to constant data or code, often through a stray pointer",
    ),
    ("Execute access to a page marked NX", "a jump into data, as through a bad function pointer"),
    ("Host access only", "the page is mapped for the CPU alone"),
    ("DRAM ECC failure", "the memory is faulty, which is not the program's doing"),
    ("SRAM ECC failure", "the GPU is faulty, which is not the program's doing"),
    ("Unknown", "the driver gave none, which usually means a page that is not mapped"),
];

/// The runtime's statuses for a queue, after `HSA_STATUS_ERROR_`.
const STATUSES: [(&str, &str); 8] = [
    (
        "MEMORY_APERTURE_VIOLATION",
        "an address outside every range that the GPU can map: a wild pointer, or an overflow of the stack or LDS",
    ),
    ("MEMORY_FAULT", "an access to a page that is not mapped, or not for that use"),
    ("EXCEPTION", "a trap, such as a failed assert, abort() or __builtin_trap()"),
    (
        "ILLEGAL_INSTRUCTION",
        "bytes that are no instruction of this GPU: a wild jump, or code for another GPU",
    ),
    ("INVALID_ISA", "the kernel needs more registers than this GPU has, or is for another GPU"),
    ("OUT_OF_RESOURCES", "too little memory is left, often for the kernel's scratch memory"),
    ("INVALID_ALLOCATION", "the launch asks for more LDS or scratch memory than there can be"),
    ("INVALID_PACKET_FORMAT", "the launch's packet is malformed, or has been overwritten"),
];

/// The parts of the GPU that make accesses, by the start of the driver's name for each.
const CLIENTS: [(&str, &str); 5] = [
    ("TCP", "a vector load, store or atomic in a kernel"),
    ("SQC(inst)", "an instruction fetch: a wild jump, or code that was unloaded while it ran"),
    ("SQC(data)", "a scalar load, as of a kernel's arguments or of constants"),
    ("CP", "the command processor, reading a queue or a packet, and no kernel"),
    ("SDMA", "a copy engine, and no kernel"),
];

impl Message {
    /// `text` is the message's first line and some that follow, which need not all be its own.
    pub(super) fn read(origin: Origin, line: u64, text: &str) -> Self {
        let mut message = Self { origin, line, address: None, kernel: None, fields: Vec::new() };
        let squeezed = squeeze(text);
        match origin {
            Origin::RuntimeFault => message.read_runtime_fault(&squeezed),
            Origin::HipFault => message.read_hip_fault(text, &squeezed),
            Origin::QueueError => message.read_queue_error(text, &squeezed),
            Origin::HardwareException => {
                message.add_gpu(&squeezed);
                let reason = between(text, "reason :", "\n").map(str::trim);
                message.add("reason", reason, None);
            }
            Origin::DriverFault => message.read_driver_fault(text, &squeezed),
            Origin::Assertion => {
                let place = text.split_once(": Device-side").map(|(place, _)| place.trim());
                message.add("place", place, None);
                message.add(
                    "condition",
                    between(&text.replace('\n', ""), "assertion `", "' failed"),
                    None,
                );
            }
        }
        message
    }

    fn add(
        &mut self,
        name: &'static str,
        value: Option<impl ToString>,
        meaning: Option<&'static str>,
    ) {
        self.fields.extend(value.map(|value| Field { name, value: value.to_string(), meaning }));
    }

    fn add_number(
        &mut self,
        name: &'static str,
        text: &str,
        key: &str,
        meaning: Option<&'static str>,
    ) {
        self.add(name, after(text, key).and_then(decimal).map(|(number, _)| number), meaning);
    }

    fn add_address(&mut self, text: Option<&str>) {
        self.address = text.and_then(address);
        let meaning = match self.address {
            Some(..0x10000) => "at or near 0, so the pointer was null",
            _ => "the start of the page, and not the byte that was touched",
        };
        self.add("address", self.address.map(|address| format!("{address:#x}")), Some(meaning));
    }

    fn add_gpu(&mut self, text: &str) {
        let meaning = "a folder in /sys/class/kfd/kfd/topology/nodes, where the CPUs come first";
        self.add_number("node", text, "byGPUnode-", Some(meaning));
        self.add_number("gpu", text, "byGPU", None);
    }

    fn read_runtime_fault(&mut self, text: &str) {
        self.add_gpu(text);
        self.add_address(between(text, "address", "."));
        let reasons = after(text, "Reason").unwrap_or_default().trim_start_matches(['s', ':']);
        let mut rest = reasons;
        while let Some((reason, meaning)) =
            REASONS.iter().find(|row| rest.starts_with(&squeeze(row.0)))
        {
            self.add("reason", Some(reason), Some(meaning));
            rest = rest[squeeze(reason).len()..].trim_start_matches(',');
        }
    }

    fn read_hip_fault(&mut self, text: &str, squeezed: &str) {
        self.add("host", between(squeezed, "[host:", ","), None);
        self.add_number("gpu", squeezed, "GPUindex:", Some("HIP's device number"));
        let address = after(squeezed, "faultingaddr:").and_then(|rest| rest.split_once([',', ']']));
        self.add_address(address.map(|(address, _)| address));
        self.add_kernel(text);
    }

    /// HIP ends its line with `kernel: NAME]`, and a name has brackets of its own.
    fn add_kernel(&mut self, text: &str) {
        let lines: Vec<_> = text.lines().map(str::trim_ascii_end).collect();
        let last = lines.iter().position(|line| line.ends_with(']')).unwrap_or(0);
        let joined = text.lines().take(last + 1).collect::<String>();
        let in_brackets = after(&joined, "kernel:").and_then(|name| name.trim().strip_suffix(']'));
        let name = in_brackets.or_else(|| between(text, "Kernel Name:", "\n")).map(str::trim);
        self.kernel = name.filter(|name| !name.is_empty()).map(str::to_owned);
    }

    fn read_queue_error(&mut self, text: &str, squeezed: &str) {
        const STATUS: &str = "HSA_STATUS_ERROR_";
        if let Some(rest) = after(squeezed, STATUS) {
            let known = STATUSES.iter().find(|(name, _)| rest.starts_with(name));
            let (spelled, _) = take(rest, |c| c.is_ascii_uppercase() || c == '_');
            let name = known.map_or(spelled, |(name, _)| name);
            self.add("status", Some(format!("{STATUS}{name}")), known.map(|&(_, meaning)| meaning));
        }
        let list = |key| between(squeezed, key, "]").map(|sizes| sizes.replace(',', " x "));
        self.add("grid", list("grid=["), Some("work-items, and not workgroups"));
        self.add("workgroup", list("workgroup=["), None);
        self.add_number("scratch_bytes", squeezed, "private_seg_size=", Some("for each work-item"));
        self.add_number("lds_bytes", squeezed, "group_seg_size=", Some("for each workgroup"));
        let descriptor = between(squeezed, "kernel_obj=", ",").and_then(address);
        let meaning = "where the kernel's descriptor was loaded";
        self.add("kernel_object", descriptor.map(|it| format!("{it:#x}")), Some(meaning));
        self.add_kernel(text);
    }

    fn read_driver_fault(&mut self, text: &str, squeezed: &str) {
        let device = after(text, "amdgpu ").and_then(|rest| rest.split_once(": "));
        self.add("device", device.map(|(device, _)| device), None);
        let process = between(text, "rocess ", " pid").filter(|name| !name.trim().is_empty());
        self.add("process", process.filter(|name| !name.contains('\n')), None);
        self.add_number("pid", squeezed, "pid", None);
        self.add_address(between(squeezed, "startingataddress", "from"));
        if let Some(rest) = after(squeezed, "clientID:") {
            let known = CLIENTS.iter().find(|(name, _)| rest.starts_with(name));
            let name = rest.split_once("(0x").map(|(name, _)| name.replace('(', " ("));
            self.add("client", name, known.map(|&(_, meaning)| meaning));
        }
        // The driver prints all eight digits, and 0 where it could not read the register.
        let digits =
            after(squeezed, "FAULT_STATUS:").and_then(|rest| rest.get(.."0x00000000".len()));
        let Some((status @ 1.., "")) = digits.and_then(hexadecimal) else { return };
        let field = |low: u32, high: u32| status >> low & ((1 << (high - low + 1)) - 1);
        self.add("status", Some(format!("{status:#010x}")), None);
        self.add("access", Some(if field(18, 18) == 1 { "write" } else { "read" }), None);
        let permissions = field(4, 7);
        let meaning = match permissions {
            0 => None,
            _ if permissions & 1 == 1 => Some("the page is not mapped"),
            _ => Some("the page is mapped, but not for this kind of access"),
        };
        self.add("permission_faults", Some(format!("{permissions:#x}")), meaning);
        self.add("client_id", Some(format!("{:#x}", field(9, 17))), None);
        self.add("vmid", Some(field(20, 23)), Some("the GPU's slot for the process's page tables"));
    }
}
