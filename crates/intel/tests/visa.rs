//! The vISA blob, on generated input. The command's tests compare real blobs with Intel's decoder.

use gpuobj_intel::visa::{
    DebugInfo, ErrorKind, Interval, Layout, Location, Object, PcIndex, RegisterFile, SavePoint,
};

const LAYOUTS: [Layout; 3] = [Layout::V1, Layout::V2, Layout::V3];

/// Writes a random blob, and notes each value in it as a reader should understand it.
struct Generator {
    random: fastrand::Rng,
    layout: Layout,
    bytes: Vec<u8>,
    values: Vec<i64>,
    /// Positions are below this.
    limit: i64,
}

impl Generator {
    fn blob(seed: u64, layout: Layout, limit: i64) -> Self {
        let (random, bytes) = (fastrand::Rng::with_seed(seed), vec![0x10, 0xd0, 0xad, 0xde]);
        let mut blob = Self { random, layout, bytes, values: Vec::new(), limit };
        let objects = blob.number(2, 1..4);
        (0..objects).for_each(|_| blob.object());
        blob
    }

    fn number(&mut self, width: usize, range: std::ops::Range<i64>) -> i64 {
        let value = self.random.i64(range.start..range.end.min(1 << (8 * width)));
        self.bytes.extend(&value.to_le_bytes()[..width]);
        self.values.push(value);
        value
    }

    fn positions(&mut self, widths: &[usize]) {
        widths.iter().for_each(|&width| _ = self.number(width, 0..self.limit));
    }

    fn list(&mut self, width: usize, most: i64, item: impl Fn(&mut Self)) {
        (0..self.number(width, 0..most + 1)).for_each(|_| item(self));
    }

    fn name(&mut self) {
        self.list(2, 9, |blob| _ = blob.number(1, 0x20..0x7f));
    }

    fn location(&mut self, in_memory: bool) {
        if in_memory {
            let (offset, absolute) = (self.random.i32(-1 << 30..1 << 30), self.random.bool());
            let bits = offset.cast_unsigned() & 0x7fff_ffff | u32::from(absolute) << 31;
            self.bytes.extend(bits.to_le_bytes());
            self.values.extend([i64::from(offset), i64::from(absolute)]);
        } else {
            self.positions(&[2, 2]);
        }
    }

    fn intervals(&mut self, bound: usize) {
        self.list(2, 3, |blob| {
            blob.positions(&[bound, bound]);
            blob.number(1, 0..3);
            let kind = blob.number(1, 0..4);
            blob.location(kind == 3);
        });
    }

    fn object(&mut self) {
        self.name();
        self.positions(&[4]);
        self.list(4, 3, |blob| blob.positions(&[4, 4]));
        self.list(4, 20, |blob| blob.positions(&[4, 4]));
        self.list(4, 20, |blob| {
            blob.name();
            blob.intervals(2);
        });
        self.list(2, 2, |blob| {
            blob.name();
            blob.positions(&[4, 4]);
            blob.intervals(2);
        });
        self.positions(&[2]);
        (0..3).for_each(|_| self.list(1, 1, |blob| blob.intervals(4)));
        if self.layout == Layout::V3 {
            if self.random.bool() {
                self.bytes.extend([0xff, 0xff, 0, 0]);
            } else {
                self.number(2, 0..0xffff);
                self.positions(&[2]);
            }
        }
        for width in [2, if self.layout == Layout::V1 { 2 } else { 4 }] {
            self.list(width, 2, |blob| {
                blob.positions(&[4]);
                blob.list(2, 2, |blob| {
                    blob.positions(&[2, 2]);
                    let in_register = blob.number(1, 0..2);
                    blob.location(in_register == 0);
                });
            });
        }
    }
}

fn list<T>(items: &[T], item: impl Fn(&T) -> Vec<i64>) -> Vec<i64> {
    [items.len() as i64].into_iter().chain(items.iter().flat_map(item)).collect()
}

fn name(name: &str) -> Vec<i64> {
    list(name.as_bytes(), |&byte| vec![byte.into()])
}

fn kind(file: RegisterFile) -> i64 {
    ["address", "flag", "grf"].iter().position(|name| *name == file.name()).unwrap() as i64
}

fn location(location: Location) -> [i64; 3] {
    match location {
        Location::Register { file, register, subregister } => {
            [kind(file), register.into(), subregister.into()]
        }
        Location::Memory { offset, absolute } => [3, offset.into(), absolute.into()],
        _ => unreachable!(),
    }
}

fn intervals<Bound: Copy + Into<i64>>(intervals: &[Interval<Bound>]) -> Vec<i64> {
    list(intervals, |i| {
        [[i.start.into(), i.end.into(), kind(i.declared)], location(i.location)].concat()
    })
}

fn save_points(points: &[SavePoint]) -> Vec<i64> {
    list(points, |point| {
        let saves = list(&point.saves, |save| {
            let [kind, a, b] = location(save.location);
            vec![save.register_file_offset.into(), save.size.into(), 3 - kind, a, b]
        });
        [vec![point.code_offset.into()], saves].concat()
    })
}

