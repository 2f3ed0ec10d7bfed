//! The trap temporaries: what the hardware and the trap handler leave there, and when to trust it.

use super::{Wave, WaveState};
use crate::family::control::{Field, STOPPED, WAS_HALTED, WAVE_ID_TTMP, WHOLE, ttmp};
use crate::{Error, Memory};

impl Wave {
    /// Its workgroup's position in the grid, if the hardware recorded it.
    pub fn workgroup(&self) -> Option<[u32; 3]> {
        let ttmps = &self.family().ttmps;
        let [x, y, z] = ttmps.workgroup.map(|field| self.get(field));
        let has_y_and_z = ttmps.has_y_and_z.is_none_or(|flag| self.is_set(flag));
        self.has_dispatch_data().then_some(if has_y_and_z { [x, y, z] } else { [x, 0, 0] })
    }

    /// Its number within its workgroup, if the hardware recorded it.
    pub fn wave_in_group(&self) -> Option<u32> {
        self.has_dispatch_data().then(|| self.get(self.family().ttmps.wave_in_group))
    }

    /// The place of its dispatch packet in the queue's ring, if the hardware recorded it.
    pub fn ring_slot(&self) -> Option<u32> {
        self.has_dispatch_data().then(|| self.get(self.family().ttmps.ring_slot))
    }

    fn has_dispatch_data(&self) -> bool {
        let marked_absent = self.runtime.has_marks()
            && !self.lacks_initialized_mark()
            && self.family().ttmps.no_dispatch_data.is_some_and(|mark| self.is_set(mark));
        self.runtime.dispatch_data && !marked_absent
    }

    pub(super) fn lacks_initialized_mark(&self) -> bool {
        self.family().ttmps.initialized.is_some_and(|mark| !self.is_set(mark))
    }

    fn handler_ran(&self) -> bool {
        let mark = self.family().control.handler_ran;
        self.runtime.has_marks() && mark.is_some_and(|mark| self.is_set(mark))
    }

    /// Whether the trap handler's part of ttmp6 is sure not to be left over from an earlier wave.
    fn handler_data_is_certain(&self) -> bool {
        let cleared = match self.family().ttmps.initialized {
            Some(mark) => self.is_set(mark),
            None => self.runtime.dispatch_data,
        };
        cleared || self.handler_ran()
    }

    /// Whether ttmp6 is worth reading. Where nothing marks it, the halt bit is the best evidence:
    /// the trap handler sets that, and programs hardly ever do.
    pub(super) fn has_handler_data(&self) -> bool {
        let family = self.family();
        self.handler_data_is_certain()
            || (family.ttmps.initialized.is_none() && self.is_set(family.control.halt))
    }

    /// What the trap handler writes when it stops a wave.
    pub(super) fn stop_fields(&self) -> [Field; 3] {
        [STOPPED, WAS_HALTED, self.family().ttmps.trap_id]
    }

    pub(super) fn clear_stale_handler_data(&mut self) {
        if !self.handler_data_is_certain() {
            self.stop_fields().into_iter().for_each(|field| self.set(field, false));
        }
        if self.lacks_initialized_mark() {
            let ttmps = &self.family().ttmps;
            let id = usize::from(WAVE_ID_TTMP);
            let stale = [ttmp(id, WHOLE), ttmp(id + 1, WHOLE)];
            stale
                .into_iter()
                .chain(ttmps.no_dispatch_data)
                .for_each(|field| self.set(field, false));
            ttmps.initialized.into_iter().for_each(|mark| self.set(mark, true));
        }
    }

    /// Gives defined values to the trap temporaries that nothing has written, and marks dispatch
    /// data that is missing as such. A live debugger does this when it first meets a wave. A stop
    /// that cannot be told from leftovers is forgotten.
    pub fn initialize_ttmps(&mut self, memory: &mut dyn Memory) -> Result<(), Error> {
        self.change(memory, |wave, _| {
            let ttmps = &wave.family().ttmps;
            wave.clear_stale_handler_data();
            if !wave.runtime.dispatch_data {
                let dispatch =
                    ttmps.workgroup.into_iter().chain([ttmps.ring_slot, ttmps.wave_in_group]);
                dispatch.for_each(|field| wave.set(field, false));
                if let Some(mark) = ttmps.no_dispatch_data {
                    wave.set(mark, wave.runtime.has_marks());
                }
            }
            if wave.state == WaveState::Stopped && !wave.is_set(STOPPED) {
                wave.state = WaveState::Running;
                wave.stop_reasons = Default::default();
            }
            Ok(())
        })
    }
}
