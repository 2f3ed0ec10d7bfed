//! The constants by which the device libraries choose their code.

use gpuobj_target::{Generation, Processor, WaveSize};

use crate::bitcode::Constant;
use crate::job::Language;
use crate::options::Options;

/// What the device libraries may assume, for [`Compiler::device_libraries`](crate::Compiler::device_libraries).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LibraryOptions {
    /// Waves have 64 lanes, on a processor whose default is 32.
    pub wave64: bool,
    /// Single-precision denormals are flushed to zero.
    pub denormals_are_zero: bool,
    /// No value is infinite or NaN.
    pub finite_only: bool,
    /// Accuracy may be given up for speed.
    pub unsafe_math: bool,
    /// Single-precision `sqrt` is correctly rounded.
    pub correctly_rounded_sqrt: bool,
    /// The version of the code object, if not the one that compiling gives by default.
    pub code_object_version: Option<u8>,
}

impl LibraryOptions {
    /// What clang's driver makes of the same options.
    pub(crate) fn new(options: &Options, language: Language, processor: Processor) -> Self {
        let mut this = Self {
            wave64: options.switch(&["-mwavefrontsize64"], &["-mno-wavefrontsize64"]) == Some(true),
            code_object_version: (options.others().rev())
                .find_map(|word| word.strip_prefix("-mcode-object-version=")?.parse().ok()),
            ..Self::default()
        };
        let flushes_by_default = processor.generation() < Generation::Gfx9;
        // IR may have come from either language, so it takes the options of both.
        if language != Language::Hip {
            let relaxed = options.has("-cl-fast-relaxed-math");
            this.denormals_are_zero = options.has("-cl-denorms-are-zero") || flushes_by_default;
            this.finite_only = relaxed || options.has("-cl-finite-math-only");
            this.unsafe_math = relaxed || options.has("-cl-unsafe-math-optimizations");
            this.correctly_rounded_sqrt = options.has("-cl-fp32-correctly-rounded-divide-sqrt");
        }
        if !language.is_opencl() {
            let setting = |names: &[&str]| {
                let [on, off] = ["-f", "-fno-"].map(|start| -> Vec<String> {
                    names.iter().map(|name| format!("{start}{name}")).collect()
                });
                options.switch(&on, &off)
            };
            let fast = setting(&["fast-math"]) == Some(true);
            let flush = ["gpu-flush-denormals-to-zero", "cuda-flush-denormals-to-zero"];
            this.denormals_are_zero |= setting(&flush).unwrap_or(flushes_by_default);
            this.finite_only |= fast || setting(&["finite-math-only"]) == Some(true);
            this.unsafe_math |= fast || setting(&["unsafe-math-optimizations"]) == Some(true);
            this.correctly_rounded_sqrt |=
                setting(&["hip-fp32-correctly-rounded-divide-sqrt"]) != Some(false);
        }
        this
    }

    pub(crate) fn wave_size(&self, processor: Processor) -> WaveSize {
        if self.wave64 { WaveSize::Wave64 } else { processor.default_wave_size() }
    }

    pub(crate) fn constants(&self, processor: Processor, code_object_version: u8) -> [Constant; 8] {
        let version = processor.version();
        let [major, minor, stepping] =
            [version.major, version.minor, version.stepping].map(u32::from);
        let wave_size = self.wave_size(processor);
        [
            Constant::Word("__oclc_ISA_version", major * 1000 + minor * 100 + stepping),
            Constant::Word("__oclc_ABI_version", u32::from(code_object_version) * 100),
            Constant::Word("__oclc_wavefrontsize_log2", wave_size.lanes().ilog2()),
            Constant::Flag("__oclc_wavefrontsize64", wave_size == WaveSize::Wave64),
            Constant::Flag("__oclc_daz_opt", self.denormals_are_zero),
            Constant::Flag("__oclc_finite_only_opt", self.finite_only),
            Constant::Flag("__oclc_unsafe_math_opt", self.unsafe_math),
            Constant::Flag("__oclc_correctly_rounded_sqrt32", self.correctly_rounded_sqrt),
        ]
    }
}
