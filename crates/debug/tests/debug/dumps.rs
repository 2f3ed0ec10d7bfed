//! Core dumps, whole and damaged.

use std::io::Cursor;

use gpuobj_debug::{CoreDump, CoreFile, Error, Locator};

use crate::live::FAMILIES;
use crate::synthetic::{
    Core, Gpu, PC, Process, R_DEBUG, SCRATCH, Wave, list_entry, quads, save_area, words,
};

fn read(files: &[&[u8]]) -> Result<CoreDump, Error> {
    let open = |(bytes, name): (&&[u8], _)| CoreFile::new(name, Cursor::new(bytes.to_vec()));
    CoreDump::read(files.iter().zip(["first", "second"]).map(open).collect::<Result<Vec<_>, _>>()?)
}

fn merged(process: &Process) -> CoreDump {
    read(&[&process.core(Core::Merged)]).unwrap()
}

fn problems(dump: &CoreDump) -> String {
    dump.problems().iter().map(|problem| format!("{problem}\n")).collect()
}

/// Two workgroups of two waves each, with a failed assertion in the last wave.
fn process(processor: &str, lanes: u32) -> Process {
    let wave = |n: u32| Wave {
        pc: PC + u64::from(n / 3) * 8,
        stop: (n == 3).then_some(2),
        workgroup: [7 + n / 2, 5, 6],
        wave_in_group: n % 2,
        packet_id: 191 + u64::from(n / 2),
        scratch: Some((0, n)),
        ..Default::default()
    };
    let gpu = Gpu { lds_blocks: 1, ..Gpu::new(processor, lanes, (0..4).map(wave).collect()) };
    let code_objects = vec![(0x1000, "file:///a".into()), (0x9000, "file:///b".into())];
    Process { code_objects, ..Process::new([gpu]) }
}

#[test]
fn every_family_and_version_reads_the_same_merged_or_in_two_files() {
    for ((processor, lanes), abi_version) in
        FAMILIES.into_iter().flat_map(|f| (8..=11).map(move |v| (f, v)))
    {
        let process = Process { abi_version, ..process(processor, lanes) };
        let [gpu, host, both] =
            [Core::Gpu, Core::Host, Core::Merged].map(|kind| process.core(kind));
        for files in [&[&both[..]][..], &[&gpu, &host], &[&host, &gpu]] {
            let dump = read(files).unwrap();
            assert_eq!((problems(&dump), dump.abi_version()), (String::new(), Some(abi_version)));
            assert_eq!(dump.code_objects()[1].uri.as_deref(), Some("file:///b"));
            let groups: Vec<_> = (dump.groups().into_iter())
                .map(|group| (group.pc, group.stop_reasons.to_string(), group.waves))
                .collect();
            assert_eq!(
                groups,
                [(PC + 8, "assert_trap".into(), vec![3]), (PC, String::new(), vec![0, 1, 2])]
            );

            let packets = dump.waves().iter().map(|wave| wave.dispatch.unwrap().packet_id);
            assert_eq!(packets.collect::<Vec<_>>(), [191, 191, 192, 192]);
            let last = &dump.waves()[3];
            assert_eq!(
                (last.wave.workgroup(), last.wave.wave_in_group()),
                (Some([8, 5, 6]), Some(1))
            );
            let launch = last.dispatch.unwrap().launch.unwrap();
            assert_eq!((launch.grid_size, launch.workgroup_size), ([320, 6, 2], [32, 2, 1]));
            let mut lds = [0];
            dump.memory().read(last.wave.saved().lds().start, &mut lds).unwrap();
            assert_eq!(lds, [8], "the second wave has the LDS of the first");
            dump.address_map(last).unwrap().read_scratch(dump.memory()).unwrap();
        }
    }
}

#[test]
fn several_gpus_queues_and_xccs_are_all_read() {
    let waves = |count| vec![Wave { scratch: Some((0, 1)), ..Default::default() }; count];
    let queues = vec![vec![waves(1), waves(0), waves(2)], vec![waves(0), waves(1), waves(0)]];
    let gpus =
        [Gpu { queues, ..Gpu::new("gfx942", 64, Vec::new()) }, Gpu::new("gfx1100", 32, waves(1))];
    for (abi_version, scratch_per_xcc) in [(10, 16 << 10), (11, 8 << 10)] {
        let dump = merged(&Process { abi_version, ..Process::new(gpus.clone()) });
        assert_eq!(problems(&dump), "");
        let homes: Vec<_> =
            dump.waves().iter().map(|w| (w.agent, w.queue, w.wave.saved().xcc())).collect();
        assert_eq!(homes, [(0, 0, 0), (0, 0, 2), (0, 0, 2), (0, 1, 1), (1, 2, 0)]);
        let scratch = dump.address_map(&dump.waves()[1]).unwrap().scratch();
        assert_eq!(scratch.start, SCRATCH + 2 * scratch_per_xcc + 1024);
    }
}

#[test]
fn half_a_dump_says_how_to_supply_the_other_half() {
    let process = process("gfx90a", 64);
    let (gpu, host) = (process.core(Core::Gpu), process.core(Core::Host));
    let dump = read(&[&gpu]).unwrap();
    assert_eq!(dump.agents()[0].processor().unwrap().name(), "gfx90a");
    let text = problems(&dump);
    assert!(
        text.contains("r_debug") && text.contains("give the same process's host core"),
        "{text}"
    );
    let error = |files| read(files).err().unwrap().to_string();
    assert!(error(&[&host[..]][..]).contains("gpucore.PID"));
    assert!(read(&[&gpu, &gpu]).err().unwrap().to_string().contains("both hold GPU state"));
}

