//! The library's tests. The C library's compare its architecture facts with amd-dbgapi's.

mod addresses;
mod dumps;
mod instructions;
mod live;
mod stepping;
mod synthetic;
mod waves;
