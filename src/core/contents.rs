//! A wave's registers, LDS and scratch memory.

use gpuobj_debug::{RegisterClass, RegisterInfo};
use serde::Serialize;

use super::Dump;
use crate::{Error, ErrorKind, Hex, Result};

/// One register of a wave.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Register {
    /// Its name.
    pub name: String,
    /// Its size in bytes.
    pub size: usize,
    /// The narrowest of its classes: `scalar`, `vector`, `trap`, `system` or `general`.
    #[serde(serialize_with = "class_name")]
    pub class: RegisterClass,
    /// `None` if the dump lacks it.
    pub value: Option<RegisterValue>,
    /// For a status or control register, the flags that are set and the other fields' values.
    pub flags: Option<Vec<String>>,
}

/// What a register holds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum RegisterValue {
    /// One value for the wave.
    Scalar(Hex),
    /// A value for each lane.
    Lanes(Vec<Hex>),
}

fn class_name<S: serde::Serializer>(class: &RegisterClass, to: S) -> Result<S::Ok, S::Error> {
    to.serialize_str(class.name())
}

fn words(bytes: &[u8]) -> Vec<Hex> {
    bytes.as_chunks().0.iter().map(|&word| Hex(u32::from_le_bytes(word).into())).collect()
}

impl Register {
    fn new(info: RegisterInfo, bytes: Option<&[u8]>) -> Self {
        let value = bytes.map(words).map(|words| match info.lanes() {
            Some(_) => RegisterValue::Lanes(words),
            None => {
                RegisterValue::Scalar(Hex(words.iter().rev().fold(0, |all, it| all << 32 | it.0)))
            }
        });
        let flags = match value {
            Some(RegisterValue::Scalar(Hex(value))) if info.fields().next().is_some() => {
                Some(info.field_names(value as u32))
            }
            _ => None,
        };
        let class = info.classes().last().copied().unwrap_or(RegisterClass::General);
        Self { name: info.name(), size: info.size(), class, value, flags }
    }
}

impl Dump {
    /// Reports what the dump lacks of a wave as damage.
    fn tolerate<T>(
        &self,
        wave: usize,
        what: &str,
        result: Result<T, impl std::fmt::Display>,
    ) -> Result<Option<T>> {
        let damage =
            |cause| Error::new(ErrorKind::Damaged, format!("wave {wave}: {what}: {cause}"));
        self.reporter.tolerate(result.map_err(damage))
    }

    /// The registers that a wave was given, in amd-dbgapi's order.
    pub fn registers(&self, wave: usize) -> Result<Vec<Register>> {
        let state = &self.dumped(wave)?.wave;
        let mut first_error = None;
        let read = |info: RegisterInfo| {
            let bytes = state.read_register(self.dump().memory(), info.register());
            let bytes = bytes.map_err(|error| _ = first_error.get_or_insert(error));
            Register::new(info, bytes.ok().as_deref())
        };
        let registers = state.registers().map(read).collect();
        self.tolerate(wave, "some registers are missing", first_error.map_or(Ok(()), Err))?;
        Ok(registers)
    }

    /// The 32-bit words of the LDS of a wave's workgroup, if the dump has them.
    pub fn lds(&self, wave: usize) -> Result<Option<Vec<Hex>>> {
        let saved = self.dumped(wave)?.wave.saved().lds();
        let mut bytes = vec![0; (saved.end - saved.start) as usize];
        let read = self.dump().memory().read(saved.start, &mut bytes);
        Ok(self.tolerate(wave, "cannot read its LDS", read)?.map(|()| words(&bytes)))
    }

    /// The 32-bit words of each lane's scratch memory, if the dump has them.
    pub fn scratch(&self, wave: usize) -> Result<Option<Vec<Vec<Hex>>>> {
        let lanes = self.dump().address_map(self.dumped(wave)?).and_then(|map| {
            if map.scratch_is_in_doubt() {
                self.reporter.warn(format_args!(
                    "wave {wave}: its queue puts its scratch memory at {:#x} and its own register \
                     elsewhere, so this may be another wave's",
                    map.scratch().start
                ));
            }
            map.read_scratch(self.dump().memory())
        });
        let in_hex = |words: Vec<u32>| words.into_iter().map(|word| Hex(word.into())).collect();
        let lanes = self.tolerate(wave, "cannot read its scratch memory", lanes)?;
        Ok(lanes.map(|lanes| lanes.into_iter().map(in_hex).collect()))
    }
}
