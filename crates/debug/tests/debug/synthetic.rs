//! Made-up processes and their core dumps, for the tests and the benchmark. The layouts are written
//! out here again on purpose, so that they check the library's tables and do not follow them.

#![allow(dead_code, reason = "each of its three users needs a part")]

use std::io::{Cursor, Seek, SeekFrom, Write};
use std::ops::Range;

use gpuobj_target::Processor;

pub const R_DEBUG: u64 = 0x5000_0000_0000;
pub const SCRATCH: u64 = 0x7e00_0000_0000;
pub const SCRATCH_SIZE: u64 = 0x10_0000;
pub const SCRATCH_PER_WAVE: u64 = 1024;
/// Of each XCC. They are shared by two shader engines.
pub const SCRATCH_SLOTS: u64 = 8;
pub const PC: u64 = 0x7f00_0000_2140;
pub const RING_SLOTS: u64 = 64;
/// The packets that are in every queue. They wrap around the end of the ring.
pub const PACKETS: Range<u64> = 190..200;
/// Where a wave's ttmps begin among its 32 control words.
pub const TTMP: usize = 16;

#[derive(Clone)]
pub struct Wave {
    pub pc: u64,
    pub exec: u64,
    /// The id of the trap that stopped it, or 0 for a stop without one.
    pub stop: Option<u32>,
    pub workgroup: [u32; 3],
    /// A workgroup lasts until the next wave with 0 here.
    pub wave_in_group: u32,
    pub packet_id: u64,
    /// Its shader engine and slot.
    pub scratch: Option<(u32, u32)>,
    /// Bits to flip in its control words.
    pub flip: Vec<(usize, u32)>,
    /// Its vector registers and then its SGPRs, as they are saved. Those left out hold 0.
    pub registers: Vec<u8>,
}

impl Default for Wave {
    fn default() -> Self {
        Self {
            pc: PC,
            exec: 0xffff_ffff,
            stop: None,
            workgroup: [3, 2, 1],
            wave_in_group: 0,
            packet_id: 197,
            scratch: None,
            flip: Vec::new(),
            registers: Vec::new(),
        }
    }
}

/// A GPU with its queues, each of which has a list of waves for each XCC.
#[derive(Clone)]
pub struct Gpu {
    pub processor: Processor,
    pub lanes: u32,
    pub vgprs: u32,
    /// Later generations always have 128.
    pub gfx9_sgprs: u32,
    pub lds_blocks: u32,
    pub queues: Vec<Vec<Vec<Wave>>>,
}

