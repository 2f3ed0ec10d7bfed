//! The actions that disassemble.

use gpuobj_isa::Decoder;
use gpuobj_object::{AmdObject, CodeObject};
use gpuobj_target::WaveSize;

use super::run::Run;
use crate::{DataKind, Error, Result, listing};

impl Run {
    pub(super) fn disassemble(&self, kind: DataKind) -> Result<()> {
        let decoder = Decoder::new(self.target()?.processor());
        let decoder = self.options()?.into_iter().try_fold(decoder, apply_option)?;
        for input in self.inputs_of(&[kind]) {
            let text = AmdObject::parse(input.bytes.clone())
                .map_err(Error::failed)
                .and_then(|object| listing::write(object.elf(), decoder))
                .map_err(|error| Error::failed(format!("{}: {error}", input.label)))?;
            self.emit(DataKind::SOURCE, input.name_with(".s"), text)?;
        }
        Ok(())
    }
}

/// Of objdump's options, those that change how instructions decode are known.
fn apply_option(decoder: Decoder, option: &str) -> Result<Decoder> {
    // comgr takes this, and prints no more than the line on the file's format that it always does.
    if ["-f", "-file-headers", "--file-headers"].contains(&option) {
        return Ok(decoder);
    }
    let unsupported = || {
        Error::invalid(format!(
            "the option {option:?} is unsupported: disassembling takes only -file-headers, \
             and -mattr= with wavefrontsize32, wavefrontsize64 or real-true16"
        ))
    };
    let features = option.strip_prefix("-mattr=").or(option.strip_prefix("--mattr="));
    features.ok_or_else(unsupported)?.split(',').try_fold(decoder, |decoder, feature| {
        Ok(match feature.strip_prefix('+').unwrap_or(feature) {
            "wavefrontsize32" => decoder.with_wave_size(WaveSize::Wave32),
            "wavefrontsize64" => decoder.with_wave_size(WaveSize::Wave64),
            "real-true16" => decoder.with_true16(true),
            "-real-true16" => decoder.with_true16(false),
            // These come beside the size that is turned on, and alone choose nothing.
            "-wavefrontsize32" | "-wavefrontsize64" | "" => decoder,
            _ => return Err(unsupported()),
        })
    })
}
