//! Reading and writing a wave's registers.

use super::Wave;
use crate::bits::little_endian;
use crate::family::control::Field;
use crate::{Error, Memory, Register, RegisterInfo};

impl Wave {
    /// The registers of [`Architecture::registers`](crate::Architecture::registers) that this
    /// wave has.
    pub fn registers(&self) -> impl Iterator<Item = RegisterInfo> {
        self.saved.architecture.registers().filter(|info| self.has_register(info.register()))
    }

    /// Whether the wave was given a register and has not released it.
    pub fn has_register(&self, register: Register) -> bool {
        let released = self.family().control.vgprs_released.is_some_and(|flag| self.is_set(flag));
        match register {
            Register::Vgpr(..) if released => false,
            Register::Null | Register::Csp => self.saved.architecture.describe(register).is_some(),
            _ => self.saved.register_address(register).is_some(),
        }
    }

    fn describe(&self, register: Register) -> Result<RegisterInfo, Error> {
        match self.saved.architecture.describe(register) {
            Some(info) if self.has_register(register) => Ok(info),
            Some(info) => Err(Error::NoSuchRegister(info.name())),
            None => Err(Error::NoSuchRegister(format!("{register:?}"))),
        }
    }

    /// The bits of a flags register that belong to the trap handler and the debugger.
    fn borrowed_bits(&self, word: usize) -> u32 {
        let control = &self.family().control;
        let fields = [control.privileged, control.halt].into_iter().chain(control.handler_ran);
        fields.filter(|field| field.word == word).fold(0, |all, field| all | field.bits.mask())
    }

    /// A control word as the program would see it.
    fn visible_word(&self, word: usize) -> u32 {
        let Field { word: halt_word, bits: halt } = self.family().control.halt;
        let value = self.words[word] & !self.borrowed_bits(word);
        if word == halt_word { halt.replace(value, self.is_halted().into()) } else { value }
    }

    /// A register's bytes, in little-endian order, with lane 0 first.
    pub fn read_register(&self, memory: &dyn Memory, register: Register) -> Result<Vec<u8>, Error> {
        let mut bytes = vec![0; self.describe(register)?.size()];
        match (register, self.saved.register_address(register), self.family().control.csp) {
            (Register::Pc, ..) => bytes.copy_from_slice(&self.pc().to_le_bytes()),
            (Register::Csp, _, Some(csp)) => bytes.copy_from_slice(&self.get(csp).to_le_bytes()),
            (_, None, _) => {}
            (_, Some(address), _) => match self.saved.word_at(address) {
                Some(first) => (first..)
                    .zip(bytes.as_chunks_mut().0)
                    .for_each(|(word, chunk)| *chunk = self.visible_word(word).to_le_bytes()),
                None => memory.read(address, &mut bytes)?,
            },
        }
        Ok(bytes)
    }

    /// Replaces a register's bytes from `offset` on. Its read-only bits stay as they were.
    pub fn write_register(
        &mut self,
        memory: &mut dyn Memory,
        register: Register,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let info = self.describe(register)?;
        let mut value = self.read_register(memory, register)?;
        let part = value.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        let part = part.ok_or_else(|| Error::PastRegister(info.name(), info.size()))?;
        let read_only = info.read_only_bits().to_le_bytes();
        for ((old, new), index) in part.iter_mut().zip(bytes).zip(offset..) {
            let keep = read_only.get(index).copied().unwrap_or(0);
            *old = (*old & keep) | (new & !keep);
        }
        self.change(memory, |wave, memory| wave.store(memory, register, &value))
    }

    /// Replaces all of a register that the wave has.
    pub(super) fn store(
        &mut self,
        memory: &mut dyn Memory,
        register: Register,
        bytes: &[u8],
    ) -> Result<(), Error> {
        let control = &self.family().control;
        match (register, self.saved.register_address(register), control.csp) {
            (Register::Pc, ..) => self.set_pc(little_endian(bytes)),
            (Register::Csp, _, Some(csp)) => self.set(csp, little_endian(bytes) as u32),
            (_, None, _) => {}
            (_, Some(address), _) => match self.saved.word_at(address) {
                Some(first) => (first..)
                    .zip(bytes.as_chunks().0)
                    .for_each(|(word, &chunk)| self.store_word(word, u32::from_le_bytes(chunk))),
                None => memory.write(address, bytes)?,
            },
        }

        let vcc = Register::Vcc(self.saved.wave_size());
        match register {
            Register::Exec(_) | Register::ExecHalf(_) => {
                self.set(control.exec_zero, self.exec() == 0)
            }
            Register::Vcc(_) | Register::VccHalf(_) | Register::AliasedSgpr(_) => {
                let value = little_endian(&self.read_register(memory, vcc)?);
                self.set(control.vcc_zero, value == 0);
            }
            _ => {}
        }
        Ok(())
    }

    /// Undoes [`Wave::visible_word`].
    fn store_word(&mut self, word: usize, value: u32) {
        let borrowed = self.borrowed_bits(word);
        self.words[word] = (self.words[word] & borrowed) | (value & !borrowed);
        let halt = self.family().control.halt;
        if word == halt.word {
            self.set(self.halt_field(), halt.bits.of(value));
        }
    }
}
