//! A decoder and formatter for every AMD GPU instruction, with no LLVM.
