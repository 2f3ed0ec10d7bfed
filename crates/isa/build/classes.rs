//! Renders every code of every register class, so that the decoder only has to look it up.

#[path = "../src/effects/register.rs"]
mod register;

use std::collections::HashMap;

use gpuobj_target::{Generation, WaveSize};

use self::register::RegisterId;
use crate::layout::{Code, Run};
use crate::narrow;
use crate::operand::Value;
use crate::pool::{Pool, Runs};
use crate::rules::{BUFFER, Dialect, LITERAL, LITERAL64, Label, Text};
use crate::shapes::Checked;

/// The code of `exec_lo`.
const EXEC: u32 = 126;

pub struct Classes {
    pub codes: Runs<u32>,
    pub labels: Pool<Label>,
    /// For each label.
    pub runs: Vec<Run>,
    /// The starts so far, by all that a class's codes depend on.
    known: HashMap<(Generation, WaveSize, bool, bool), Vec<u32>>,
}

impl Classes {
    pub fn new() -> Self {
        let mut labels = Pool::default();
        labels.add(Label::new(""));
        Self { codes: Runs::default(), labels, runs: vec![run(Value::Off)], known: HashMap::new() }
    }

    /// Where each class's codes start.
    pub fn starts(&mut self, classes: &[Checked], dialect: Dialect) -> Vec<u32> {
        let key = (dialect.generation, dialect.wave, dialect.literal64, dialect.llvm23);
        if !self.known.contains_key(&key) {
            let mut starts: Vec<u32> =
                classes.iter().map(|&class| self.start(class, dialect)).collect();
            starts.resize(256, 0);
            self.known.insert(key, starts);
        }
        self.known[&key].clone()
    }

    fn start(&mut self, checked: Checked, dialect: Dialect) -> u32 {
        let width = match checked {
            Checked::Nothing => 0,
            Checked::Class { width, .. } => width,
            Checked::Exec => 8,
        };
        let codes: Vec<u32> =
            (0..1 << width).map(|code| self.code(checked, code, dialect).0).collect();
        narrow(self.codes.add(&codes))
    }

    fn code(&mut self, checked: Checked, code: u32, dialect: Dialect) -> Code {
        let (class, before_literal) = match checked {
            Checked::Class { class, before_literal, .. } => (class, before_literal),
            Checked::Exec if code != EXEC => return Code::UNDEFINED,
            _ => return Code::NOTHING,
        };
        match class.decode(code, dialect) {
            None => Code::INVALID,
            Some(LITERAL) => Code::LITERAL,
            Some(LITERAL64) if before_literal => Code::INVALID,
            Some(LITERAL64) => Code::LITERAL64,
            Some(value) => {
                let mut buffer = [0; BUFFER];
                let mut text = Text::new(&mut buffer);
                class.write(value, &mut text);
                let name = str::from_utf8(text.str(", ").as_bytes()).unwrap();
                if name.len() > Label::LONGEST {
                    return Code::UNLABELLED;
                }
                let label = Label::new(name);
                let index = self.labels.add(label);
                self.runs.resize(self.labels.items.len(), run(value));
                let named = Code::labelled(narrow(index), label.0[31]);
                named.union(if class.is_undefined(code) { Code::UNDEFINED } else { Code::NOTHING })
            }
        }
    }
}

fn run(value: Value) -> Run {
    let (registers, half) = match value {
        Value::Register(register) => (Some(RegisterId::run(register)), register.half),
        Value::Special(special) => (RegisterId::named(special, Run::BY_WAVE_SIZE), None),
        _ => (None, None),
    };
    let (first, count) = registers.map_or((0, 0), |(first, count)| (first.0, count));
    Run { first, count, half }
}
