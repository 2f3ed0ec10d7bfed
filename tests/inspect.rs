//! `list`, `kernels`, `symbols`, `metadata` and `extract`.

mod inspect {
    mod bad_input;
    mod code_objects;
    mod commands;
    mod containers;
    mod cuda;
    mod embedded;
    mod libraries;
    mod packages;
    mod processors;
    mod support;
    mod wholes;
}
