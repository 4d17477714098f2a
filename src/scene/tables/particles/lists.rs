//! Reads a list of lists of numbers: points, or a matrix.

use serde_json::{Value as Json, json};

use crate::scene::reader::{Entry, Node, Number, Problem, Range, Rule, Value};

/// With the length of each row, if that is fixed.
pub(super) struct Rows(pub Option<usize>);

impl Rule for Rows {
    type Value = Vec<Vec<f32>>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let allowed = match self.0 {
            Some(length) => format!("a list of lists of {length} numbers"),
            None => "a list of lists of numbers".to_owned(),
        };
        let number = |node: &Node| Number(Range::ANY).read(&entry.part(node)).map(|x| x as f32);
        let row = |node: &Node| match &node.value {
            Value::List(items) if self.0.is_none_or(|length| items.len() == length) => {
                items.iter().map(number).collect()
            }
            _ => Err(entry.part(node).expected(&allowed)),
        };
        let Value::List(rows) = &entry.node.value else { return Err(entry.expected(&allowed)) };
        let rows: Self::Value = rows.iter().map(row).collect::<Result<_, _>>()?;
        // Fingerprints are stored with frames, and a list can run to megabytes.
        match format!("{rows:?}") {
            spelt if spelt.len() <= 200 => entry.record(spelt),
            spelt => entry.record(format!("a list with hash {}", blake3::hash(spelt.as_bytes()))),
        }
        Ok(rows)
    }

    fn schema(&self) -> Json {
        json!({"type": "array", "items": {"type": "array", "items": Range::ANY.schema("number")}})
    }
}
