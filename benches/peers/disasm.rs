//! Not built yet.

pub fn run() {}
