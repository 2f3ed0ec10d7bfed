//! Live registers, against llc, against real libraries, and on code written by hand.

mod generate;
mod libraries;
mod llc;
mod mir;
mod written;

use std::path::Path;

use gpuobj_object::AmdObject;

fn open(file: &Path) -> AmdObject {
    AmdObject::parse(std::fs::read(file).unwrap().into()).unwrap()
}
