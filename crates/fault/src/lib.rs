//! From a stopped AMD GPU wave to the instruction that stopped it, its call stack and its variables.
//!
//! A [`Wave`] comes from a core dump or from the debug agent's [`log`]. An [`Examiner`] follows its
//! [`Stack`], and keeps what it learns of the code for the next wave. Whatever cannot be found comes
//! with the reason, and is never guessed.
//!
//! This crate is plumbing under `gpuobj::core` and `gpuobj::fault`, and its interface may change in
//! any release.

#![doc(hidden)]

mod culprit;
pub mod log;
mod saves;
mod stack;
mod variables;
mod wave;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use gpuobj_debug::code::Code;

pub use crate::culprit::{Addresses, Cause, Culprit, Culprits};
use crate::saves::Functions;
pub use crate::stack::{End, MOST_FRAMES, Stack, StackFrame};
pub use crate::variables::{Variable, kernel_arguments};
pub use crate::wave::{Wave, WaveInDump};

/// Examines the waves of processes whose code objects live for `'a`.
#[derive(Default)]
pub struct Examiner<'a> {
    functions: RefCell<HashMap<*const Code, Rc<Functions<'a>>>>,
}

impl<'a> Examiner<'a> {
    fn functions(&self, code: &'a Code) -> Rc<Functions<'a>> {
        let mut known = self.functions.borrow_mut();
        known.entry(code).or_insert_with(|| Functions::new(code).into()).clone()
    }
}
