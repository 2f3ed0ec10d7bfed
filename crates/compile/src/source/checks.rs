//! What clang does without a word: removing a function, and dropping `printf`.
//!
//! It is asked to report the first. That is rare, and when it is reported clang runs again without
//! being asked, so that the log is the one that the caller's own options give.

use std::ffi::OsString;

use super::compilation::Compilation;
use crate::error::{Error, Result};
use crate::job::{Emit, Language, Output};
use crate::libraries::declared_in_ir;
use crate::removed::{self, LostCall, Removal, Uses};
use crate::scratch::Scratch;
use crate::text::has_word;

/// It deletes OpenCL's calls to `printf`, whatever the libraries.
const CLANG_WITHOUT_PRINTF: u32 = 15;
const UNOPTIMIZED: [&str; 2] = ["-Xclang", "-disable-llvm-passes"];

impl Compilation<'_> {
    pub(super) fn run_checked(&self, scratch: &Scratch, arguments: &[OsString]) -> Result<Output> {
        self.refuse_dropped_printf()?;
        let mut asking = arguments.to_vec();
        asking.extend(self.remark_option());
        let result = self.run_with_libraries(scratch, &asking);

        let log = result.as_ref().map_or_else(Error::log, |output| &output.log);
        let removals = removed::removals(log);
        if removals.is_empty() {
            return result;
        }
        self.refuse_lost_calls(&removals)?;
        self.run_with_libraries(scratch, arguments)
    }

    /// clang follows only the last `-Rpass=`, so ours takes in the caller's.
    fn remark_option(&self) -> Option<OsString> {
        let stops_at_ir = self.options.has("-emit-llvm")
            || self.language == Language::Hip && self.options.is_relocatable_device_code();
        let generates_code = matches!(self.emit, Emit::Assembly | Emit::Relocatable)
            && self.language != Language::Assembly
            && !stops_at_ir;
        let theirs = self.options.others().rev().find_map(|option| match option {
            "-Rpass" | "-Reverything" => Some(".*"),
            _ => option.strip_prefix("-Rpass="),
        });
        let patterns: Vec<&str> = theirs.into_iter().chain([removed::PASS]).collect();
        generates_code.then(|| format!("-Rpass={}", patterns.join("|")).into())
    }

    fn refuse_lost_calls(&self, removals: &[Removal]) -> Result<()> {
        let optimized = self.as_ir_text(&[])?;
        let (nameless, mut calls): (Vec<_>, Vec<_>) =
            Uses::new(&optimized, removals).lost_calls().partition(LostCall::is_to_nameless);
        // The functions that the user knows those by have been inlined.
        let whole =
            if nameless.is_empty() { String::new() } else { self.as_ir_text(&UNOPTIMIZED)? };
        let uses = Uses::new(&whole, removals);
        for call in nameless {
            let mut inner = uses.lost_calls_from(call.caller);
            inner.retain(|inner| inner.feature == call.feature && inner.is_to_nameless());
            if inner.is_empty() {
                inner.push(call);
            }
            calls.extend(inner.into_iter().map(|call| LostCall { function: call.caller, ..call }));
        }
        if calls.is_empty() {
            return Ok(());
        }
        let names = calls.iter().map(|call| call.function);
        Err(Error::RemovedFunction {
            task: self.task(),
            libraries: self.libraries.and_then(|libraries| libraries.old_origin_of(names)),
            functions: calls
                .iter()
                .map(|call| (call.function.into(), call.feature.into()))
                .collect(),
        })
    }

    fn refuse_dropped_printf(&self) -> Result<()> {
        let may_drop = self.toolchain.version == CLANG_WITHOUT_PRINTF
            && self.language.is_opencl()
            && self.emit != Emit::Preprocessed
            && !self.options.other_words().any(|word| word == UNOPTIMIZED[1])
            && self.texts().any(|text| has_word(text, "printf"));
        let calls_printf = |module: String| {
            declared_in_ir(module.as_bytes()).iter().any(|l| has_word(l, "printf"))
        };
        if may_drop && calls_printf(self.as_ir_text(&UNOPTIMIZED)?) {
            let cause =
                format!("clang {CLANG_WITHOUT_PRINTF} drops calls to printf; use a newer one");
            return Err(Error::bad_input(self.input.name(), cause));
        }
        Ok(())
    }

    /// The module that code is generated from, given these options too.
    fn as_ir_text(&self, options: &[&str]) -> Result<String> {
        let job = self.job.clone().options(["-S", "-Qunused-arguments"]).options(options.to_vec());
        let module =
            self.compiler.compile_unlinked(&job, self.input, self.language, Emit::Bitcode)?;
        Ok(String::from_utf8_lossy(&module.bytes).into_owned())
    }
}
