//! A stand-in for `libhsa-runtime64`, to preload under the real HIP runtime. It has one CPU and one
//! pretend gfx90a, whose queues and signals do nothing. Each code object that the runtime loads is
//! written to the working directory, as `loaded-0.so` and so on.
//!
//! The numbers are those of `hsa.h` and `hsa_ext_amd.h`. Arguments that are not needed are left out
//! from the end, which the calling convention allows.

#![expect(unsafe_code, reason = "a C interface")]

use std::ffi::{CStr, c_void};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, ptr, slice};

type Status = u32;
type Handle = u64;
type Visit = extern "C" fn(Handle, *mut c_void) -> Status;

const SUCCESS: Status = 0;
const ISA: &CStr = c"amdgcn-amd-amdhsa--gfx90a:sramecc+:xnack+";
const CPU: Handle = 1;
const GPU: Handle = 2;
const MEMORY_BYTES: u64 = 1 << 32;
const CLOCK_HERTZ: u64 = 100_000_000;

const FINE_POOL: Handle = 1;
const KERNARG_POOL: Handle = 2;
const COARSE_POOL: Handle = 3;
const GPU_POOL: Handle = 4;
const LDS_POOL: Handle = 5;

/// Where an answer goes. The caller has made room for the type that its question implies.
#[repr(transparent)]
struct Answer(*mut u8);

impl Answer {
    fn set<T>(self, value: T) -> Status {
        // SAFETY: see the type.
        unsafe { self.0.cast::<T>().write_unaligned(value) };
        SUCCESS
    }

    fn set_text(self, text: &CStr) -> Status {
        // SAFETY: see the type.
        unsafe { self.0.copy_from(text.as_ptr().cast(), text.count_bytes() + 1) };
        SUCCESS
    }

    /// For the questions that don't matter. Their answers start as zero, and have at least a byte.
    fn set_zero(self) -> Status {
        self.set(0_u8)
    }
}

/// Zeros, page-aligned and never freed.
fn allocate(size: usize) -> *mut c_void {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: a new mapping disturbs nothing.
    unsafe { libc::mmap(ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) }
}

fn visit_all(handles: &[Handle], visit: Visit, user: *mut c_void) -> Status {
    handles.iter().for_each(|&handle| _ = visit(handle, user));
    SUCCESS
}

macro_rules! export {
    ($(fn $name:ident $parameters:tt $body:block)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> Status $body
    )*};
}

/// Functions whose status, or whose value of a signal or of a queue's index, is zero.
macro_rules! export_zero {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> u64 {
            0
        }
    )*};
}

export_zero! {
    hsa_init hsa_shut_down hsa_system_get_major_extension_table
    hsa_amd_agents_allow_access hsa_amd_coherency_set_type hsa_amd_memory_pool_free hsa_amd_memory_unlock
    hsa_amd_profiling_async_copy_enable hsa_amd_profiling_set_profiler_enabled
    hsa_amd_queue_set_priority hsa_queue_destroy hsa_queue_add_write_index_screlease
    hsa_queue_load_read_index_relaxed hsa_queue_load_read_index_scacquire hsa_queue_load_write_index_relaxed
    hsa_amd_signal_async_handler hsa_signal_destroy hsa_signal_add_relaxed hsa_signal_subtract_relaxed
    hsa_signal_load_relaxed hsa_signal_wait_scacquire
    hsa_signal_store_relaxed hsa_signal_store_screlease hsa_signal_silent_store_relaxed
    hsa_code_object_reader_destroy hsa_executable_destroy hsa_executable_freeze
    hsa_executable_iterate_symbols hsa_executable_load_agent_code_object
}

mod agent {
    pub const NAME: u32 = 0;
    pub const PROFILE: u32 = 4;
    pub const WAVEFRONT_SIZE: u32 = 6;
    pub const WORKGROUP_MAX_DIM: u32 = 7;
    pub const WORKGROUP_MAX_SIZE: u32 = 8;
    pub const QUEUE_MAX_SIZE: u32 = 0xe;
    pub const DEVICE: u32 = 0x11;
    pub const CACHE_SIZE: u32 = 0x12;
    pub const EXTENSIONS: u32 = 0x14;
    pub const VERSION_MAJOR: u32 = 0x15;
    pub const VERSION_MINOR: u32 = 0x16;
    pub const FIRST_IMAGE_LIMIT: u32 = 0x3000;
    pub const LAST_IMAGE_LIMIT: u32 = 0x300c;
    pub const CACHELINE_SIZE: u32 = 0xa001;
    pub const COMPUTE_UNIT_COUNT: u32 = 0xa002;
    pub const MAX_CLOCK_FREQUENCY: u32 = 0xa003;
    pub const PRODUCT_NAME: u32 = 0xa009;
    pub const MAX_WAVES_PER_CU: u32 = 0xa00a;
    pub const NUM_SIMDS_PER_CU: u32 = 0xa00b;
    pub const HDP_FLUSH: u32 = 0xa00e;
    pub const COOPERATIVE_COMPUTE_UNIT_COUNT: u32 = 0xa014;
    pub const MEMORY_AVAIL: u32 = 0xa015;
    pub const TIMESTAMP_FREQUENCY: u32 = 0xa016;
    /// The bit of `EXTENSIONS`. With images, the runtime compiles its kernels that copy them too.
    pub const IMAGES: u64 = 1 << 1;
}

