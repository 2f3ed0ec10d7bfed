//! C++ names in LLVM's spelling.
