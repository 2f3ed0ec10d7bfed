//! The messages in a log that have no pc, and what to do about them.

use std::collections::HashSet;

use gpuobj_fault::log::{self, Origin};
use serde::Serialize;

use super::{CodeObject, Group, Report};
use crate::Hex;

/// The most different messages that are listed, and the most pages that are remembered.
const MOST_MESSAGES: usize = 100;
const MOST_PAGES: usize = 1 << 16;
const PAGE_BYTES: u64 = 4096;
/// The bytes of one lane's widest access, which can begin in the page before the one that faults.
const WIDEST_ACCESS: u64 = 16;

const GET_A_PC: &str = "These messages have no pc. To get one, run the program again with \
    HSA_TOOLS_LIB=librocm-debug-agent.so.2 HSA_ENABLE_DEBUG=1, and give that output to `gpuobj fault`. \
    Or give a core dump to `gpuobj core`. Compile with -g for source lines.";
const GET_THE_KERNEL: &str = "To learn which kernel it was, run it with AMD_SERIALIZE_KERNEL=3 \
    AMD_LOG_LEVEL=3: it is then the last one launched.";

/// A message about a fault.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// `runtime_memory_fault`, `hip_memory_fault`, `queue_error`, `hardware_exception`,
    /// `driver_page_fault`, `assertion` or `launch`.
    pub kind: &'static str,
    /// What it says, in a sentence.
    pub summary: &'static str,
    /// The line of the log where it first stands, from 1.
    pub line: u64,
    /// How often it stands there.
    pub count: u64,
    /// The page that was touched.
    pub address: Option<Hex>,
    /// The kernel, as the message spells it.
    pub kernel: Option<String>,
    /// All else that it says.
    pub fields: Vec<Field>,
}

/// One thing that a message says.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Field {
    /// In lower snake case.
    pub name: &'static str,
    /// Its value.
    pub value: String,
    /// What that means, where it is not plain.
    pub meaning: Option<&'static str>,
}

#[derive(Default)]
pub(super) struct Messages {
    /// Each with its count.
    listed: Vec<(log::Message, u64)>,
    unlisted: u64,
    pages: HashSet<u64>,
}

impl Messages {
    pub fn add(&mut self, message: log::Message) {
        if self.pages.len() < MOST_PAGES {
            self.pages.extend(message.address.map(|address| address / PAGE_BYTES));
        }
        let is_same = |known: &log::Message| {
            known.origin == message.origin
                && known.fields == message.fields
                && known.kernel == message.kernel
        };
        match self.listed.iter().position(|(known, _)| is_same(known)) {
            Some(index) => self.listed[index].1 += 1,
            None if self.listed.len() < MOST_MESSAGES => self.listed.push((message, 1)),
            None => self.unlisted += 1,
        }
    }

    /// Says of each access with addresses whether it touches a page that a message names.
    pub fn mark_culprits(&self, groups: &mut [Group]) {
        let faults = |address: u64| self.pages.contains(&(address / PAGE_BYTES));
        let touches =
            |Hex(address)| faults(address) || faults(address.wrapping_add(WIDEST_ACCESS - 1));
        for culprit in groups.iter_mut().flat_map(|group| &mut group.culprits) {
            let addresses = culprit.addresses.as_ref().filter(|_| !self.pages.is_empty());
            culprit.touches_faulting_page =
                addresses.map(|lanes| lanes.iter().any(|lane| touches(lane.address)));
        }
    }

    pub fn into_report(self, code_objects: Vec<CodeObject>, groups: Vec<Group>) -> Report {
        let mut next_steps = Vec::new();
        let messages = || self.listed.iter().map(|(message, _)| message);
        if groups.is_empty() && !self.listed.is_empty() {
            next_steps.push(GET_A_PC);
            if messages().all(|it| it.kernel.is_none() && it.origin != Origin::Assertion) {
                next_steps.push(GET_THE_KERNEL);
            }
        }
        let field = |field: log::Field| Field {
            name: field.name,
            value: field.value,
            meaning: field.meaning,
        };
        let row = |(message, count): (log::Message, u64)| Message {
            kind: message.origin.name(),
            summary: message.origin.summary(),
            line: message.line,
            count,
            address: message.address.map(Hex),
            kernel: message.kernel,
            fields: message.fields.into_iter().map(field).collect(),
        };
        let messages = self.listed.into_iter().map(row).collect();
        Report { messages, more_messages: self.unlisted, code_objects, groups, next_steps }
    }
}
