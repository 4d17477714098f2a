//! Splices `--set KEY=VALUE` into a scene's tree, before any key is checked.

use super::message::{Problem, Span, list};
use super::node::{Member, Node, Value};

/// No key has half as many parts, and a deeper tree would be dropped by deep recursion.
const MOST_PARTS: usize = 16;

/// `start` is where `setting` lies among the sources.
pub(super) fn apply(root: &mut Node, setting: &str, start: usize) -> Result<(), Problem> {
    let whole = start..start + setting.len();
    let malformed = || {
        Problem::new(whole.clone(), "`--set` takes KEY=VALUE")
            .help("for example render.samples=64, or emitter.0.density=2")
    };
    let (key, value) = setting.split_once('=').ok_or_else(malformed)?;
    let parts = key.trim().split('.');
    if value.trim().is_empty() || parts.clone().any(str::is_empty) || parts.count() > MOST_PARTS {
        return Err(malformed());
    }
    let value = parse_value(value.trim(), whole.end - value.trim_start().len())?;
    *descend(root, key.trim(), start + key.len() - key.trim_start().len())? = value;
    Ok(())
}

/// What is not TOML is a string, since a shell takes the quotes off.
fn parse_value(text: &str, start: usize) -> Result<Node, Problem> {
    Node::parse_value(text, start).or_else(|problem| {
        if text.starts_with(['{', '"', '\'']) {
            return Err(problem);
        }
        let value = text.parse().map_or_else(|_| Value::Text(text.to_owned()), Value::Number);
        Ok(Node { value, span: start..start + text.len() })
    })
}

/// The node at a dotted `path`, made if the scene lacks it.
fn descend<'a>(node: &'a mut Node, path: &str, start: usize) -> Result<&'a mut Node, Problem> {
    let part = path.split('.').next().unwrap_or(path);
    let span = start..start + part.len();
    let is_index = part.bytes().all(|byte| byte.is_ascii_digit());
    let is_open = !matches!(node.value, Value::List(_)) && node.members().is_empty();
    if is_open {
        node.value = if is_index { Value::List(Vec::new()) } else { Value::Table(Vec::new()) };
    }
    let (child, length) = match &mut node.value {
        Value::List(items) => match is_index {
            true => (item_at(items, part, span)?, part.len()),
            false => item_named(items, path, span)?,
        },
        Value::Table(members) => (member(members, part, span), part.len()),
        _ => unreachable!("anything else was just replaced"),
    };
    match path.get(length + 1..) {
        Some(rest) => descend(child, rest, start + length + 1),
        None => Ok(child),
    }
}

fn member<'a>(members: &'a mut Vec<Member>, name: &str, span: Span) -> &'a mut Node {
    let index = members.iter().position(|member| member.name == name).unwrap_or_else(|| {
        let node = Node::empty_table(span.clone());
        members.push(Member { name: name.to_owned(), name_span: span, node });
        members.len() - 1
    });
    &mut members[index].node
}

/// The index just past the end adds an item.
fn item_at<'a>(
    items: &'a mut Vec<Node>,
    digits: &str,
    span: Span,
) -> Result<&'a mut Node, Problem> {
    let (index, count) = (digits.parse().unwrap_or(usize::MAX), items.len());
    if index == count {
        items.push(Node::empty_table(span.clone()));
    }
    items.get_mut(index).ok_or_else(|| {
        Problem::new(span, format!("there is no item {digits} in a list of {count}"))
            .help(format!("items count from 0, and {count} adds one"))
    })
}

/// Also gives the length of the name, which may hold dots of its own.
fn item_named<'a>(
    items: &'a mut [Node],
    path: &str,
    span: Span,
) -> Result<(&'a mut Node, usize), Problem> {
    let names = || items.iter().map(|item| item.get("name").and_then(Node::text));
    let leads = |name: &&str| {
        path.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let found =
        names().zip(0..).filter_map(|(name, index)| Some((name.filter(leads)?.len(), index)));
    if let Some((length, index)) = found.max() {
        return Ok((&mut items[index], length));
    }
    let (given, names) = (&path[..span.len()], names().flatten().collect::<Vec<_>>());
    let problem = Problem::new(span, format!("nothing in this list has the name `{given}`"))
        .help("pick an item by its `name` or by its place from 0, as in emitter.0.density")
        .suggest(given, &names);
    Err(match names[..] {
        [] => problem,
        _ => problem.note(format!("it has {}", list(&names, '`', "and"))),
    })
}
