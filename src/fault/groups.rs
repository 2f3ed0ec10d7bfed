//! Sorting waves into groups, and describing the first wave of each.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap};

use gpuobj_fault::{Cause, Culprits, Examiner, Stack, Wave};

use super::Options;
use super::rows::{Culprit, Group, LaneAddress, StackFrame, Variable};
use crate::symbolize::Frame;
use crate::{Error, Hex, Reporter, Result};

/// How many of the first groups with a stop reason get their instructions, and how many groups do if
/// none has a reason.
const DETAILED_FAULTS: usize = 10;
const DETAILED_OTHERS: usize = 3;
/// How many groups' accesses get their addresses.
const MOST_ADDRESSED: usize = 64;

/// A wave, with what only its dump or its log can tell.
pub(crate) trait Stopped<'a>: Wave<'a> {
    fn number(&self) -> usize;

    fn reason_names(&self) -> Vec<String>;

    /// The kernel that it was launched for, if that is recorded.
    fn kernel(&self) -> Option<&str>;

    /// The source of an instruction of its process.
    fn frames(&self, address: u64) -> Vec<Frame>;

    /// What its kernel was launched with, if that is recorded.
    fn arguments(&self) -> Result<Option<Vec<gpuobj_fault::Variable>>> {
        Ok(None)
    }
}

pub(crate) struct Grouper<'a, 'o> {
    examiner: Examiner<'a>,
    options: &'o Options,
    reporter: &'o Reporter,
    groups: Vec<Group>,
    indexes: HashMap<GroupKey, usize>,
    addressed: usize,
}

/// What a group's waves share: the code object, the stop reasons and the stack's addresses.
type GroupKey = (Option<usize>, Vec<String>, Vec<u64>);

impl<'a, 'o> Grouper<'a, 'o> {
    pub fn new(options: &'o Options, reporter: &'o Reporter) -> Self {
        let examiner = Examiner::default();
        Self {
            examiner,
            options,
            reporter,
            groups: Vec::new(),
            indexes: HashMap::new(),
            addressed: 0,
        }
    }

    /// Adds a wave to its group, and gives that group.
    pub fn add(&mut self, wave: &impl Stopped<'a>) -> Result<&mut Group> {
        let stack = self.examiner.stack(wave);
        let code_object = stack.frames()[0].located.map(|located| located.index);
        let pcs = stack.frames().iter().map(|frame| frame.pc).collect();
        let key = (code_object, wave.reason_names(), pcs);
        let index = *self.indexes.entry(key).or_insert(self.groups.len());
        if index == self.groups.len() {
            let group = self.describe(wave, &stack)?;
            self.groups.push(group);
        }
        let group = &mut self.groups[index];
        group.waves.push(wave.number());
        let outermost = stack.frames().last().filter(|frame| frame.is_kernel());
        let on_stack = outermost.and_then(|frame| function(frame)).map(|(name, _)| name);
        if let Some(kernel) = on_stack.or(wave.kernel()).filter(|&it| !group.kernels.contains(it)) {
            group.kernels.insert(kernel.to_owned());
        }
        Ok(group)
    }

    /// Groups that have a stop reason come first, and then larger ones.
    pub fn finish(mut self) -> Vec<Group> {
        self.groups.iter_mut().for_each(|group| group.waves.sort_unstable());
        self.groups.sort_by_key(|group| {
            (group.stop_reasons.is_empty(), Reverse(group.waves.len()), group.pc, group.waves[0])
        });
        self.groups
    }

    fn describe(&mut self, wave: &impl Stopped<'a>, stack: &Stack<'a, '_>) -> Result<Group> {
        let cause = Cause::of(wave.stop_reasons());
        self.addressed += usize::from(cause == Some(Cause::Access));
        let Culprits { candidates: culprits, are_complete } =
            stack.culprits(self.addressed <= MOST_ADDRESSED);
        let innermost = &stack.frames()[0];
        let function = function(innermost);
        let frames = stack.frames().iter().map(|frame| StackFrame {
            pc: Hex(frame.pc),
            frames: wave.frames(frame.address),
            tail_call: frame.hides_tail_call,
            variables: None,
            lane_is_active: None,
        });
        let calls: Vec<StackFrame> = frames.collect();
        let mut group = Group {
            pc: Hex(wave.pc()),
            stop_reasons: wave.reason_names(),
            waves: Vec::new(),
            kernels: BTreeSet::new(),
            code_object: innermost.located.map(|located| located.index),
            function: function.map(|(name, _)| name.to_owned()),
            offset: function.map(|(_, start)| wave.pc().wrapping_sub(start)),
            frames: wave.frames(innermost.address),
            assertion: assertion(&calls),
            instructions: None,
            pc_is_exact: cause.map(Cause::is_exact),
            culprits: culprits.iter().map(|culprit| culprit_row(wave, culprit)).collect(),
            culprits_are_complete: cause.map(|_| are_complete && !culprits.is_empty()),
            stack: calls,
            stack_end: stack.end().map(ToString::to_string),
            wave: wave.number(),
            lane: None,
            arguments: None,
        };
        if self.options.variables {
            let unloaded: Vec<_> =
                culprits.into_iter().flat_map(|culprit| culprit.results).collect();
            self.add_variables(&mut group, wave, stack, &unloaded)?;
        }
        Ok(group)
    }

