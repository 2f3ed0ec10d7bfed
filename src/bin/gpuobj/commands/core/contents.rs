//! A wave's registers, LDS and scratch memory. What the dump lacks of them is reported.

use anyhow::{Context, Result};
use gpuobj_debug::{CoreDump, RegisterInfo};

use crate::output;

/// A register's value.
pub enum Value {
    Scalar(u64),
    Lanes(Vec<u32>),
}

fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

fn or_report<T>(
    index: usize,
    what: &str,
    result: Result<T, impl Into<anyhow::Error>>,
) -> Option<T> {
    let result: Result<T> = result.map_err(Into::into);
    output::or_report(result.with_context(|| format!("wave {index}: {what}")))
}

/// One that cannot be read has no value.
pub fn registers(dump: &CoreDump, index: usize) -> Vec<(RegisterInfo, Option<Value>)> {
    let (wave, mut first_error) = (&dump.waves()[index].wave, None);
    let read = |info: RegisterInfo| {
        let bytes = wave.read_register(dump.memory(), info.register());
        let words = bytes.map(|bytes| words(&bytes)).map_err(|e| _ = first_error.get_or_insert(e));
        let value = words.ok().map(|words| match info.lanes() {
            Some(_) => Value::Lanes(words),
            None => Value::Scalar(words.iter().rev().fold(0, |all, &w| all << 32 | u64::from(w))),
        });
        (info, value)
    };
    let registers = wave.registers().map(read).collect();
    or_report(index, "some registers are missing", first_error.map_or(Ok(()), Err));
    registers
}

pub fn lds(dump: &CoreDump, index: usize) -> Option<Vec<u32>> {
    let saved = dump.waves()[index].wave.saved().lds();
    let mut bytes = vec![0; (saved.end - saved.start) as usize];
    or_report(index, "cannot read its LDS", dump.memory().read(saved.start, &mut bytes))?;
    Some(words(&bytes))
}

/// The words of each lane.
pub fn scratch(dump: &CoreDump, index: usize) -> Option<Vec<Vec<u32>>> {
    let lanes = dump.address_map(&dump.waves()[index]).and_then(|map| {
        if map.scratch_is_in_doubt() {
            output::warn(format_args!(
                "wave {index}: its queue puts its scratch memory at {:#x} and its own register elsewhere, so this may be another wave's",
                map.scratch().start
            ));
        }
        map.read_scratch(dump.memory())
    });
    or_report(index, "cannot read its scratch memory", lanes)
}
