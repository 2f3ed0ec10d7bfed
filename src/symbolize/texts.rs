//! One copy of each name and path for all the frames that have it.

use std::borrow::Cow;
use std::marker::PhantomData;
use std::sync::Arc;

use foldhash::HashMap;

use super::{Frame, Place};

/// Names are hundreds of bytes long, so each is known by where it lies in the DWARF, which stays
/// in place for `'a`, and not by its bytes.
#[derive(Default)]
pub(super) struct Texts<'a> {
    functions: HashMap<*const str, Arc<str>>,
    files: HashMap<*const str, Arc<str>>,
    dwarf: PhantomData<&'a str>,
}

impl<'a> Texts<'a> {
    /// A frame as a row. `spell` is given each mangled name once.
    pub fn frame(
        &mut self,
        frame: &gpuobj_symbolize::Frame<'a>,
        spell: impl Fn(&str) -> Arc<str>,
    ) -> Frame {
        let function = frame.function.as_ref().map(|name| match *name {
            Cow::Borrowed(name) => {
                self.functions.entry(name).or_insert_with(|| spell(name)).clone()
            }
            Cow::Owned(ref name) => spell(name),
        });
        let place = frame.location.map(|at| Place {
            file: Some(self.files.entry(at.file).or_insert_with(|| at.file.into()).clone()),
            line: Some(at.line),
            column: Some(at.column),
        });
        Frame { function, place: place.unwrap_or_default() }
    }
}
