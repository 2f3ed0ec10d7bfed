//! What holds at one pc.

use super::{DebugInfo, Interval, Location, Mapping, Object, Save, SavePoint, Subroutine};
use crate::ranges::Ranges;

/// Answers queries by pc, in time that grows with the answer and the logarithm of the blob's size.
#[derive(Debug)]
pub struct PcIndex<'a>(Ranges<ObjectIndex<'a>>);

/// The state of an object just before the instruction at a pc runs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PcState<'a> {
    /// The kernel or function that holds the pc.
    pub object: &'a Object,
    /// The pc's offset from the object's start.
    pub code_offset: u32,
    /// The vISA instruction that the code came from. Some prologues belong to none.
    pub visa_index: Option<u32>,
    /// The subroutine that holds that instruction.
    pub subroutine: Option<&'a Subroutine>,
    /// The live variables, in the blob's order.
    pub variables: Vec<LiveVariable<'a>>,
    /// Where the frame pointer is.
    pub frame_pointer: Option<Location>,
    /// Where the caller's frame pointer is.
    pub caller_frame_pointer: Option<Location>,
    /// Where the return address is: the subroutine's, if the pc is in one.
    pub return_address: Option<Location>,
    /// Where the channel-enable register is saved.
    pub channel_enable: Option<Location>,
    /// The caller's registers that are saved.
    pub callee_saves: &'a [Save],
    /// The registers that are saved around a call.
    pub caller_saves: &'a [Save],
}

/// A variable that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[non_exhaustive]
pub struct LiveVariable<'a> {
    /// Its name.
    pub name: &'a str,
    /// Where it is.
    pub location: Location,
}

impl<'a> PcState<'a> {
    /// The live variables that are in memory.
    pub fn spills(&self) -> impl Iterator<Item = &LiveVariable<'a>> {
        self.variables.iter().filter(|variable| variable.location.is_memory())
    }
}

impl<'a> PcIndex<'a> {
    /// Indexes a blob.
    pub fn new(info: &'a DebugInfo) -> Self {
        Self(Ranges::new(info.objects.iter().filter_map(|object| {
            let first = u64::from(object.start);
            let last = first + u64::from(object.code_size().checked_sub(1)?);
            Some((first, last, ObjectIndex::new(object)))
        })))
    }

    /// The state at an offset into the kernel's binary, for each object that holds it.
    ///
    /// That is at most one, unless the blob describes several kernels, which all start at 0.
    pub fn query(&self, pc: u64) -> impl Iterator<Item = PcState<'a>> {
        self.0.at(pc).map(move |index| index.state((pc - u64::from(index.object.start)) as u32))
    }
}

#[derive(Debug)]
struct ObjectIndex<'a> {
    object: &'a Object,
    instructions: Steps<'a, Mapping>,
    variables: Ranges<LiveVariable<'a>>,
    subroutines: Ranges<(&'a Subroutine, Ranges<Location>)>,
    frame_pointer: Ranges<Location>,
    caller_frame_pointer: Ranges<Location>,
    return_address: Ranges<Location>,
    callee_saves: Steps<'a, SavePoint>,
    caller_saves: Steps<'a, SavePoint>,
}

fn locations<'a, Bound: Copy + Into<u64> + 'a>(
    intervals: impl IntoIterator<Item = &'a Interval<Bound>>,
) -> Ranges<Location> {
    Ranges::new(intervals.into_iter().map(|i| (i.start, i.end, i.location)))
}

impl<'a> ObjectIndex<'a> {
    fn new(object: &'a Object) -> Self {
        let frame = &object.frame;
        let variables = object.variables.iter().flat_map(|variable| {
            let name = &variable.name;
            let intervals = variable.intervals.iter();
            intervals.map(move |i| (i.start, i.end, LiveVariable { name, location: i.location }))
        });
        let subroutines = object.subroutines.iter().map(|subroutine| {
            let value = (subroutine, locations(&subroutine.return_address));
            (subroutine.first_index, subroutine.last_index, value)
        });
        Self {
            object,
            instructions: Steps::new(&object.index_map, |entry| entry.code_offset),
            variables: Ranges::new(variables),
            subroutines: Ranges::new(subroutines),
            frame_pointer: locations(frame.frame_pointer.iter().flatten()),
            caller_frame_pointer: locations(frame.caller_frame_pointer.iter().flatten()),
            return_address: locations(frame.return_address.iter().flatten()),
            callee_saves: Steps::new(&frame.callee_saves, |point| point.code_offset),
            caller_saves: Steps::new(&frame.caller_saves, |point| point.code_offset),
        }
    }

    fn state(&self, code_offset: u32) -> PcState<'a> {
        let place = |ranges: &Ranges<Location>, point: u32| ranges.at(point).next_back().copied();
        let saves = |points: &Steps<'a, SavePoint>| {
            points.at(code_offset).map_or(&[][..], |point| &point.saves)
        };
        let visa_index = self.instructions.at(code_offset).map(|entry| entry.visa);
        let subroutine = visa_index.and_then(|index| self.subroutines.at(index).next_back());
        let mut variables: Vec<_> =
            visa_index.into_iter().flat_map(|index| self.variables.at(index)).copied().collect();
        // Two intervals of one variable may share a bound.
        variables.dedup();
        let channel_enable = self.object.frame.channel_enable;
        PcState {
            object: self.object,
            code_offset,
            visa_index,
            subroutine: subroutine.map(|(subroutine, _)| *subroutine),
            variables,
            frame_pointer: place(&self.frame_pointer, code_offset),
            caller_frame_pointer: place(&self.caller_frame_pointer, code_offset),
            return_address: match subroutine.zip(visa_index) {
                Some(((_, return_address), index)) => place(return_address, index),
                None => place(&self.return_address, code_offset),
            },
            channel_enable: channel_enable
                .filter(|save| u32::from(save.code_offset) <= code_offset)
                .map(|save| Location::Memory { offset: save.frame_offset.into(), absolute: false }),
            callee_saves: saves(&self.callee_saves),
            caller_saves: saves(&self.caller_saves),
        }
    }
}

/// Items that each hold from their code offset up to the next one's.
#[derive(Debug)]
struct Steps<'a, T>(Vec<(u32, &'a T)>);

impl<'a, T> Steps<'a, T> {
    fn new(items: &'a [T], code_offset: impl Fn(&T) -> u32) -> Self {
        let mut steps: Vec<_> = items.iter().map(|item| (code_offset(item), item)).collect();
        steps.sort_by_key(|step| step.0);
        Self(steps)
    }

    fn at(&self, code_offset: u32) -> Option<&'a T> {
        let after = self.0.partition_point(|step| step.0 <= code_offset);
        self.0[..after].last().map(|step| step.1)
    }
}