fn values(object: &Object) -> Vec<i64> {
    let frame = &object.frame;
    let optional = |some: &Option<Vec<Interval<u32>>>| list(some.as_slice(), |all| intervals(all));
    [
        name(&object.name),
        vec![object.start.into()],
        list(&object.offset_map, |entry| vec![entry.visa.into(), entry.code_offset.into()]),
        list(&object.index_map, |entry| vec![entry.visa.into(), entry.code_offset.into()]),
        list(&object.variables, |v| [name(&v.name), intervals(&v.intervals)].concat()),
        list(&object.subroutines, |s| {
            let indices = vec![s.first_index.into(), s.last_index.into()];
            [name(&s.name), indices, intervals(&s.return_address)].concat()
        }),
        vec![frame.size.into()],
        optional(&frame.frame_pointer),
        optional(&frame.caller_frame_pointer),
        optional(&frame.return_address),
        frame.channel_enable.map_or(vec![], |s| vec![s.frame_offset.into(), s.code_offset.into()]),
        save_points(&frame.callee_saves),
        save_points(&frame.caller_saves),
    ]
    .concat()
}

#[test]
fn generated_blobs_of_each_layout_round_trip() {
    for layout in LAYOUTS {
        for seed in 0..1000 {
            let blob = Generator::blob(seed, layout, i64::MAX);
            let info = DebugInfo::parse(&blob.bytes).unwrap();
            assert_eq!(info.layout, layout, "seed {seed}");
            assert_eq!(list(&info.objects, values), blob.values, "{layout:?}, seed {seed}");
        }
    }
}

#[test]
fn a_query_finds_what_a_scan_finds() {
    let mut live = 0;
    for seed in 0..200 {
        let info = DebugInfo::parse(&Generator::blob(seed, Layout::V3, 40).bytes).unwrap();
        let index = PcIndex::new(&info);
        for pc in 0..90 {
            let holds = |o: &&Object| (o.start..o.start + o.code_size()).contains(&pc);
            let states: Vec<_> = index.query(pc.into()).collect();
            assert!(states.iter().map(|state| state.object).eq(info.objects.iter().filter(holds)));
            for state in states {
                let (object, offset) = (state.object, pc - state.object.start);
                let before = object.index_map.iter().filter(|entry| entry.code_offset <= offset);
                let instruction =
                    before.max_by_key(|entry| entry.code_offset).map(|entry| entry.visa);
                assert_eq!(state.visa_index, instruction);

                let mut expected = Vec::new();
                for variable in &object.variables {
                    for i in &variable.intervals {
                        if instruction.is_some_and(|n| (i.start..=i.end).contains(&(n as u16))) {
                            expected.push((variable.name.as_str(), i.location));
                        }
                    }
                }
                let found: Vec<_> = state.variables.iter().map(|v| (v.name, v.location)).collect();
                assert_eq!(found, expected);
                live += found.len();

                let mut intervals = object.frame.frame_pointer.iter().flatten();
                let interval = intervals.rfind(|i| (i.start..=i.end).contains(&offset));
                assert_eq!(state.frame_pointer, interval.map(|i| i.location));
                let points = object.frame.caller_saves.iter().filter(|p| p.code_offset <= offset);
                let point = points.max_by_key(|point| point.code_offset);
                assert_eq!(state.caller_saves, point.map_or(&[][..], |point| &point.saves));
            }
        }
    }
    assert!(live > 10_000);
}

#[test]
fn damaged_blobs_are_refused_or_can_be_queried() {
    let mut random = fastrand::Rng::with_seed(1);
    for seed in 0..3000 {
        let mut bytes = Generator::blob(seed, LAYOUTS[seed as usize % 3], i64::MAX).bytes;
        let position = random.usize(..bytes.len());
        bytes[position] = random.u8(..);
        match DebugInfo::parse(&bytes) {
            Ok(info) => {
                let mut objects = info.objects.iter().filter(|object| object.code_size() > 0);
                let index = PcIndex::new(&info);
                assert!(objects.all(|object| index.query(object.start.into()).next().is_some()));
            }
            Err(error) => assert!(error.offset <= bytes.len()),
        }
    }
}

/// An object `k` with one variable, whose count is at offset 21 and whose kinds are at 34 and 35.
const SMALL: &[u8] = b"\x10\xd0\xad\xde\x01\0\x01\0k\0\0\0\0\0\0\0\0\0\0\0\0\x01\0\0\0\
    \x01\0V\x01\0\0\0\x05\0\x02\x03\xfc\xff\xff\xff\0\0\0\0\0\0\0\0\0\0\0";

#[test]
fn an_absolute_spill_keeps_its_flag_and_its_sign() {
    let location = DebugInfo::parse(SMALL).unwrap().objects[0].variables[0].intervals[0].location;
    assert_eq!(location, Location::Memory { offset: -4, absolute: true });
}

#[test]
fn an_error_gives_the_offset_and_the_cause() {
    let with = |offset: usize, new: &[u8]| {
        let mut bytes = SMALL.to_vec();
        bytes.splice(offset..(offset + new.len()).min(SMALL.len()), new.iter().copied());
        let error = DebugInfo::parse(&bytes).unwrap_err();
        assert_eq!(error.offset, offset);
        error.kind
    };
    assert_eq!(with(0, b"\x11"), ErrorKind::WrongMagic(0xdead_d011));
    assert_eq!(with(0, b"CTNI"), ErrorKind::OclocDebugData);
    let count = ErrorKind::ImpossibleCount { items: "variables", count: u32::MAX, remaining: 26 };
    assert_eq!(with(21, &[0xff; 4]), count);
    assert_eq!(with(34, &[3]), ErrorKind::UnknownKind { field: "virtual kind", value: 3 });
    assert_eq!(with(35, &[4]), ErrorKind::UnknownKind { field: "physical kind", value: 4 });
    assert_eq!(with(SMALL.len(), b"\n"), ErrorKind::TrailingBytes(1));
}
