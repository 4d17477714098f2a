//! `[variables]`: numbers and vectors that any expression can read.

use std::collections::BTreeMap;

use glam::Vec3;
use serde_json::{Value as Json, json};

use crate::expr::Type;
use crate::scene::reader::{Context, Entry, Node, Problem, Range, Rule, Triple, Value};

const BUILT_IN: [&str; 6] = ["P", "V", "time", "frame", "density", "temperature"];
const VALUE: Triple = Triple { range: Range::ANY, or_one: true };
const MOST_VARIABLES: usize = 1000;

/// Read before any other key, since expressions are compiled as they are met.
pub(in crate::scene) fn read(root: &Entry) -> Result<BTreeMap<String, (Type, Vec3)>, Problem> {
    let Some(node) = root.node.get("variables") else { return Ok(BTreeMap::new()) };
    let table = root.child("variables", node);
    let Value::Table(members) = &node.value else { return Err(table.expected("a table")) };
    if members.len() > MOST_VARIABLES {
        return Err(table.origin().problem(format!("is over the limit of {MOST_VARIABLES} names")));
    }
    let mut variables = BTreeMap::new();
    for member in members {
        let name = member.name.as_str();
        let refuse = |why: &str| Problem::new(member.name_span.clone(), format!("`{name}` {why}"));
        if BUILT_IN.contains(&name) {
            return Err(refuse("is built in, so it cannot name a variable"));
        }
        if !name.starts_with(|first: char| !first.is_ascii_digit())
            || !name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        {
            let problem = refuse("cannot name a variable");
            return Err(problem.note("a name is a letter or _, then letters, digits or _"));
        }
        let value = VALUE.read(&table.child(name, &member.node))?;
        let is_vector = matches!(member.node.value, Value::List(_));
        let value_type = if is_vector { Type::Vector } else { Type::Scalar };
        variables.insert(name.to_owned(), (value_type, value.as_vec3()));
    }
    Ok(variables)
}

/// A `--set` that adds a variable which nothing reads is a slip, and would change nothing.
pub(in crate::scene) fn refuse_stray_overrides(
    root: &Node,
    context: &Context,
) -> Result<(), Problem> {
    let used = context.variables_used.borrow();
    let members = root.get("variables").map(Node::members).unwrap_or_default();
    let stray = members.iter().find(|member| {
        context.sources.is_override(&member.name_span) && !used.contains(&member.name)
    });
    stray.map_or(Ok(()), |member| {
        let message = format!("the scene has no variable `{}`", member.name);
        Err(Problem::new(member.name_span.clone(), message)
            .suggest(&member.name, &Vec::from_iter(used.iter().map(String::as_str))))
    })
}

/// Stands for the table among the other keys, once [`read`] has taken it.
pub(super) struct ReadEarlier;

impl Rule for ReadEarlier {
    type Value = ();

    fn read(&self, _entry: &Entry) -> Result<(), Problem> {
        Ok(())
    }

    fn absent(&self, _entry: &Entry) -> Option<Result<(), Problem>> {
        Some(Ok(()))
    }

    fn schema(&self) -> Json {
        json!({"type": "object", "additionalProperties": VALUE.schema()})
    }
}
