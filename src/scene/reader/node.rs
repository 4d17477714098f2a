//! A TOML tree in which every key and value knows where it was written.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::message::{BACKSLASH_HELP, Problem, Span};

#[derive(Clone, Debug)]
pub(in crate::scene) struct Node {
    pub value: Value,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub(in crate::scene) enum Value {
    Number(f64),
    Text(String),
    Flag(bool),
    Date,
    List(Vec<Node>),
    /// In the order of the file.
    Table(Vec<Member>),
}

#[derive(Clone, Debug)]
pub(in crate::scene) struct Member {
    pub name: String,
    pub name_span: Span,
    pub node: Node,
}

impl Node {
    pub fn empty_table(span: Span) -> Self {
        Self { value: Value::Table(Vec::new()), span }
    }

    pub(super) fn parse_document(text: &str) -> Result<Self, Problem> {
        let table = DeTable::parse(text).map_err(|error| syntax_problem(&error, text, 0))?;
        Ok(Self::adopt(Spanned::new(0..0, DeValue::Table(table.into_inner())), 0))
    }

    /// `start` is where `text` lies among the sources.
    pub(super) fn parse_value(text: &str, start: usize) -> Result<Self, Problem> {
        let value = DeValue::parse(text).map_err(|error| syntax_problem(&error, text, start))?;
        Ok(Self::adopt(value, start))
    }

    fn adopt(parsed: Spanned<DeValue>, start: usize) -> Self {
        let shifted = |span: Span| span.start + start..span.end + start;
        let span = shifted(parsed.span());
        let value = match parsed.into_inner() {
            DeValue::Integer(digits) => Value::Number(
                i128::from_str_radix(digits.as_str(), digits.radix())
                    .map_or(f64::INFINITY, |whole| whole as f64),
            ),
            DeValue::Float(digits) => Value::Number(digits.as_str().parse().unwrap_or(f64::NAN)),
            DeValue::String(text) => Value::Text(text.into_owned()),
            DeValue::Boolean(flag) => Value::Flag(flag),
            DeValue::Datetime(_) => Value::Date,
            DeValue::Array(items) => {
                Value::List(items.into_iter().map(|item| Self::adopt(item, start)).collect())
            }
            DeValue::Table(table) => {
                let members = table.into_iter().map(|(name, value)| Member {
                    name_span: shifted(name.span()),
                    name: name.into_inner().into_owned(),
                    node: Self::adopt(value, start),
                });
                let mut members: Vec<_> = members.collect();
                members.sort_by_key(|member| member.name_span.start);
                Value::Table(members)
            }
        };
        Self { value, span }
    }

    /// The same tree without its spans. No key takes a date.
    fn to_toml(&self) -> toml::Value {
        match &self.value {
            Value::Number(number) if *number == *number as i64 as f64 => (*number as i64).into(),
            Value::Number(number) => (*number).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Flag(flag) => (*flag).into(),
            Value::List(items) => toml::Value::Array(items.iter().map(Self::to_toml).collect()),
            Value::Table(_) | Value::Date => self.to_toml_table().into(),
        }
    }

    pub fn to_toml_table(&self) -> toml::Table {
        self.members().iter().map(|member| (member.name.clone(), member.node.to_toml())).collect()
    }

    /// Empty unless this is a table.
    pub fn members(&self) -> &[Member] {
        if let Value::Table(members) = &self.value { members } else { &[] }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Self] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// Empty unless this is a table with a list of that name.
    pub fn items_of(&self, name: &str) -> &[Self] {
        self.get(name).map_or(&[], Self::items)
    }

    pub fn get(&self, name: &str) -> Option<&Self> {
        self.members().iter().find(|member| member.name == name).map(|member| &member.node)
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }
}

fn syntax_problem(error: &toml::de::Error, text: &str, start: usize) -> Problem {
    const LONGEST_ESCAPE: usize = r"\U0001F4A8".len();
    let is_about_an_escape = ["escape", "unicode"].iter().any(|it| error.message().contains(it));
    let span = error.span().unwrap_or(0..0);
    let around = |before: usize, after: usize| {
        let from = text.floor_char_boundary(span.start.saturating_sub(before));
        &text[from..text.ceil_char_boundary(span.end + after)]
    };
    let problem = Problem::new(span.start + start..span.end + start, error.message());
    if around(0, 1).contains(['“', '”', '‘', '’', '−', '–', '\u{a0}']) {
        problem.help("this has a word processor's quote, dash or space; type the plain one")
    } else if around(LONGEST_ESCAPE, 0).contains('\\') && is_about_an_escape {
        problem.help(BACKSLASH_HELP)
    } else {
        problem.suspect_decimal_comma(around(8, 2))
    }
}
