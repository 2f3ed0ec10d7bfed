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
    /// HIP, about the launch that a queue was at when it failed. It comes before the error itself.
    Launch,
}

/// The first line of HIP's account of a launch, and the one that is first if it knows no name.
const KERNEL_NAME: &str = "Kernel Name:";
pub(super) const QUEUE_IDENTITY: &str = "VGPU=0x";

const MARKS: [(&str, Origin); 15] = [
    ("access fault by GPU", Origin::RuntimeFault),
    ("access fault at GPU", Origin::RuntimeFault),
    ("event (HSA_AMD_GPU_MEMORY_FAULT", Origin::RuntimeFault),
    ("Memory Fault Error", Origin::HipFault),
    ("aborting with error", Origin::QueueError),
    ("aborting with status", Origin::QueueError),
    ("due to async error", Origin::QueueError),
    ("Received error in queue", Origin::QueueError),
    ("Queue error", Origin::QueueError),
    ("HW Exception by GPU", Origin::HardwareException),
    ("page fault (src_id", Origin::DriverFault),
    ("GPU fault detected:", Origin::DriverFault),
    ("Device-side assertion", Origin::Assertion),
    (KERNEL_NAME, Origin::Launch),
    (QUEUE_IDENTITY, Origin::Launch),
];

impl Origin {
    /// The message that a line begins, and where in the line its mark is.
    pub(super) fn of(line: &str) -> Option<(Self, usize)> {
        static FINDERS: LazyLock<[Finder<'static>; MARKS.len()]> =
            LazyLock::new(|| MARKS.map(|(mark, _)| Finder::new(mark)));
        let mut marks = FINDERS.iter().zip(MARKS);
        marks.find_map(|(finder, (_, origin))| Some((origin, finder.find(line.as_bytes())?)))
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
            Self::Launch => "launch",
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
            Self::Launch => "HIP shows the launch that a queue was at when it failed",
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

/// The runtime's statuses for a queue: each one's name after `HSA_STATUS_ERROR_`, and its number.
const STATUSES: [(&str, u64, &str); 8] = [
    (
        "MEMORY_APERTURE_VIOLATION",
        0x29,
        "an address outside every range that the GPU can map: a wild pointer, or an overflow of the stack or LDS",
    ),
    ("MEMORY_FAULT", 0x2b, "an access to a page that is not mapped, or not for that use"),
    ("EXCEPTION", 0x1016, "a trap, such as a failed assert, abort() or __builtin_trap()"),
    (
        "ILLEGAL_INSTRUCTION",
        0x2a,
        "bytes that are no instruction of this GPU: a wild jump, or code for another GPU",
    ),
    (
        "INVALID_ISA",
        0x100f,
        "the kernel needs more registers than this GPU has, or is for another GPU",
    ),
    (
        "OUT_OF_RESOURCES",
        0x1008,
        "too little memory is left, often for the kernel's scratch memory",
    ),
    (
        "INVALID_ALLOCATION",
        0x1003,
        "the launch asks for more LDS or scratch memory than there can be",
    ),
    ("INVALID_PACKET_FORMAT", 0x1009, "the launch's packet is malformed, or has been overwritten"),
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
            Origin::RuntimeFault => message.read_runtime_fault(text, &squeezed),
            Origin::HipFault => message.read_hip_fault(text, &squeezed),
            Origin::QueueError => message.read_queue_error(text, &squeezed),
            Origin::Launch => message.read_launch(text, &squeezed),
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

    /// Whether it is more than a few words that any program might print. Profilers name kernels too.
    pub(super) fn tells_of_fault(&self, follows_fault: bool) -> bool {
        let has = |name| self.fields.iter().any(|field| field.name == name);
        match self.origin {
            Origin::QueueError => has("status"),
            Origin::Launch => has("kernel_object") || follows_fault && self.kernel.is_some(),
            _ => true,
        }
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

    fn add_address(&mut self, address: Option<u64>) {
        self.address = address;
        let meaning = match self.address {
            Some(..0x10000) => "at or near 0, so the pointer was null",
            _ => "the start of the page, and not the byte that was touched",
        };
        self.add("address", self.address.map(|address| format!("{address:#x}")), Some(meaning));
    }

    fn add_gpu(&mut self, text: &str) {
        let meaning = "a folder in /sys/class/kfd/kfd/topology/nodes, where the CPUs come first";
        self.add_number("node", text, "byGPUnode-", Some(meaning));
        self.add_number("node", text, "atGPUNode:", Some(meaning));
        self.add_number("gpu", text, "byGPU", None);
    }

    fn read_runtime_fault(&mut self, text: &str, squeezed: &str) {
        self.add_gpu(squeezed);
        let page = after(text, "Faulting page: ").and_then(hexadecimal).map(|(page, _)| page);
        self.add_address(page.or_else(|| address(between(squeezed, "address", ".")?)));
        let reasons = after(squeezed, "FAULT_EVENT").or_else(|| after(squeezed, "Reason"));
        let reasons = reasons.unwrap_or_default().to_ascii_lowercase();
        let mut rest = reasons.split_once(':').map_or("", |(_, reasons)| reasons);
        while let Some((after, (reason, meaning))) = REASONS
            .iter()
            .find_map(|row| Some((rest.strip_prefix(&squeeze(row.0).to_ascii_lowercase())?, row)))
        {
            self.add("reason", Some(reason), Some(meaning));
            rest = after.trim_start_matches(',');
        }
    }

    fn read_hip_fault(&mut self, text: &str, squeezed: &str) {
        self.add("host", between(squeezed, "[host:", ","), None);
        self.add_number("gpu", squeezed, "GPUindex:", Some("HIP's device number"));
        let page = after(squeezed, "faultingaddr:").and_then(|rest| rest.split_once([',', ']']));
        self.add_address(page.and_then(|(page, _)| address(page)));
        self.add_kernel(text);
    }

    /// HIP ends its line with `kernel: NAME]`, and a name has brackets of its own.
    fn add_kernel(&mut self, text: &str) {
        let lines: Vec<_> = text.lines().map(str::trim_ascii_end).collect();
        let last = lines.iter().position(|line| line.ends_with(']')).unwrap_or(0);
        let joined = text.lines().take(last + 1).collect::<String>();
        self.set_kernel(after(&joined, "kernel:").and_then(|name| name.trim().strip_suffix(']')));
    }

    fn set_kernel(&mut self, name: Option<&str>) {
        let is_name = |name: &&str| !["", "<unknown>"].contains(name);
        self.kernel = name.map(str::trim).filter(is_name).map(str::to_owned);
    }

    fn read_queue_error(&mut self, text: &str, squeezed: &str) {
        const STATUS: &str = "HSA_STATUS_ERROR_";
        let named = after(squeezed, STATUS);
        let numbered = after(text, "with status: ").and_then(hexadecimal).map(|(number, _)| number);
        let known = STATUSES.iter().find(|&&(name, number, _)| {
            named.is_some_and(|rest| rest.starts_with(name)) || numbered == Some(number)
        });
        let spelled = named.map(|rest| take(rest, |c| c.is_ascii_uppercase() || c == '_').0);
        let name = known.map(|&(name, ..)| name).or(spelled).map(|name| format!("{STATUS}{name}"));
        let status = name.or(numbered.map(|number| format!("{number:#x}")));
        self.add("status", status, known.map(|&(.., meaning)| meaning));
        self.add_packet(squeezed);
        self.add_kernel(text);
    }

    fn read_launch(&mut self, text: &str, squeezed: &str) {
        // A mangled name has no spaces, so the lines of one that is wrapped have none.
        let wrapped = between(text, KERNEL_NAME, QUEUE_IDENTITY).map(|it| it.replace('\n', ""));
        let mangled = wrapped.as_deref().filter(|name| !name.trim().contains(' '));
        self.set_kernel(mangled.or_else(|| between(text, KERNEL_NAME, "\n")));
        self.add_packet(squeezed);
    }

    fn add_packet(&mut self, squeezed: &str) {
        let list = |key| between(squeezed, key, "]").map(|sizes| sizes.replace(',', " x "));
        self.add("grid", list("grid=["), Some("work-items, and not workgroups"));
        self.add("workgroup", list("workgroup=["), None);
        self.add_number("scratch_bytes", squeezed, "private_seg_size=", Some("for each work-item"));
        self.add_number("lds_bytes", squeezed, "group_seg_size=", Some("for each workgroup"));
        let descriptor = between(squeezed, "kernel_obj=", ",").and_then(address);
        let meaning = "where the kernel's descriptor was loaded";
        self.add("kernel_object", descriptor.map(|it| format!("{it:#x}")), Some(meaning));
    }

    fn read_driver_fault(&mut self, text: &str, squeezed: &str) {
        let device = after(text, "amdgpu ").and_then(|rest| rest.split_once(": "));
        self.add("device", device.map(|(device, _)| device), None);
        let process = between(text, "rocess ", " pid").filter(|name| !name.trim().is_empty());
        self.add("process", process.filter(|name| !name.contains('\n')), None);
        self.add_number("pid", squeezed, "pid", None);
        let page = between(squeezed, "startingataddress", "from");
        self.add_address(page.or_else(|| between(squeezed, "atpage", "from")).and_then(address));

        // The driver prints all eight digits. Where it could not read the register, they are all
        // zeros or all ones, and so are the fields that it takes from them.
        let digits =
            after(squeezed, "FAULT_STATUS:").and_then(|rest| rest.get(.."0x00000000".len()));
        let status = digits.and_then(address);
        if let Some(status @ (0 | 0xffff_ffff)) = status {
            let meaning = "the driver could not read it, so the kind of access is not known";
            return self.add("status", Some(format!("{status:#010x}")), Some(meaning));
        }
        if let Some(rest) = after(squeezed, "clientID:") {
            let known = CLIENTS.iter().find(|(name, _)| rest.starts_with(name));
            let name = rest.split_once("(0x").map(|(name, _)| name.replace('(', " ("));
            self.add("client", name, known.map(|&(_, meaning)| meaning));
        }
        // Processors before gfx9 have another layout, and another first line.
        let Some(status) = status.filter(|_| squeezed.contains("(src_id")) else { return };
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
