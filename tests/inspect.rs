//! `list`, `kernels`, `symbols`, `metadata` and `extract`.

mod inspect {
    mod bad_input;
    mod code_objects;
    mod commands;
    mod containers;
    mod libraries;
    mod support;
}
