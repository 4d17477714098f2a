//! What a key takes: the trait, and the rules for plain values.

use std::collections::BTreeSet;
use std::path::PathBuf;

use glam::DVec3;
use serde_json::{Value as Json, json};

use super::context::Entry;
use super::message::{Origin, Problem, has_decimal_comma, list};
use super::node::{Node, Value};
use super::range::Range;

/// Checks one value, records it for the fingerprints, and describes it to editors.
pub(in crate::scene) trait Rule: Sized {
    type Value;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem>;

    /// What stands for the key when it is left out; `None` if it must be given.
    /// The entry is an empty table that points at the enclosing one.
    fn absent(&self, _entry: &Entry) -> Option<Result<Self::Value, Problem>> {
        None
    }

    /// As JSON Schema.
    fn schema(&self) -> Json;

    /// Gives the key a default, in TOML.
    fn or(self, default: &'static str) -> WithDefault<Self> {
        WithDefault(self, default)
    }

    fn optional(self) -> Optional<Self> {
        Optional(self)
    }

    /// Keeps where the value stands, for a check that involves other keys.
    fn located(self) -> Located<Self> {
        Located(self)
    }
}

pub(in crate::scene) struct WithDefault<R>(R, &'static str);

impl<R: Rule> WithDefault<R> {
    fn read_default(&self, entry: &Entry) -> Result<R::Value, Problem> {
        self.0.read(&entry.part(&stand_in(entry, self.1)?))
    }
}

fn stand_in(entry: &Entry, default: &str) -> Result<Node, Problem> {
    Ok(Node { span: entry.node.span.clone(), ..Node::parse_value(default, 0)? })
}

/// The rule's own default is left out of the fingerprints, so that a new key makes no stored frame
/// stale. One of the context's counts as if it had been typed.
impl<R: Rule> Rule for WithDefault<R> {
    type Value = R::Value;

    fn read(&self, entry: &Entry) -> Result<R::Value, Problem> {
        self.read_default(entry)?;
        let usual = entry.unrecord();
        let value = self.0.read(entry)?;
        entry.unrecord_if_equal(usual);
        Ok(value)
    }

    fn absent(&self, entry: &Entry) -> Option<Result<R::Value, Problem>> {
        if let Some(other) = entry.other_default() {
            return Some(stand_in(entry, other).and_then(|node| self.read(&entry.part(&node))));
        }
        let value = self.read_default(entry);
        entry.unrecord();
        Some(value)
    }

    fn schema(&self) -> Json {
        schema_with_default(self.0.schema(), self.1)
    }
}

fn schema_with_default(mut schema: Json, default: &str) -> Json {
    schema["default"] = serde_json::from_str(default).expect("defaults are JSON as well as TOML");
    schema
}

pub(in crate::scene) struct Optional<R>(R);

impl<R: Rule> Rule for Optional<R> {
    type Value = Option<R::Value>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        // A table counts by being there, even if all its keys are at their defaults.
        entry.record("given");
        self.0.read(entry).map(Some)
    }

    fn absent(&self, entry: &Entry) -> Option<Result<Self::Value, Problem>> {
        let read = |text| stand_in(entry, text).and_then(|node| self.read(&entry.part(&node)));
        Some(entry.other_default().map_or(Ok(None), read))
    }

    fn schema(&self) -> Json {
        self.0.schema()
    }
}

pub(in crate::scene) struct Located<R>(R);

impl<R: Rule> Rule for Located<R> {
    type Value = (R::Value, Origin);

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        Ok((self.0.read(entry)?, entry.origin()))
    }

    fn absent(&self, entry: &Entry) -> Option<Result<Self::Value, Problem>> {
        Some(self.0.absent(entry)?.map(|value| (value, entry.origin())))
    }

    fn schema(&self) -> Json {
        self.0.schema()
    }
}

/// The word "auto", read as `None`, or what the inner rule takes.
pub(in crate::scene) struct Auto<R>(pub R);

impl<R: Rule> Rule for Auto<R> {
    type Value = Option<R::Value>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let text = entry.node.text().unwrap_or_default();
        if text == "auto" {
            entry.record(text);
            return Ok(None);
        }
        let explain =
            |problem: Problem| problem.suggest(text, &["auto"]).note("it may be \"auto\"");
        self.0.read(entry).map(Some).map_err(explain)
    }

    fn schema(&self) -> Json {
        json!({"anyOf": [{"const": "auto"}, self.0.schema()]})
    }
}

pub(in crate::scene) struct Number(pub Range);

impl Rule for Number {
    type Value = f64;

    fn read(&self, entry: &Entry) -> Result<f64, Problem> {
        match entry.node.value {
            Value::Number(number) if self.0.contains(number) => {
                entry.record(number);
                Ok(number)
            }
            _ => Err(entry.expected(format!("a number {}", self.0))),
        }
    }

    fn schema(&self) -> Json {
        self.0.schema("number")
    }
}

/// A whole number between two limits, which are allowed.
pub(in crate::scene) struct Whole<T>(pub T, pub T);

impl<T: Copy + Into<f64> + TryFrom<i64>> Rule for Whole<T> {
    type Value = T;

    fn read(&self, entry: &Entry) -> Result<T, Problem> {
        let range = Range(self.0.into(), self.1.into());
        let number = Number(range).read(entry).ok().filter(|number| number.fract() == 0.0);
        number
            .and_then(|number| T::try_from(number as i64).ok())
            .ok_or_else(|| entry.expected(format!("a whole number {range}")))
    }

    fn schema(&self) -> Json {
        Range(self.0.into(), self.1.into()).schema("integer")
    }
}

/// Three numbers.
pub(in crate::scene) struct Triple {
    pub range: Range,
    /// One number may stand for all three, as it may for a colour but not for a place.
    pub or_one: bool,
}