#[test]
fn a_truncated_dump_gives_the_waves_that_are_left() {
    let process = process("gfx1030", 32);
    let (gpu, host) = (process.core(Core::Gpu), process.core(Core::Host));
    let dump = read(&[&gpu, &host[..host.len() - 1000]]).unwrap();
    let text = problems(&dump);
    assert!(
        text.contains("second: it is truncated") && text.contains("1 of 4 waves are missing"),
        "{text}"
    );
    assert_eq!(dump.waves().len(), 3);
    assert!(dump.groups()[0].stop_reasons.to_string() == "assert_trap");

    let mut blanked = gpu.clone();
    blanked[120..176].fill(0);
    assert!(
        problems(&read(&[&blanked, &host]).unwrap())
            .contains("1 of its 2 segments were never written")
    );
}

#[test]
fn a_damaged_control_stack_gives_the_waves_before_the_damage() {
    let word = |index: u64, value: u32| (save_area(0) + 64 + index * 4, words(&[value]));
    let cases = [
        ("gfx1030", word(7, 1 << 31), 3, "word 7 (0x80000000) is half of a state"),
        ("gfx1030", word(7, 1 << 30), 3, "it accounts for all but"),
        ("gfx1030", word(2, 0), 0, "is a wave with no state before it"),
        ("gfx1030", word(4, 0), 4, "is a wave whose workgroup has no first wave"),
        ("gfx900", word(5, 1 << 31 | 63), 2, "does not fit"),
        ("gfx90a", word(4, 1 << 31 | 63 << 24), 1, "more VGPRs than registers"),
        ("gfx90a", (save_area(0) + 4, words(&[!0])), 4, "claims 4294967295 bytes"),
        ("gfx90a", (save_area(0) + 12, words(&[!0])), 4, "cannot end at"),
    ];
    for (processor, patch, waves, problem) in cases {
        let dump = merged(&Process { patches: vec![patch], ..process(processor, 64) });
        let text = problems(&dump);
        assert!(text.contains("queue 0 of GPU 100, XCC 0") && text.contains(problem), "{text}");
        assert_eq!(dump.waves().len(), waves, "{problem}");
    }
}

#[test]
fn damage_to_the_loaders_structures_leaves_the_waves() {
    let cases = [
        (
            (list_entry(1) + 24, quads(&[list_entry(0)])),
            2,
            "loops back to 0x500000000400 after 2 entries",
        ),
        ((list_entry(0) + 24, quads(&[8])), 1, "address 0x8 is not in the dump"),
        (
            (list_entry(0) + 8, quads(&[u64::MAX])),
            2,
            "address 0xffffffffffffffff is not in the dump",
        ),
        ((R_DEBUG, quads(&[12])), 2, "version 12, and only 8 to 11 are known"),
    ];
    for (patch, code_objects, problem) in cases {
        let dump = merged(&Process { patches: vec![patch], ..process("gfx942", 64) });
        assert!(problems(&dump).contains(problem), "{}", problems(&dump));
        assert_eq!((dump.code_objects().len(), dump.waves().len()), (code_objects, 4));
    }
}

#[test]
fn a_packet_that_is_no_longer_in_the_queue_is_unknown() {
    let dump = merged(&Process::new([Gpu::new(
        "gfx906",
        64,
        vec![Wave { packet_id: 200, ..Default::default() }],
    )]));
    assert_eq!(dump.waves()[0].dispatch, None);
    assert!(problems(&dump).contains("slot 8, and no packet in 190..200"), "{}", problems(&dump));
}

#[test]
fn memory_that_both_cores_have_is_the_gpu_cores() {
    let mut process = process("gfx906", 64);
    let host = process.core(Core::Host);
    process.gpu_memory.push((list_entry(1) + 40, b"c".into()));
    let dump = read(&[&process.core(Core::Gpu), &host]).unwrap();
    assert_eq!(dump.code_objects()[1].uri.as_deref(), Some("file:///c"));
}

#[test]
fn no_damage_at_all_causes_a_panic() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut opened = 0;
    for (processor, lanes) in FAMILIES {
        let mut clean = process(processor, lanes).core(Core::Merged);
        clean.truncate(clean.len() - crate::synthetic::SCRATCH_SIZE as usize + 4096);
        let used: Vec<_> = (0..clean.len()).filter(|&at| clean[at] != 0).collect();
        for _ in 0..300 {
            let mut bytes = clean.clone();
            for _ in 0..random.usize(1..4) {
                let at = (used[random.usize(..used.len())] & !3) + 4 * random.usize(..2);
                let value = [0, u64::MAX, 1 << random.u32(..64), random.u64(..)][random.usize(..4)];
                let size = 4 << random.usize(..2);
                bytes[at..at + size].copy_from_slice(&value.to_le_bytes()[..size]);
            }
            bytes.truncate(random.usize(..bytes.len() * 8));
            let Ok(dump) = read(&[&bytes]) else { continue };
            opened += 1;
            let mut locator = Locator::new(&dump, [""; 0]);
            for wave in dump.waves() {
                let _ = (locator.place(wave.wave.pc()), locator.instructions(wave, 2));
                let _ = dump.address_map(wave).and_then(|map| map.read_scratch(dump.memory()));
            }
        }
    }
    assert!(opened > 1500, "{opened}");
}
