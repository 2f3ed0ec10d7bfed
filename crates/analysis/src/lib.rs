//! Listings, control-flow graphs, diffs and sizes of GPU code.
