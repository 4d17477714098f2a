//! What a rule has to hand while it reads one value.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::io::{Error, Read};
use std::path::{Path, PathBuf};

use glam::Vec3;

use super::message::{Origin, Problem, Span, show};
use super::node::{Node, Value};
use super::source::Sources;
use crate::expr::Type;
use crate::memory::{self, Footprint, PROGRAM_BYTES};

/// Dotted keys, each with a default in TOML that takes the place of its rule's own. One with a
/// test holds only in a table that passes it.
pub(in crate::scene) type Defaults = Vec<(&'static str, &'static str, Option<fn(&Node) -> bool>)>;

/// What is shared by all the keys of one scene.
pub(in crate::scene) struct Context<'a> {
    pub sources: &'a Sources,
    /// The whole scene.
    pub root: &'a Node,
    /// Relative paths start here.
    pub folder: &'a Path,
    pub defaults: Defaults,
    pub variables: BTreeMap<String, (Type, Vec3)>,
    pub variables_used: RefCell<BTreeSet<String>>,
    /// Each key that is not at its default, with its value in one spelling.
    pub inputs: RefCell<BTreeMap<String, String>>,
    /// Each key that names a file, with its path.
    pub files: RefCell<BTreeMap<String, PathBuf>>,
    /// The memory of the meshes and the fog that have been read.
    pub meshes: Cell<Footprint>,
    pub warnings: RefCell<Vec<String>>,
}

impl<'a> Context<'a> {
    pub fn new(sources: &'a Sources, root: &'a Node, folder: &'a Path) -> Self {
        Self {
            sources,
            root,
            folder,
            defaults: Vec::new(),
            variables: BTreeMap::new(),
            variables_used: RefCell::default(),
            inputs: RefCell::default(),
            files: RefCell::default(),
            meshes: Cell::default(),
            warnings: RefCell::default(),
        }
    }

    pub fn warn(&self, span: &Span, message: impl Display) {
        self.warnings.borrow_mut().push(format!("{}: {message}", self.sources.locate(span)));
    }
}

/// A value, and the key that it was given for.
#[derive(Clone)]
pub(in crate::scene) struct Entry<'a> {
    pub node: &'a Node,
    pub key: String,
    /// The table or list that holds it.
    parent: Option<&'a Node>,
    pub context: &'a Context<'a>,
}

impl<'a> Entry<'a> {
    pub fn root(node: &'a Node, context: &'a Context<'a>) -> Self {
        Self { node, key: String::new(), parent: None, context }
    }

    pub fn child<'b>(&'b self, name: impl Display, node: &'b Node) -> Entry<'b> {
        let dot = if self.key.is_empty() { "" } else { "." };
        let key = format!("{}{dot}{name}", self.key);
        Entry { node, key, parent: Some(self.node), context: self.context }
    }

    /// A key of this table, which has been found to be there.
    pub fn member(&self, name: &str) -> Entry<'_> {
        self.child(name, self.node.get(name).expect("a key that is required has been read"))
    }

    /// A part of this value, which goes by the same key.
    pub fn part<'b>(&'b self, node: &'b Node) -> Entry<'b> {
        Entry { node, key: self.key.clone(), parent: self.parent, context: self.context }
    }

    /// Another key of the table that holds it.
    pub fn sibling(&self, name: &str) -> Option<&'a Node> {
        self.parent?.get(name)
    }

    pub fn origin(&self) -> Origin {
        Origin { key: self.key.clone(), span: self.node.span.clone() }
    }

    /// What the context's defaults have for this key, at any place in a list.
    pub fn other_default(&self) -> Option<&'static str> {
        let names = || self.key.split('.').filter(|part| part.parse::<usize>().is_err());
        let found = self.context.defaults.iter().find(|(key, _, test)| {
            key.split('.').eq(names()) && test.is_none_or(|test| self.parent.is_some_and(test))
        });
        found.map(|(_, default, _)| *default)
    }

    /// The value as it was typed.
    pub fn source_text(&self) -> &'a str {
        self.context.sources.text(&self.node.span)
    }

    /// Notes the value for the scene's fingerprints.
    pub fn record(&self, value: impl Display) {
        self.context.inputs.borrow_mut().insert(self.key.clone(), value.to_string());
    }

    /// Notes what the files that it names hold.
    pub fn record_hash(&self, files: &str, hash: blake3::Hash) {
        self.record(format!("{files} with hash {}", &hash.to_hex()[..32]));
    }

    /// Takes back what was last noted.
    pub fn unrecord(&self) -> Option<String> {
        self.context.inputs.borrow_mut().remove(&self.key)
    }

    /// Takes it back only if it is the `usual` spelling.
    pub fn unrecord_if_equal(&self, usual: Option<String>) {
        if self.context.inputs.borrow().get(&self.key) == usual.as_ref() {
            self.unrecord();
        }
    }

    /// The problem of a value that is not what its key takes.
    pub fn expected(&self, allowed: impl Display) -> Problem {
        let found = match &self.node.value {
            Value::Number(number) => show(*number),
            Value::Text(text) if text.len() <= 40 => format!("{text:?}"),
            Value::Text(_) => "a string".to_owned(),
            Value::Flag(flag) => flag.to_string(),
            Value::Date => "a date".to_owned(),
            Value::List(items) => format!("a list of {}", items.len()),
            Value::Table(_) => "a table".to_owned(),
        };
        let problem = self.origin().problem(format!("must be {allowed}, not {found}"));
        match &self.node.value {
            Value::Text(text) => problem.suspect_decimal_comma(text),
            Value::List(items) if items.len() > 3 => {
                problem.suspect_decimal_comma(self.source_text())
            }
            _ => problem,
        }
    }

    /// The file that this value names.
    pub fn path(&self) -> Result<PathBuf, Problem> {
        let name = self.node.text().filter(|name| !name.is_empty());
        let path = self.context.folder.join(name.ok_or_else(|| self.expected("a file's name"))?);
        self.context.files.borrow_mut().insert(self.key.clone(), path.clone());
        Ok(path)
    }

    /// The problem of the file that this value names.
    pub fn unreadable(&self, cause: impl Display) -> Problem {
        self.path().map_or_else(
            |problem| problem,
            |path| Problem::unreadable(&self.node.span, &path, cause),
        )
    }

    /// Decodes the file that this value names, and records a hash of what it holds.
    pub fn read_file<T>(
        &self,
        most_bytes: u64,
        decode: impl FnOnce(&Path, Vec<u8>) -> Result<T, String>,
    ) -> Result<T, Problem> {
        let path = self.path()?;
        let unreadable = |cause: String| Problem::unreadable(&self.node.span, &path, cause);
        let bytes = read_at_most(&path, most_bytes)
            .map_err(|cause| unreadable(cause.to_string()).note_relative_paths())?;
        self.record_hash("a file", blake3::hash(&bytes));
        decode(&path, bytes).map_err(unreadable)
    }
}

/// Reads a whole file, unless it is over the limit.
pub(in crate::scene) fn read_at_most(path: &Path, most_bytes: u64) -> std::io::Result<Vec<u8>> {
    let file = std::fs::File::open(path)?;
    let too_long = || Error::other(format!("it is over the limit of {} MiB", most_bytes >> 20));
    let length = file.metadata()?.len();
    if length > most_bytes {
        return Err(too_long());
    }
    memory::require(length + PROGRAM_BYTES as u64, "it", "use a smaller one")
        .map_err(Error::other)?;
    let mut bytes = Vec::with_capacity(length as usize);
    // A pipe has no length to ask for, so the read is bounded as well.
    if file.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes {
        return Err(too_long());
    }
    Ok(bytes)
}
