//! Tables of keys, each declared once for reading, fingerprints and the JSON Schema.
//!
//! What is generic here is compiled for each table or each type of rule, so all that need not know
//! the type is left to plain functions.

use std::marker::PhantomData;

use serde_json::{Map, Value as Json, json};

use super::context::{Context, Entry};
use super::message::{Origin, Problem, list};
use super::node::{Node, Value};
use super::rule::Rule;
use super::source::Sources;

/// In a list of tables.
const MOST_ITEMS: usize = 1000;

/// Declares a struct with a field for each key of a table.
///
/// A key is its doc comment, which editors show, and `name: Type = rule`. A leading
/// `..name: Type` takes in the keys of another such struct.
macro_rules! table {
    (
        $(#[doc = $about:literal])*
        struct $table:ident {
            $(..$group:ident: $group_type:ty,)*
            $($(#[doc = $doc:literal])+ $key:ident: $type:ty = $rule:expr,)*
        }
    ) => {
        $(#[doc = $about])*
        pub(in crate::scene) struct $table {
            $(pub $group: $group_type,)*
            $($(#[doc = $doc])+ pub $key: $type,)*
        }

        impl $crate::scene::reader::Table for $table {
            fn keys() -> Vec<$crate::scene::reader::Key> {
                use $crate::scene::reader::Key;
                const OWN: &[Key] = &[$(Key {
                    name: Key::name(stringify!($key)),
                    doc: concat!($($doc),+),
                    describe: || Key::describe::<$type>(&$rule),
                }),*];
                [OWN, $(&<$group_type>::keys()[..]),*].concat()
            }

            fn read_keys(
                entry: &$crate::scene::reader::Entry,
            ) -> Result<Self, $crate::scene::reader::Problem> {
                use $crate::scene::reader::Key;
                Ok(Self {
                    $($key: Key::read(entry, stringify!($key), &$rule)?,)*
                    $($group: <$group_type>::read_keys(entry)?,)*
                })
            }
        }
    };
}
pub(in crate::scene) use table;

/// Implemented by [`table!`].
pub(in crate::scene) trait Table: Sized {
    fn keys() -> Vec<Key>;

    /// Reads its own keys, and passes over any others.
    fn read_keys(entry: &Entry) -> Result<Self, Problem>;
}

#[derive(Clone)]
pub(in crate::scene) struct Key {
    pub name: &'static str,
    pub doc: &'static str,
    /// Its JSON Schema, and whether it must be given.
    pub describe: fn() -> (Json, bool),
}

impl Key {
    /// `box` is a keyword, so its field is `r#box`. That of a key which is only checked starts with `_`.
    pub const fn name(field: &'static str) -> &'static str {
        match field.as_bytes() {
            [b'r', b'#', ..] => field.split_at(2).1,
            [b'_', ..] => field.split_at(1).1,
            _ => field,
        }
    }

    #[inline(never)]
    pub fn describe<T>(rule: &impl Rule<Value = T>) -> (Json, bool) {
        (rule.schema(), !in_empty_scene(&|entry| matches!(rule.absent(entry), Some(Ok(_)))))
    }

    #[inline(never)]
    pub fn read<R: Rule>(
        table: &Entry,
        field: &'static str,
        rule: &R,
    ) -> Result<R::Value, Problem> {
        let name = Self::name(field);
        let (given, nothing) = (table.node.get(name), Node::empty_table(table.node.span.clone()));
        let entry = table.child(name, given.unwrap_or(&nothing));
        match given {
            Some(_) => rule.read(&entry),
            None => rule.absent(&entry).unwrap_or_else(|| Err(missing(table, name))),
        }
    }
}

fn in_empty_scene(test: &dyn Fn(&Entry) -> bool) -> bool {
    let (sources, nothing) = (Sources::new("", "", &[]), Node::empty_table(0..0));
    test(&Entry::root(&nothing, &Context::new(&sources, &nothing, "".as_ref())))
}

fn missing(table: &Entry, name: &str) -> Problem {
    Problem::new(table.node.span.clone(), format!("{} needs `{name}`", title(&table.key)))
}

/// A table's name in a message.
fn title(key: &str) -> String {
    if key.is_empty() { "the scene".to_owned() } else { format!("[{key}]") }
}

/// A table. One that is left out reads as empty.
pub(in crate::scene) struct Sub<T>(PhantomData<T>);

impl<T: Table> Sub<T> {
    pub const TABLE: Self = Self(PhantomData);
}

impl<T: Table> Rule for Sub<T> {
    type Value = T;

    fn read(&self, entry: &Entry) -> Result<T, Problem> {
        refuse_unknown_keys(entry, T::keys)?;
        T::read_keys(entry)
    }

    fn absent(&self, entry: &Entry) -> Option<Result<T, Problem>> {
        Some(T::read_keys(entry))
    }

    fn schema(&self) -> Json {
        schema_of_table(T::keys)
    }
}

fn schema_of_table(keys: fn() -> Vec<Key>) -> Json {
    let (mut properties, mut required) = (Map::new(), Vec::new());
    for key in keys() {
        let (mut schema, is_required) = (key.describe)();
        schema["description"] = key.doc.trim().into();
        properties.insert(key.name.to_owned(), schema);
        required.extend(is_required.then_some(key.name));
    }
    json!({
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": false,
    })
}

fn refuse_unknown_keys(entry: &Entry, keys: fn() -> Vec<Key>) -> Result<(), Problem> {
    let names: Vec<&str> = keys().iter().map(|key| key.name).collect();
    let allowed = || format!("{} takes {}", title(&entry.key), list(&names, '`', "and"));
    let Value::Table(members) = &entry.node.value else {
        let problem = entry.expected("a table").note(allowed());
        return Err(if entry.source_text().starts_with("[[") {
            problem.help(format!("there can be only one: write [{}]", entry.key))
        } else {
            problem
        });
    };
    match members.iter().find(|member| !names.contains(&member.name.as_str())) {
        Some(member) => {
            let message = format!("unknown key `{}` in {}", member.name, title(&entry.key));
            let problem = Problem::new(member.name_span.clone(), message).note(allowed());
            Err(problem.suggest(&member.name, &names))
        }
        None => Ok(()),
    }
}

/// Tables under `[[double brackets]]`, each with where it starts.
pub(in crate::scene) struct List<T>(PhantomData<T>);

impl<T: Table> List<T> {
    pub const TABLES: Self = Self(PhantomData);
}

impl<T: Table> Rule for List<T> {
    type Value = Vec<(T, Origin)>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let mut tables = Vec::new();
        for_each_item(entry, &mut |item| {
            tables.push((Sub::TABLE.read(item)?, item.origin()));
            Ok(())
        })?;
        Ok(tables)
    }

    fn absent(&self, _entry: &Entry) -> Option<Result<Self::Value, Problem>> {
        Some(Ok(Vec::new()))
    }

    fn schema(&self) -> Json {
        schema_of_list(T::keys)
    }
}

fn for_each_item(
    entry: &Entry,
    read: &mut dyn FnMut(&Entry) -> Result<(), Problem>,
) -> Result<(), Problem> {
    let key = &entry.key;
    let Value::List(items) = &entry.node.value else {
        let help = format!("write [[{key}]] in a file, and {key}.0 after --set");
        return Err(entry.expected("a list of tables").help(help));
    };
    if let Some(extra) = items.get(MOST_ITEMS) {
        let limit = format!("is over the limit of {MOST_ITEMS} items");
        return Err(entry.part(extra).origin().problem(limit));
    }
    refuse_repeated_names(items)?;
    items.iter().enumerate().try_for_each(|(index, item)| {
        let item = entry.child(index, item);
        item.record("given");
        read(&item)
    })
}

fn schema_of_list(keys: fn() -> Vec<Key>) -> Json {
    json!({"type": "array", "items": schema_of_table(keys), "maxItems": MOST_ITEMS})
}

/// One table, or several under `[[double brackets]]`.
pub(in crate::scene) struct OneOrMore<T>(PhantomData<T>);

impl<T: Table> OneOrMore<T> {
    pub const TABLES: Self = Self(PhantomData);
}

impl<T: Table> Rule for OneOrMore<T> {
    type Value = Vec<(T, Origin)>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        match entry.node.value {
            Value::List(_) => List::TABLES.read(entry),
            _ => Ok(Vec::from_iter(Sub::TABLE.located().optional().read(entry)?)),
        }
    }

    fn absent(&self, entry: &Entry) -> Option<Result<Self::Value, Problem>> {
        List::TABLES.absent(entry)
    }

    /// `properties` speaks only of a table, and `items` only of a list.
    fn schema(&self) -> Json {
        let mut schema = Sub::<T>::TABLE.schema();
        schema["items"] = schema.clone();
        schema["type"] = json!(["object", "array"]);
        schema
    }
}

fn refuse_repeated_names(items: &[Node]) -> Result<(), Problem> {
    let mut seen = std::collections::BTreeSet::new();
    for node in items.iter().filter_map(|item| item.get("name")) {
        if let Some(name) = node.text().filter(|name| !seen.insert(*name)) {
            return Err(Problem::new(node.span.clone(), format!("the name `{name}` is taken")));
        }
    }
    Ok(())
}
