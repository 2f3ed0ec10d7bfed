//! From a GPU address to its function, source line and inline frames.
