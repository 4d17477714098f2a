//! Reads TOML by declared rules, and points at the text that breaks one. It knows no scene key.

mod context;
mod message;
mod node;
mod overrides;
mod range;
mod rule;
mod source;
mod table;

pub(super) use context::{Context, Defaults, Entry, read_at_most};
pub(super) use message::{Origin, Problem, list, show};
pub(super) use node::{Node, Value};
pub(super) use range::Range;
pub(super) use rule::{
    Auto, Choice, Choices, FileName, Flag, Number, Rule, Text, Triple, Whole, WithDefault,
};
pub use source::Position;
pub(super) use source::Sources;
pub(super) use table::{Key, List, OneOrMore, Sub, Table, table};
