//! The debugger's view of an AMD GPU: registers, stepping, saved waves and core dumps.
