//! File formats, as bytes only.
