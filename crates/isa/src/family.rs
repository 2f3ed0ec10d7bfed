//! The encoding families.

macro_rules! families {
    ($($(#[$doc:meta])* $variant:ident $name:literal,)*) => {
        /// How an instruction is encoded. SDWA and DPP forms belong to the family they extend.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Family {
            $($(#[$doc])* $variant,)*
        }

        impl Family {
            #[doc(hidden)]
            pub const ALL: &[Self] = &[$(Self::$variant,)*];

            /// The name in AMD's manuals, in lower case.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                }
            }
        }
    };
}

families! {
    /// Scalar arithmetic with one source.
    Sop1 "sop1",
    /// Scalar arithmetic with two sources.
    Sop2 "sop2",
    /// Scalar comparisons.
    Sopc "sopc",
    /// Scalar arithmetic with a 16-bit constant.
    Sopk "sopk",
    /// Program control.
    Sopp "sopp",
    /// Scalar memory, called SMRD on gfx6 and gfx7.
    Smem "smem",
    /// Vector arithmetic with one source.
    Vop1 "vop1",
    /// Vector arithmetic with two sources.
    Vop2 "vop2",
    /// Vector comparisons.
    Vopc "vopc",
    /// Vector arithmetic with three sources or with modifiers.
    Vop3 "vop3",
    /// Packed and matrix arithmetic.
    Vop3p "vop3p",
    /// gfx9's encoding of `v_fma_mix`, which LLVM decodes on gfx10 and gfx11 too.
    Vop3pGfx9 "vop3p_gfx9",
    /// Two vector operations issued together.
    Vopd "vopd",
    /// Two vector operations issued together, with three sources each.
    Vopd3 "vopd3",
    /// Interpolation up to gfx10.
    Vintrp "vintrp",
    /// Interpolation from gfx11.
    Vinterp "vinterp",
    /// Parameter and direct loads from LDS.
    Ldsdir "ldsdir",
    /// Local and global data share.
    Ds "ds",
    /// Buffer memory, and on gfx12 typed buffer memory too.
    Mubuf "mubuf",
    /// Typed buffer memory.
    Mtbuf "mtbuf",
    /// Flat, global and scratch memory.
    Flat "flat",
    /// Images, ray tracing and tensors.
    Mimg "mimg",
    /// Image sampling on gfx12.
    Vsample "vsample",
    /// Export.
    Exp "exp",
}
