//! Address spaces, and where a wave's LDS and scratch memory are.

use gpuobj_debug::AddressSpace::{Generic, Global, Local, PrivateLane, PrivateWave};
use gpuobj_debug::{AddressClass, AddressMap, Apertures, Error, Memory, Register};

use crate::live::{FAMILIES, Live};
use crate::synthetic::{Gpu, Process, SCRATCH, SCRATCH_PER_WAVE, Wave};

/// A wave in slot 2 of the second of two engines, which is the seventh slot of eight.
fn wave_with_memory(processor: &str, lanes: u32) -> (Live, AddressMap) {
    let wave = Wave { scratch: Some((1, 2)), ..Default::default() };
    let live =
        Live::new(&Process::new([Gpu { lds_blocks: 2, ..Gpu::new(processor, lanes, vec![wave]) }]));
    let map = live.queue.address_map(&live.ram, &live.agent, &live.wave).unwrap();
    (live, map)
}

const START: u64 = SCRATCH + 6 * SCRATCH_PER_WAVE;

#[test]
fn a_lanes_scratch_words_are_interleaved_with_the_other_lanes() {
    for (processor, lanes) in FAMILIES {
        let (mut live, map) = wave_with_memory(processor, lanes);
        assert_eq!(map.scratch(), START..START + SCRATCH_PER_WAVE, "{processor}");
        map.write(&mut live.ram, PrivateLane, 6, Some(3), &[1, 2, 3, 4]).unwrap();
        let mut stored = [0; 2];
        live.ram.read(START + 2 * u64::from(lanes) * 4 + 12, &mut stored).unwrap();
        assert_eq!(stored, [3, 4]);
        assert_eq!(map.read_scratch(&live.ram).unwrap()[3][..3], [0, 0x0201_0000, 0x0403]);
        let mut read = [0; 4];
        map.read(&live.ram, Generic, 2 << 48 | 6, Some(3), &mut read).unwrap();
        assert_eq!(read, [1, 2, 3, 4]);
    }
}

#[test]
fn scratch_is_in_doubt_where_the_hardwares_base_differs() {
    for (processor, is_architected) in
        [("gfx90a", false), ("gfx942", true), ("gfx1030", false), ("gfx1200", true)]
    {
        let (mut live, map) = wave_with_memory(processor, 64);
        assert_eq!(map.scratch_is_in_doubt(), is_architected);
        live.set(Register::FlatScratch, START);
        assert!(
            !live
                .queue
                .address_map(&live.ram, &live.agent, &live.wave)
                .unwrap()
                .scratch_is_in_doubt()
        );
    }
}

#[test]
fn lds_has_its_generations_unit_and_ends_there() {
    for (processor, lanes) in FAMILIES {
        let (live, map) = wave_with_memory(processor, lanes);
        let size = if processor == "gfx950" { 2560 } else { 1024 };
        let mut word = [0; 4];
        map.read(&live.ram, Generic, 1 << 48, None, &mut word).unwrap();
        assert_eq!(word, [3, 0, 0, 0]);
        assert_eq!(map.read(&live.ram, Local, size - 4, None, &mut word), Ok(()));
        let past = map.read(&live.ram, Local, size - 2, None, &mut word);
        assert_eq!(past, Err(Error::NoConversion(Local, size, Global)));
    }
}

#[test]
fn addresses_convert_between_spaces_that_share_memory() {
    let (_, map) = wave_with_memory("gfx90a", 64);
    let convert = |from, address, to| map.convert(from, address, to, Some(3)).ok();
    let both_ways = [
        (Local, 0x10, Generic, 1 << 48 | 0x10),
        (PrivateLane, 9, Generic, 2 << 48 | 9),
        (PrivateLane, 9, PrivateWave, 512 + 12 + 1),
        (PrivateLane, 9, Global, START + 512 + 12 + 1),
        (PrivateWave, 40, Global, START + 40),
        (Global, 0x1234, Generic, 0x1234),
        (Local, 0xffff_ffff, Generic, 0),
        (PrivateLane, 0xffff_ffff, Generic, 0),
    ];
    for (a, in_a, b, in_b) in both_ways {
        assert_eq!(convert(a, in_a, b).map(|c| c.address), Some(in_b), "{a} to {b}");
        assert_eq!(convert(b, in_b, a).map(|c| c.address), Some(in_a), "{b} to {a}");
    }
    assert_eq!(convert(PrivateLane, 9, Global).unwrap().contiguous, 3);
    assert_eq!(convert(PrivateWave, 24, Global).unwrap().contiguous, 1000);

    let another_lanes = START + 16;
    for (from, address, to) in [
        (Local, 0, Global),
        (Generic, 8, Local),
        (PrivateLane, 16, Global),
        (Global, another_lanes, PrivateLane),
    ] {
        assert_eq!(
            map.convert(from, address, to, Some(3)),
            Err(Error::NoConversion(from, address, to))
        );
    }
    assert_eq!(map.convert(PrivateLane, 0, Global, Some(64)), Err(Error::NoSuchLane(64)));
}

#[test]
fn a_generic_address_is_in_the_class_of_its_aperture() {
    let classes = |space, address| -> Vec<_> {
        let all = AddressClass::ALL.iter().copied();
        all.filter(|&class| Apertures::default().is_in_class(space, address, class))
            .map(AddressClass::name)
            .collect()
    };
    assert_eq!(classes(Generic, 1 << 48), ["group", "none"]);
    assert_eq!(classes(Generic, 2 << 48), ["private", "none"]);
    assert_eq!(classes(Generic, 16), ["constant", "global", "none"]);
    assert!(classes(PrivateWave, 16).is_empty());
}
