//! Scene files, checked and turned into plain values.