#[derive(Clone)]
pub struct Process {
    pub abi_version: u32,
    pub dispatch_data: bool,
    pub gpus: Vec<Gpu>,
    /// Load biases and URIs.
    pub code_objects: Vec<(u64, String)>,
    pub kernel_descriptor: u64,
    /// Segments beyond the scratch memory.
    pub gpu_memory: Vec<(u64, Vec<u8>)>,
    /// Bytes to lay over everything else.
    pub patches: Vec<(u64, Vec<u8>)>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Core {
    Gpu,
    Host,
    Merged,
}

/// A process's memory and the driver's snapshots.
#[derive(Default)]
pub struct Image {
    pub writes: Vec<(u64, Vec<u8>)>,
    pub agents: Vec<[u8; 120]>,
    pub queues: Vec<[u8; 64]>,
    host: Vec<Range<u64>>,
    gpu: Vec<Range<u64>>,
}

pub fn words(values: &[u32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

pub fn quads(values: &[u64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

/// The address of the first save area of the process's nth queue.
pub fn save_area(queue: usize) -> u64 {
    0x6000_0000_0000 + ((queue as u64) << 36)
}

/// The address of the nth entry of the code object list.
pub fn list_entry(index: usize) -> u64 {
    R_DEBUG + 0x400 * (index as u64 + 1)
}

impl Gpu {
    pub fn new(processor: &str, lanes: u32, waves: Vec<Wave>) -> Self {
        let processor = processor.parse().unwrap();
        Self {
            processor,
            lanes,
            vgprs: 8,
            gfx9_sgprs: 32,
            lds_blocks: 0,
            queues: vec![vec![waves]],
        }
    }

    /// As 942 for gfx942, and 910 for gfx90a.
    fn number(&self) -> u32 {
        let version = self.processor.version();
        u32::from(version.major) * 100 + u32::from(version.minor * 10 + version.stepping)
    }

    fn state(&self) -> Vec<u32> {
        let (vgprs, lds) = (self.vgprs, self.lds_blocks);
        let sgprs = self.gfx9_sgprs / 16;
        match (self.number(), self.lanes) {
            (..910, _) => vec![1 << 31 | lds << 9 | sgprs << 6 | (vgprs / 4 - 1)],
            (..1000, _) => {
                vec![1 << 31 | (vgprs / 4 - 1) << 24 | lds << 9 | sgprs << 6 | (vgprs / 8 - 1)]
            }
            (1250.., _) => vec![1 << 31 | 1 << 24 | lds << 10 | (vgprs / 16 - 1), 0],
            (_, 32) => vec![1 << 31 | 1 << 24 | lds << 10 | (vgprs / 8 - 1), 0],
            _ => vec![1 << 31 | lds << 10 | (vgprs / 4 - 1), 0],
        }
    }

    fn entry(&self, wave: &Wave, last: bool) -> u32 {
        let (scratch, first, end, engine) = match self.number() {
            ..910 => (15, 17, 16, 11),
            910..1000 => (15, 17, 16, 9),
            1250.. => (11, 12, 13, 24),
            _ => (11, 12, 29, 24),
        };
        wave.scratch.map_or(0, |(number, slot)| 1 << scratch | number << engine | slot)
            | u32::from(wave.wave_in_group == 0) << first
            | u32::from(last) << end
    }

    fn control_words(&self, wave: &Wave, abi_version: u32) -> [u32; 32] {
        let mut w = [0; 32];
        let ([x, y, z], slot) = (wave.workgroup, (wave.packet_id % RING_SLOTS) as u32);
        let (number, in_group) = (self.number(), wave.wave_in_group);
        w[1..5].copy_from_slice(
            &[wave.pc, wave.pc >> 32, wave.exec, wave.exec >> 32].map(|v| v as u32),
        );
        w[TTMP + 6..TTMP + 12].copy_from_slice(&match number {
            940..1000 => [0, 0, x, y, z, 1 << 31 | slot << 6 | in_group],
            1200.. => [0, z << 16 | y, 3 << 30 | in_group << 25 | slot, x, 0, 0],
            _ => [slot, 0, x, y, z, in_group],
        });
        if let Some(trap) = wave.stop {
            w[5] = if number >= 1200 { 1 << 14 } else { 1 << 13 };
            w[TTMP + 6] |= 1 << 30;
            match number {
                1250.. => w[TTMP + 11] |= trap << 28,
                _ => w[TTMP + 6] |= trap << 25,
            }
            let parks_from_9 = (1100..1250).contains(&number) && abi_version >= 9;
            if matches!(number, ..940 | 1010..1030) || parks_from_9 {
                w[TTMP + if number >= 1200 { 10 } else { 7 }] = w[1];
                w[TTMP + 11] |= w[2] << 7;
                (w[1], w[2]) = (0xdead_0000, 0);
            }
        }
        wave.flip.iter().for_each(|&(word, bits)| w[word] ^= bits);
        w
    }

    /// The bytes of a wave above its control words, and below them.
    fn extent(&self, wave: &Wave) -> (u64, u64) {
        let (gap, sgprs) = if self.number() < 1000 { (64, self.gfx9_sgprs) } else { (0, 128) };
        let lds = self.lds_blocks
            * match self.number() {
                950 => 1280,
                1250.. => 1024,
                _ => 512,
            };
        let vectors = self.vgprs * if self.number() == 908 { 2 } else { 1 };
        let above = gap + if wave.wave_in_group == 0 { lds } else { 0 };
        (above.into(), (sgprs * 4 + vectors * self.lanes * 4).into())
    }

    /// Writes a save area, and gives its size. Each LDS begins with its workgroup's x.
    fn save(&self, image: &mut Image, base: u64, waves: &[Wave], abi_version: u32) -> u64 {
        let is_gfx1250 = self.number() >= 1250;
        let control_size = if is_gfx1250 { 512 } else { 128 };
        let mut stack = [vec![0, 0], self.state()].concat();
        let ends_group = |index: usize| waves.get(index + 1).is_none_or(|w| w.wave_in_group == 0);
        stack.extend(waves.iter().enumerate().map(|(i, wave)| self.entry(wave, ends_group(i))));
        let size: u64 =
            waves.iter().map(|w| self.extent(w)).map(|(a, b)| a + control_size + b).sum();
        let end = 64 + stack.len() as u64 * 4 + size;
        let header = [64, stack.len() as u32 * 4, end as u32, size as u32, end as u32, 64];
        image.writes.extend([(base, words(&header)), (base + 64, words(&stack))]);
        let mut top = base + end;
        for wave in waves {
            let (above, below) = self.extent(wave);
            let control = top - above - control_size;
            let all = self.control_words(wave, abi_version);
            let ttmps = if is_gfx1250 { control - 64 } else { control + 64 };
            image.writes.extend([(control, words(&all[..TTMP])), (ttmps, words(&all[TTMP..]))]);
            if wave.wave_in_group == 0 && self.lds_blocks > 0 {
                image.writes.push((control + control_size, words(&[wave.workgroup[0]])));
            }
            top = control - below;
            image.writes.push((top, wave.registers.clone()));
        }
        end + 64
    }
}

impl Process {
    pub fn new(gpus: impl Into<Vec<Gpu>>) -> Self {
        Self {
            abi_version: 10,
            dispatch_data: true,
            gpus: gpus.into(),
            code_objects: Vec::new(),
            kernel_descriptor: 0,
            gpu_memory: Vec::new(),
            patches: Vec::new(),
        }
    }

    pub fn image(&self) -> Image {
        let mut image = Image::default();
        let count = self.code_objects.len();
        let link = |index| if index < count { list_entry(index) } else { 0 };
        image.host.push(R_DEBUG..list_entry(count));
        image.writes.push((R_DEBUG, quads(&[self.abi_version.into(), link(0)])));
        for (index, (bias, uri)) in self.code_objects.iter().enumerate() {
            let entry = quads(&[*bias, list_entry(index) + 32, 0, link(index + 1)]);
            image.writes.push((list_entry(index), [&entry, uri.as_bytes()].concat()));
        }
        for (gpu, gpu_id) in self.gpus.iter().zip(100..) {
            let (v, xccs) = (gpu.processor.version(), gpu.queues[0].len() as u32);
            let target =
                u32::from(v.major) * 10000 + u32::from(v.minor) * 100 + u32::from(v.stepping);
            let apertures = quads(&[0, 1 << 48, 0, 2 << 48, 0, 0, 0]);
            let rest = [gpu_id, 0, 0x1002, 0, 0, 0, 0, 0, target, 64, 8, 4, 2, xccs, 0, 0];
            image.agents.push([apertures, words(&rest)].concat().try_into().unwrap());
            gpu.queues.iter().for_each(|queue| self.add_queue(&mut image, gpu, gpu_id, queue));
        }
        image.gpu.push(SCRATCH..SCRATCH + SCRATCH_SIZE);
        image.gpu.extend(self.gpu_memory.iter().map(|(at, bytes)| *at..at + bytes.len() as u64));
        image.writes.extend(self.gpu_memory.iter().chain(&self.patches).cloned());
        image
    }

    fn add_queue(&self, image: &mut Image, gpu: &Gpu, gpu_id: u32, xccs: &[Vec<Wave>]) {
        let number = image.queues.len();
        let (area, version) = (save_area(number), self.abi_version);
        let sizes = xccs.iter().map(|waves| gpu.save(&mut Image::default(), 0, waves, version));
        let size = sizes.max().unwrap();
        for (waves, xcc) in xccs.iter().zip(0..) {
            gpu.save(image, area + xcc * size, waves, version);
        }
        let (queue, ring) = (area - 0x2000, area - 0x1000);
        image.host.push(queue..area + size * xccs.len() as u64);

        let tmpring = match gpu.number() {
            ..1100 => (SCRATCH_PER_WAVE / 1024) << 12 | SCRATCH_SLOTS,
            _ => (SCRATCH_PER_WAVE / 256) << 12 | (SCRATCH_SLOTS / 2),
        };
        // Twice what the slots need, to tell a stated size from a computed one.
        let per_xcc = SCRATCH_SLOTS * SCRATCH_PER_WAVE * 2;
        image.writes.push((queue + 56, quads(&[PACKETS.end])));
        image
            .writes
            .push((queue + 128, quads(&[PACKETS.start, tmpring << 32, 0, 0, SCRATCH, per_xcc])));
        let sizes = words(&[3 << 16 | 2, 2 << 16 | 32, 1, 320, 6, 2, 16, 0]);
        let packet = [sizes, quads(&[self.kernel_descriptor, 0xa000])].concat();
        image.writes.extend(PACKETS.map(|id| (ring + id % RING_SLOTS * 64, packet.clone())));
        let addresses = quads(&[0, ring, queue + 56, queue + 128, area]);
        let rest = words(&[number as u32, gpu_id, RING_SLOTS as u32 * 64, 2, size as u32, 0]);
        image.queues.push([addresses, rest].concat().try_into().unwrap());
    }

    pub fn core(&self, kind: Core) -> Vec<u8> {
        let mut out = Cursor::new(Vec::new());
        self.write_core(kind, &mut out);
        out.into_inner()
    }

    /// Untouched memory is skipped over, so a file is sparse.
    pub fn write_core(&self, kind: Core, out: &mut (impl Write + Seek)) {
        let image = self.image();
        let (mut notes, mut loads) = (Vec::new(), Vec::new());
        if kind != Core::Gpu {
            notes.extend([words(&[5, 8, 1]), b"CORE\0\0\0\0".into(), vec![0; 8]].concat());
            loads.extend(image.host.iter().map(|range| (range, range.end - range.start)));
            loads.extend(image.gpu.iter().map(|range| (range, 0)));
        }
        if kind != Core::Host {
            let (agents, queues) = (image.agents.len() as u32, image.queues.len() as u32);
            let header = words(&[1, 0, 1, 16, 16, 0, agents, 120, queues, 64]);
            let runtime = [quads(&[R_DEBUG]), words(&[1, self.dispatch_data.into()])].concat();
            let note = [header, runtime, image.agents.concat(), image.queues.concat()].concat();
            notes.extend([words(&[7, note.len() as u32, 33]), b"AMDGPU\0\0".into(), note].concat());
            loads.extend(image.gpu.iter().map(|range| (range, range.end - range.start)));
        }

        let mut put = |offset: u64, bytes: &[u8]| {
            out.seek(SeekFrom::Start(offset)).unwrap();
            out.write_all(bytes).unwrap();
        };
        let (machine, count) = (if kind == Core::Gpu { 224 } else { 62 }, loads.len() as u32 + 1);
        let header = [machine << 16 | 4, 1, 0, 0, 64, 0, 0, 0, 0, 56 << 16 | 64, count, 0];
        put(0, &[&b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0"[..], &words(&header)].concat());
        let mut offset = 64 + u64::from(count) * 56;
        put(64, &quads(&[4, offset, 0, 0, notes.len() as u64, 0, 2]));
        put(offset, &notes);
        offset += notes.len() as u64;
        for ((range, size), index) in loads.into_iter().zip(1..) {
            put(
                64 + index * 56,
                &quads(&[1, offset, range.start, 0, size, range.end - range.start, 4]),
            );
            if size > 0 {
                put(offset + size - 1, &[0]);
                let inside = image.writes.iter().filter(|(address, _)| range.contains(address));
                inside.for_each(|(address, bytes)| put(offset + address - range.start, bytes));
            }
            offset += size;
        }
    }
}
