//! Compiles GPU code through a stock clang and lld: isolated, concurrent and cached.
