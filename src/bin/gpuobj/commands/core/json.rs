//! A dump as one JSON object. Each wave is written as it is read.

use std::ops::Range;

use gpuobj::Hex;
use gpuobj::core::{Dump, Register, Report, Wave};
use serde::ser::{Error, SerializeMap, SerializeSeq};
use serde::{Serialize, Serializer};

use super::Args;

#[derive(Serialize)]
pub struct Whole<'a> {
    #[serde(flatten)]
    pub report: Report,
    pub waves: Waves<'a>,
}

pub struct Waves<'a> {
    pub args: &'a Args,
    pub dump: &'a Dump,
    pub numbers: Range<usize>,
}

impl Serialize for Waves<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut array = serializer.serialize_seq(Some(self.numbers.len()))?;
        for number in self.numbers.clone() {
            array.serialize_element(&self.read(number).map_err(S::Error::custom)?)?;
        }
        array.end()
    }
}

impl Waves<'_> {
    fn read(&self, number: usize) -> gpuobj::Result<Row> {
        let Self { args, dump, .. } = self;
        let lds = args.lds.then(|| dump.lds(number)).transpose()?;
        let scratch = args.scratch.then(|| dump.scratch(number)).transpose()?;
        Ok(Row {
            wave: dump.wave(number)?,
            registers: Registers(args.registers.then(|| dump.registers(number)).transpose()?),
            lds: lds.map(|lds| Lds { lds }),
            scratch: scratch.map(|scratch| Scratch { scratch }),
        })
    }
}

/// A key that was not asked for is left out, and one that the dump lacks is null.
#[derive(Serialize)]
struct Row {
    #[serde(flatten)]
    wave: Wave,
    #[serde(flatten)]
    registers: Registers,
    #[serde(flatten)]
    lds: Option<Lds>,
    #[serde(flatten)]
    scratch: Option<Scratch>,
}

#[derive(Serialize)]
struct Lds {
    lds: Option<Vec<Hex>>,
}

#[derive(Serialize)]
struct Scratch {
    scratch: Option<Vec<Vec<Hex>>>,
}

/// The keys `registers` and `flags`, each an object by register name.
struct Registers(Option<Vec<Register>>);

struct ByName<I>(I);

impl<'a, T: Serialize, I: Iterator<Item = (&'a String, T)> + Clone> Serialize for ByName<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

impl Serialize for Registers {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut map = serializer.serialize_map(None)?;
        let values = self.0.as_ref().map(|all| ByName(all.iter().map(|it| (&it.name, &it.value))));
        map.serialize_entry("registers", &values)?;
        if let Some(all) = &self.0 {
            let flags = all.iter().filter_map(|it| Some((&it.name, it.flags.as_ref()?)));
            map.serialize_entry("flags", &ByName(flags))?;
        }
        map.end()
    }
}