mod pool {
    pub const SEGMENT: u32 = 0;
    pub const GLOBAL_FLAGS: u32 = 1;
    pub const SIZE: u32 = 2;
    pub const ALLOC_GRANULE: u32 = 6;
    pub const ALLOC_RECOMMENDED_GRANULE: u32 = 0x12;
    pub const GLOBAL_SEGMENT: u32 = 0;
    pub const GROUP_SEGMENT: u32 = 3;
    pub const KERNARG: u32 = 1;
    pub const FINE_GRAINED: u32 = 2;
    pub const COARSE_GRAINED: u32 = 4;
}

/// The start of `hsa_queue_t`.
#[repr(C)]
struct Queue {
    kind_and_features: u64,
    packets: *mut c_void,
    doorbell: Handle,
    size: u32,
}

export! {
    fn hsa_status_string(_status: Status, text: Answer) {
        text.set(c"the stand-in has no errors".as_ptr())
    }

    fn hsa_system_get_info(question: u32, answer: Answer) {
        const TIMESTAMP: u32 = 2;
        const TIMESTAMP_FREQUENCY: u32 = 3;
        match question {
            TIMESTAMP | TIMESTAMP_FREQUENCY => answer.set(CLOCK_HERTZ),
            _ => answer.set_zero(),
        }
    }

    fn hsa_system_extension_supported(_which: u16, _major: u16, _minor: u16, answer: Answer) {
        answer.set(false)
    }

    fn hsa_iterate_agents(visit: Visit, user: *mut c_void) {
        visit_all(&[CPU, GPU], visit, user)
    }

    fn hsa_agent_extension_supported(_which: u16, _of: Handle, _major: u16, _minor: u16, answer: Answer) {
        answer.set(true)
    }

    fn hsa_agent_get_info(handle: Handle, question: u32, answer: Answer) {
        use agent::*;
        match question {
            NAME | PRODUCT_NAME => answer.set_text(c"gfx90a"),
            DEVICE => answer.set(u32::from(handle == GPU)),
            PROFILE => answer.set(0_u32),
            WAVEFRONT_SIZE | CACHELINE_SIZE | COMPUTE_UNIT_COUNT | COOPERATIVE_COMPUTE_UNIT_COUNT
            | FIRST_IMAGE_LIMIT..=LAST_IMAGE_LIMIT => answer.set(64_u32),
            WORKGROUP_MAX_SIZE | MAX_CLOCK_FREQUENCY => answer.set(1024_u32),
            WORKGROUP_MAX_DIM => answer.set([1024_u16; 3]),
            CACHE_SIZE => answer.set([16384_u32; 4]),
            QUEUE_MAX_SIZE => answer.set(4096_u32),
            VERSION_MAJOR | VERSION_MINOR => answer.set(1_u16),
            EXTENSIONS => answer.set::<[u64; 16]>(std::array::from_fn(|at| if at == 0 { IMAGES } else { 0 })),
            MAX_WAVES_PER_CU => answer.set(32_u32),
            NUM_SIMDS_PER_CU => answer.set(4_u32),
            HDP_FLUSH => answer.set([0_u64; 2]),
            MEMORY_AVAIL => answer.set(MEMORY_BYTES),
            TIMESTAMP_FREQUENCY => answer.set(CLOCK_HERTZ),
            _ => answer.set_zero(),
        }
    }

    fn hsa_agent_iterate_isas(_agent: Handle, visit: Visit, user: *mut c_void) {
        visit_all(&[1], visit, user)
    }

    fn hsa_isa_get_info_alt(_isa: Handle, question: u32, answer: Answer) {
        const NAME_LENGTH: u32 = 0;
        match question {
            NAME_LENGTH => answer.set(ISA.count_bytes() as u32),
            _ => answer.set_text(ISA),
        }
    }

    fn hsa_amd_agent_iterate_memory_pools(agent: Handle, visit: Visit, user: *mut c_void) {
        match agent {
            CPU => visit_all(&[FINE_POOL, KERNARG_POOL, COARSE_POOL], visit, user),
            _ => visit_all(&[GPU_POOL, LDS_POOL], visit, user),
        }
    }

    fn hsa_amd_memory_pool_get_info(handle: Handle, question: u32, answer: Answer) {
        use pool::*;
        match (question, handle) {
            (SEGMENT, LDS_POOL) => answer.set(GROUP_SEGMENT),
            (SEGMENT, _) => answer.set(GLOBAL_SEGMENT),
            (GLOBAL_FLAGS, FINE_POOL) => answer.set(FINE_GRAINED),
            (GLOBAL_FLAGS, KERNARG_POOL) => answer.set(FINE_GRAINED | KERNARG),
            (GLOBAL_FLAGS, _) => answer.set(COARSE_GRAINED),
            (SIZE, LDS_POOL) => answer.set(65536_u64),
            (SIZE, _) => answer.set(MEMORY_BYTES),
            (ALLOC_GRANULE | ALLOC_RECOMMENDED_GRANULE, _) => answer.set(4096_u64),
            _ => answer.set_zero(),
        }
    }

    fn hsa_amd_agent_memory_pool_get_info(_agent: Handle, _pool: Handle, question: u32, answer: Answer) {
        const LINK_INFO: u32 = 2;
        match question {
            LINK_INFO => answer.set([0_u32; 7]),
            // Access is allowed, over one link.
            _ => answer.set(1_u32),
        }
    }

    fn hsa_amd_memory_pool_allocate(_pool: Handle, size: usize, _flags: u32, memory: Answer) {
        memory.set(allocate(size))
    }

    fn hsa_amd_memory_lock_to_pool(
        host: *mut c_void, _size: usize, _agents: usize, _count: i32, _pool: Handle, _flags: u32, device: Answer
    ) {
        device.set(host)
    }

    fn hsa_amd_memory_copy_engine_status(_to: Handle, _from: Handle, engines: Answer) {
        engines.set(1_u32)
    }

    fn hsa_memory_copy(to: *mut u8, from: *const u8, size: usize) {
        // SAFETY: all of the pretend GPU's memory is the host's.
        unsafe { to.copy_from(from, size) };
        SUCCESS
    }

    fn hsa_signal_create(_value: i64, _count: u32, _consumers: usize, signal: Answer) {
        signal.set(allocate(1))
    }

    fn hsa_amd_signal_create(_value: i64, _count: u32, _consumers: usize, _flags: u64, signal: Answer) {
        signal.set(allocate(1))
    }

    fn hsa_queue_create(
        _agent: Handle, size: u32, _kind: u32, _on_error: usize, _user: usize, _private: u32, _group: u32,
        created: Answer
    ) {
        const PACKET_BYTES: usize = 64;
        let queue = allocate(1);
        let packets = allocate(size as usize * PACKET_BYTES);
        Answer(queue.cast()).set(Queue { kind_and_features: 0, packets, doorbell: 0, size });
        created.set(queue)
    }

    fn hsa_code_object_reader_create_from_memory(bytes: *const u8, size: usize, reader: Answer) {
        static LOADED: AtomicUsize = AtomicUsize::new(0);
        let name = format!("loaded-{}.so", LOADED.fetch_add(1, Ordering::Relaxed));
        // SAFETY: the runtime gives that many bytes.
        fs::write(name, unsafe { slice::from_raw_parts(bytes, size) }).unwrap();
        reader.set(1_u64)
    }

    fn hsa_executable_create_alt(_profile: u32, _rounding: u32, _options: usize, executable: Answer) {
        executable.set(1_u64)
    }

    fn hsa_executable_get_symbol_by_name(_executable: Handle, _name: usize, _agent: usize, symbol: Answer) {
        symbol.set(1_u64)
    }

    fn hsa_executable_symbol_get_info(_symbol: Handle, question: u32, answer: Answer) {
        const VARIABLE_ADDRESS: u32 = 0x15;
        const KERNEL_OBJECT: u32 = 0x16;
        match question {
            VARIABLE_ADDRESS | KERNEL_OBJECT => answer.set(allocate(1)),
            _ => answer.set_zero(),
        }
    }
}
