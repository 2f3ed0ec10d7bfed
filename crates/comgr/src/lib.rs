//! The model of AMD's code object manager, in safe Rust.