    fn add_variables(
        &self,
        group: &mut Group,
        wave: &impl Stopped<'a>,
        stack: &Stack<'a, '_>,
        unloaded: &[gpuobj_isa::RegisterId],
    ) -> Result<()> {
        let first_active = wave.exec().filter(|&exec| exec != 0).map_or(0, u64::trailing_zeros);
        let lane = self.options.lane.unwrap_or(first_active);
        if let Some(lanes) = stack.wave_lanes().filter(|&lanes| lane >= lanes) {
            return Err(no_lane(lane, wave.number(), lanes));
        }
        let at_launch = |it: gpuobj_fault::Variable| Variable { at_launch: true, ..it.into() };
        let arguments = self.reporter.tolerate(wave.arguments())?.flatten();
        group.arguments = arguments.map(|arguments| arguments.into_iter().map(at_launch).collect());
        group.lane = Some(lane);

        for (depth, (frame, row)) in stack.frames().iter().zip(&mut group.stack).enumerate() {
            let variables = stack.variables(depth, lane, unloaded).map_err(Error::from);
            let variables = self.reporter.tolerate(variables)?.unwrap_or_default();
            let launched =
                group.arguments.as_deref().filter(|_| frame.is_kernel()).unwrap_or_default();
            let code = frame.located.and_then(|located| located.code);
            if code.is_some_and(|code| !code.symbolizer().has_debug_info()) {
                self.reporter
                    .warn("some code has no DWARF, and so no variables; compile it with -g");
            }
            row.variables = Some(with_arguments(variables, launched));
            row.lane_is_active = Some(frame.is_active(lane) == Some(true));
        }
        Ok(())
    }
}

pub(crate) fn no_lane(lane: u32, wave: usize, lanes: u32) -> Error {
    Error::invalid(format!("there is no lane {lane}: wave {wave} has {lanes}, numbered from 0"))
}

/// How many of the first groups are shown in full.
pub(crate) fn detailed(groups: &[Group]) -> usize {
    match groups.iter().take_while(|group| !group.stop_reasons.is_empty()).count() {
        0 => groups.len().min(DETAILED_OTHERS),
        faults => faults.min(DETAILED_FAULTS),
    }
}

/// The name of a frame's function, and where it starts in the process.
fn function<'a>(frame: &gpuobj_fault::StackFrame<'a>) -> Option<(&'a str, u64)> {
    let located = frame.located?;
    let symbol = located.code?.function(frame.address - located.load_bias)?;
    Some((&symbol.name, located.load_bias + symbol.address))
}

/// The place that called the function by which HIP's headers report a failed `assert`.
fn assertion(stack: &[StackFrame]) -> Option<Frame> {
    let reports = |frame: &&Frame| {
        let name = frame.function.as_deref().and_then(|name| name.split('(').next());
        matches!(name, Some("__assert_fail" | "__assertfail"))
    };
    let mut frames = stack.iter().flat_map(|call| &call.frames);
    frames.find(reports)?;
    frames.next().cloned()
}

/// A frame's variables, where each of the kernel's parameters that has no value is given the launch's.
fn with_arguments(variables: Vec<gpuobj_fault::Variable>, launched: &[Variable]) -> Vec<Variable> {
    if variables.is_empty() {
        return launched.to_vec();
    }
    let row = |variable: gpuobj_fault::Variable| {
        let is_lost = variable.is_parameter && !variable.is_inlined && variable.value.is_err();
        let argument = launched.iter().find(|it| it.name == variable.name && it.value.is_some());
        argument.filter(|_| is_lost).cloned().unwrap_or_else(|| variable.into())
    };
    variables.into_iter().map(row).collect()
}

pub(super) fn culprit_row<'a>(wave: &impl Stopped<'a>, culprit: &gpuobj_fault::Culprit) -> Culprit {
    let addresses = culprit.addresses.as_ref().and_then(|addresses| addresses.as_ref().ok());
    let lane = |&(lane, address)| LaneAddress { lane, address: Hex(address) };
    Culprit {
        pc: Hex(culprit.pc),
        text: culprit.text.clone(),
        frames: wave.frames(culprit.pc),
        addresses: addresses.map(|addresses| addresses.by_lane.iter().map(lane).collect()),
        no_addresses: culprit.addresses.clone().and_then(Result::err),
        lanes_are_exact: addresses.map(|addresses| addresses.lanes_are_exact),
        touches_faulting_page: None,
    }
}
