//! The debug agent's waves, each with its code object if that can be found.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use gpuobj_debug::code::{Code, CodeUri, Located, NotFound, Search};
use gpuobj_fault::Wave;
use gpuobj_fault::log::{LoggedWave, WaveInLog};
use typed_arena::Arena;

use super::groups::{Grouper, Stopped, culprit_row, detailed};
use super::{CodeObject, Group, Instruction, Options};
use crate::symbolize::{Frame, Place};
use crate::{Hex, Reporter, Result};

pub(super) struct LoggedWaves<'a> {
    opened: &'a Arena<Code>,
    options: &'a Options,
    reporter: &'a Reporter,
    search: Search,
    by_uri: HashMap<String, Option<&'a Code>>,
    /// For each process its code objects, by load bias.
    loaded: HashMap<String, BTreeMap<u64, (Located<'a>, Range<u64>)>>,
    code_objects: Vec<(CodeObject, Option<&'a Code>)>,
    grouper: Grouper<'a, 'a>,
}

impl<'a> LoggedWaves<'a> {
    pub fn new(opened: &'a Arena<Code>, options: &'a Options, reporter: &'a Reporter) -> Self {
        Self {
            opened,
            options,
            reporter,
            search: Search::new(&options.places),
            by_uri: HashMap::new(),
            loaded: HashMap::new(),
            code_objects: Vec::new(),
            grouper: Grouper::new(options, reporter),
        }
    }

    pub fn add(&mut self, logged: &LoggedWave) -> Result<()> {
        if logged.is_mixed {
            self.reporter.warn(
                "the lines of some waves are mixed up, so their registers are not used; give each \
                 process a log of its own, or a prefix on each line",
            );
        }
        let wave = WaveInLog { logged, code: self.locate(logged) };
        let has_code = wave.code.as_ref().is_some_and(|(located, _)| located.code.is_some());
        let group = self.grouper.add(&wave)?;
        if !has_code && !logged.is_mixed && group.instructions.is_none() {
            describe_from_excerpt(group, &wave, self.options.context);
        }
        Ok(())
    }

    pub fn finish(self) -> (Vec<CodeObject>, Vec<Group>) {
        let mut groups = self.grouper.finish();
        let detailed = detailed(&groups);
        groups[detailed..].iter_mut().for_each(|group| group.instructions = None);
        for group in &mut groups[..detailed] {
            let listed = group.code_object.and_then(|index| {
                let (CodeObject { load_bias, .. }, code) = &self.code_objects[index];
                (*code)?.around(group.pc.0, load_bias.0, self.options.context)
            });
            let listed = listed.map(|listed| listed.into_iter().map(Into::into).collect());
            group.instructions = listed.or(group.instructions.take()).or(Some(Vec::new()));
        }
        (self.code_objects.into_iter().map(|(row, _)| row).collect(), groups)
    }

    /// The code object at a wave's pc, which its own block or an earlier one of its process names.
    fn locate(&mut self, wave: &LoggedWave) -> Option<(Located<'a>, Range<u64>)> {
        if let (Some(uri), Some(range)) = (&wave.uri, &wave.loaded_at) {
            let known = self.loaded.get(&wave.process).and_then(|loaded| loaded.get(&range.start));
            let has_uri = |index: usize| self.code_objects[index].0.uri.as_ref() == Some(uri);
            if !known.is_some_and(|(located, _)| has_uri(located.index)) {
                let code = self.code(uri, wave);
                let located =
                    Located { index: self.code_objects.len(), load_bias: range.start, code };
                let row = CodeObject { uri: Some(uri.clone()), load_bias: Hex(range.start) };
                self.code_objects.push((row, code));
                let loaded = self.loaded.entry(wave.process.clone()).or_default();
                loaded.insert(range.start, (located, range.clone()));
            }
        }
        let (_, (located, range)) =
            self.loaded.get(&wave.process)?.range(..=wave.pc).next_back()?;
        (wave.pc <= range.end).then(|| (*located, range.clone()))
    }

    fn code(&mut self, uri: &str, wave: &LoggedWave) -> Option<&'a Code> {
        if let Some(&known) = self.by_uri.get(uri) {
            return known;
        }
        let found = CodeUri::parse(uri).map_err(NotFound::Unusable);
        let code = match found.and_then(|uri| self.search.find(&uri, |code| wave.agrees_with(code)))
        {
            Ok(code) if wave.agrees_with(&code) => Ok(&*self.opened.alloc(code)),
            Ok(_) => Err("its code differs from the log's, so it is not the build that ran".into()),
            Err(NotFound::Unusable(why)) => Err(why),
            Err(NotFound::Nowhere) => Err("it is not found".into()),
        };
        if let Err(why) = &code {
            self.reporter.warn(format_args!(
                "{uri}: {why}; lines and culprits come from the log's own excerpt, and there is no call \
                 stack. Give the program or library after the log, or the files that the debug agent's \
                 --save-code-objects writes. A folder is searched only for the URI's name"
            ));
        }
        *self.by_uri.entry(uri.to_owned()).or_insert(code.ok())
    }
}

/// Fills in what the agent itself printed of a group's code.
fn describe_from_excerpt(group: &mut Group, wave: &WaveInLog<'_, '_>, context: usize) {
    let logged = wave.logged;
    let excerpt = &logged.excerpt;
    let at_pc = excerpt.partition_point(|instruction| instruction.address < logged.pc);
    let shown = excerpt.iter().take(at_pc.saturating_add(context).saturating_add(1));
    let shown = shown.skip(at_pc.saturating_sub(context));
    let row = |it: &gpuobj_fault::log::LoggedInstruction| Instruction {
        address: Hex(it.address),
        text: Some(it.text.clone()),
    };
    group.instructions = Some(shown.map(row).collect());
    group.function.clone_from(&logged.function);
    group.offset = excerpt.get(at_pc).filter(|it| it.address == logged.pc).and_then(|it| it.offset);
    group.culprits = wave.culprits_in_excerpt().iter().map(|it| culprit_row(wave, it)).collect();
}

impl<'a> Stopped<'a> for WaveInLog<'a, '_> {
    fn number(&self) -> usize {
        self.logged.number as usize
    }

    fn reason_names(&self) -> Vec<String> {
        self.logged.stop_reasons.clone()
    }

    fn kernel(&self) -> Option<&str> {
        let symbol = || {
            let entry = self.logged.kernel_entry?;
            let located = self.locate(entry)?;
            located.code?.function(entry - located.load_bias)
        };
        symbol().map(|symbol| symbol.name.as_str()).or(self.logged.kernel.as_deref())
    }

    fn frames(&self, address: u64) -> Vec<Frame> {
        if let Some(Located { load_bias, code: Some(code), .. }) = self.locate(address)
            && let Ok(frames) = code.symbolizer().frames(address - load_bias)
        {
            return frames.iter().map(Into::into).collect();
        }
        let excerpt = self.logged.excerpt.iter().filter(|_| !self.logged.is_mixed);
        let frame = |instruction: &gpuobj_fault::log::LoggedInstruction| {
            let place = instruction.source.clone().map(|(file, line)| Place {
                file: Some(file.into()),
                line: Some(line),
                column: Some(0),
            });
            let function = self.logged.function.as_deref().map(Into::into);
            Frame { function, place: place.unwrap_or_default() }
        };
        excerpt.filter(|instruction| instruction.address == address).take(1).map(frame).collect()
    }
}