impl Triple {
    /// A place or three angles.
    pub const VECTOR: Self = Self { range: Range::ANY, or_one: false };

    /// `[0,5, 1]` is three numbers to TOML, but was probably meant as two.
    pub fn warn_of_mixed_commas(entry: &Entry) {
        let text = entry.source_text();
        if has_decimal_comma(text) && text.contains(", ") && !text.contains(['.', '"', '\'']) {
            let message = format!("every comma in {text} parts two numbers; decimals take a point");
            entry.context.warn(&entry.node.span, message);
        }
    }
}

impl Rule for Triple {
    type Value = DVec3;

    fn read(&self, entry: &Entry) -> Result<DVec3, Problem> {
        let number = |node: &Node| Number(self.range).read(&entry.part(node));
        let triple = match &entry.node.value {
            Value::Number(_) if self.or_one => DVec3::splat(number(entry.node)?),
            Value::List(items) if items.len() == 3 => {
                Self::warn_of_mixed_commas(entry);
                DVec3::new(number(&items[0])?, number(&items[1])?, number(&items[2])?)
            }
            _ if self.or_one => return Err(entry.expected("three numbers in [ ], or one")),
            _ => return Err(entry.expected("three numbers in [ ]")),
        };
        entry.record(triple);
        Ok(triple)
    }

    fn schema(&self) -> Json {
        let number = self.range.schema("number");
        let three = json!({"type": "array", "items": number, "minItems": 3, "maxItems": 3});
        if self.or_one { json!({"anyOf": [number, three]}) } else { three }
    }
}

pub(in crate::scene) struct Flag;

impl Rule for Flag {
    type Value = bool;

    fn read(&self, entry: &Entry) -> Result<bool, Problem> {
        let Value::Flag(flag) = entry.node.value else {
            return Err(entry.expected("true or false, without quotes"));
        };
        entry.record(flag);
        Ok(flag)
    }

    fn schema(&self) -> Json {
        json!({"type": "boolean"})
    }
}

/// A name.
pub(in crate::scene) struct Text;

impl Text {
    /// Leaves room for a channel's suffix in the 255 bytes of an EXR name.
    const MOST_BYTES: usize = 200;
}

impl Rule for Text {
    type Value = String;

    fn read(&self, entry: &Entry) -> Result<String, Problem> {
        let is_name = |text: &&str| {
            (1..=Self::MOST_BYTES).contains(&text.len()) && !text.contains(char::is_control)
        };
        let allowed = || entry.expected(format!("a string of 1 to {} bytes", Self::MOST_BYTES));
        let text = entry.node.text().filter(is_name).ok_or_else(allowed)?;
        entry.record(text);
        Ok(text.to_owned())
    }

    fn schema(&self) -> Json {
        json!({"type": "string", "minLength": 1, "maxLength": Self::MOST_BYTES})
    }
}

/// A path. It is no input: what counts is what the file holds, which its reader records.
pub(in crate::scene) struct FileName;

impl Rule for FileName {
    type Value = PathBuf;

    fn read(&self, entry: &Entry) -> Result<PathBuf, Problem> {
        entry.path()
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}

/// One of a few words, each with what it stands for.
pub(in crate::scene) struct Choice<T: 'static>(pub &'static [(&'static str, T)]);

impl<T> Choice<T> {
    fn words(&self) -> Vec<&'static str> {
        self.0.iter().map(|(word, _)| *word).collect()
    }
}

fn position_among(words: &[&str], entry: &Entry) -> Result<usize, Problem> {
    let given = entry.node.text().unwrap_or_default();
    let unknown = || entry.expected(list(words, '"', "or")).suggest(given, words);
    words.iter().position(|word| *word == given).ok_or_else(unknown)
}

fn schema_of_words(words: &[&str]) -> Json {
    json!({"enum": words})
}

impl<T: Copy> Rule for Choice<T> {
    type Value = T;

    fn read(&self, entry: &Entry) -> Result<T, Problem> {
        let (word, meaning) = self.0[position_among(&self.words(), entry)?];
        entry.record(word);
        Ok(meaning)
    }

    fn schema(&self) -> Json {
        schema_of_words(&self.words())
    }
}

/// Any of a few words, read in the order of this table and without repeats.
pub(in crate::scene) struct Choices<T: 'static>(pub &'static [(&'static str, T)]);

impl<T: Copy> Rule for Choices<T> {
    type Value = Vec<T>;

    fn read(&self, entry: &Entry) -> Result<Vec<T>, Problem> {
        let chosen = read_words(&Choice(self.0).words(), entry)?;
        Ok(chosen.iter().map(|&index| self.0[index].1).collect())
    }

    fn schema(&self) -> Json {
        json!({"type": "array", "items": Choice(self.0).schema()})
    }
}

/// The places among `words` of those that are given, in order. It records them.
fn read_words(words: &[&str], entry: &Entry) -> Result<Vec<usize>, Problem> {
    let items = match &entry.node.value {
        Value::List(items) => items.clone(),
        // A shell turns `["exr","png"]` into `[exr,png]`.
        Value::Text(text) => (text.trim_matches(['[', ']']).split(','))
            .map(|word| Node { value: Value::Text(word.trim().into()), ..entry.node.clone() })
            .collect(),
        _ => return Err(entry.expected(format!("a list of {}", list(words, '"', "or")))),
    };
    let chosen = items.iter().map(|item| position_among(words, &entry.part(item)));
    let chosen = Vec::from_iter(chosen.collect::<Result<BTreeSet<_>, _>>()?);
    entry.record(format!("{:?}", Vec::from_iter(chosen.iter().map(|&index| words[index]))));
    Ok(chosen)
}
