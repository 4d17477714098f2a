//! Reads a mappable value.

use std::collections::BTreeSet;

use glam::{DVec3, Vec3};
use serde_json::{Value as Json, json};

use super::column::offset_as_typed;
use super::keys::{Ease, Keys};
use super::{Mappable, Mapping, Moment};
use crate::expr::{Expression, Mistake, Point, PointInput, Scope, Type};
use crate::scene::reader::{
    Choice, Entry, Node, Number, Problem, Range, Rule, Sub, Triple, Value, show, table,
};

const EASES: &[(&str, Ease)] = &[
    ("linear", Ease::Linear),
    ("smooth", Ease::Smooth),
    ("step", Ease::Step),
    ("spline", Ease::Spline),
];

/// The rule for a [`Mappable`].
#[derive(Clone, Copy)]
pub(in crate::scene) struct Mapped {
    components: usize,
    /// One number may stand for all components, as it may for a colour but not for a place.
    or_one: bool,
    range: Range,
    inputs: &'static [PointInput],
}

impl Mapped {
    /// A place, a direction or three angles.
    pub const VECTOR: Self = Self { components: 3, or_one: false, range: Range::ANY, inputs: &[] };

    pub const fn number(range: Range) -> Self {
        Self { components: 1, or_one: true, range, inputs: &[] }
    }

    /// Two numbers, or one for both.
    pub const fn pair(range: Range) -> Self {
        Self { components: 2, ..Self::number(range) }
    }

    /// Three numbers, or one for all.
    pub const fn triple(range: Range) -> Self {
        Self { components: 3, ..Self::number(range) }
    }

    /// Lets an expression read `$P`.
    pub const fn per_point(self) -> Self {
        Self { inputs: &[PointInput::Position], ..self }
    }

    /// Lets an expression read `$P`, and the state of the air there.
    pub const fn in_air(self) -> Self {
        Self { inputs: &PointInput::OF_AIR, ..self }
    }

    /// Lets an expression read what a particle is born with.
    pub const fn at_birth(self) -> Self {
        Self { inputs: &[PointInput::Position, PointInput::Id, PointInput::Flavor], ..self }
    }

    /// Lets an expression read all of a particle.
    pub const fn per_particle(self) -> Self {
        Self { inputs: &PointInput::OF_PARTICLE, ..self }
    }

    fn component(self) -> Self {
        Self { components: 1, or_one: true, ..self }
    }

    fn constant_form(self) -> String {
        match (self.components, self.or_one) {
            (1, _) => format!("a number {}", self.range),
            (2, _) => "two numbers in [ ], or one".to_owned(),
            (_, true) => "three numbers in [ ], or one".to_owned(),
            (_, false) => "three numbers in [ ]".to_owned(),
        }
    }

    /// The nodes for x, y and z, if the value is a list of the right length.
    fn split(self, node: &Node) -> Option<[&Node; 3]> {
        let Value::List(items) = &node.value else { return None };
        (self.components > 1 && items.len() == self.components)
            .then(|| [0, 1, self.components - 1].map(|index| &items[index]))
    }

    fn read_constant(self, entry: &Entry, range: Range) -> Result<DVec3, Problem> {
        let number = |node: &Node| Number(range).read(&entry.part(node));
        match (&entry.node.value, self.split(entry.node)) {
            (_, Some([x, y, z])) => {
                Triple::warn_of_mixed_commas(entry);
                Ok(DVec3::new(number(x)?, number(y)?, number(z)?))
            }
            (Value::Number(one), _) if self.or_one || *one == 0.0 => {
                Ok(DVec3::splat(number(entry.node)?))
            }
            _ => Err(entry.expected(self.constant_form())),
        }
    }

    fn spell(self, value: DVec3) -> String {
        if self.components == 1 { value.x.to_string() } else { value.to_string() }
    }

    fn read_components(self, entry: &Entry, nodes: [&Node; 3]) -> Result<Mapping, Problem> {
        let mut spellings = Vec::new();
        let [x, y, z] = nodes.map(|node| {
            let part = self.component().read(&entry.part(node));
            spellings.extend(entry.unrecord());
            part
        });
        let parts = [x?, y?, z?];
        // The components' tables share one dotted key, so its `ease` and its `keys` or `frames` are
        // recorded once. That says all only where they agree, and stored frames rely on it there.
        let timings = parts.each_ref().map(timing);
        if timings.iter().flatten().collect::<BTreeSet<_>>().len() > 1 {
            for (spelling, timing) in spellings.iter_mut().zip(timings) {
                spelling.extend(timing);
            }
        }
        entry.record(format!("[{}]", spellings.join(", ")));
        Ok(Mapping::Components(Box::new(parts)))
    }

    fn read_keys(self, entry: &Entry) -> Result<Mapping, Problem> {
        let KeyedValue { keys, frames, ease } = Sub::TABLE.read(entry)?;
        let (pairs, in_frames) = match (&keys, &frames) {
            (Some(pairs), None) => (pairs, false),
            (None, Some(pairs)) => (pairs, true),
            _ => return Err(entry.origin().problem("needs either `keys` or `frames`")),
        };
        // A size may grow from nothing, or shrink to it.
        let range = if self.range == Range::POSITIVE { Range::NOT_NEGATIVE } else { self.range };
        let mut keys: Vec<(f64, DVec3)> = Vec::new();
        for [moment, value] in pairs {
            let at = Number(Range::ANY).read(&entry.part(moment))?;
            if let Some((before, _)) = keys.last().filter(|(before, _)| *before >= at) {
                let disorder = format!("has a key at {} after one at {}", show(at), show(*before));
                return Err(entry.part(moment).origin().problem(disorder).help("keys must rise"));
            }
            keys.push((at, self.read_constant(&entry.part(value), range)?));
        }
        let spelt = keys.iter().map(|(at, value)| format!("[{at}, {}]", self.spell(*value)));
        let spelt = spelt.collect::<Vec<_>>().join(", ");
        // Fingerprints are stored with frames, and baked keys can run to megabytes.
        match spelt.len() {
            ..=200 => entry.record(format!("keys [{spelt}]")),
            _ => entry.record(format!("keys with hash {}", blake3::hash(spelt.as_bytes()))),
        }
        Ok(Mapping::Keys(Keys { keys, in_frames, ease }))
    }

    fn read_expression(self, entry: &Entry, text: &str) -> Result<Mapping, Problem> {
        let context = entry.context;
        let scope = (context.variables.iter()).fold(Scope::new(self.inputs), |scope, variable| {
            scope.with_variable(variable.0, variable.1.0, variable.1.1)
        });
        let label = format!("`{}` ({})", entry.key, context.sources.locate(&entry.node.span));
        let expression = Expression::compile(text, &scope, &label)
            .map_err(|mistake| point_at_mistake(entry, text, mistake))?;
        if self.components == 1 && !serves_as_number(&expression) {
            let problem = entry.origin().problem("must be one number, but this gives a vector");
            return Err(problem.help("take one component with [0], or its length( )"));
        }
        let mut spelling = format!("{:?}", text.trim());
        for name in expression.variables() {
            spelling += &format!(" with ${name} = {}", context.variables[name].1);
            context.variables_used.borrow_mut().insert(name.clone());
        }
        entry.record(spelling);
        Ok(Mapping::Expression(expression))
    }
}

/// How a value's keys are read, if it has any, as in ` in frames eased by "step"`.
fn timing(value: &Mappable) -> Option<String> {
    let Mapping::Keys(keys) = &value.source else { return None };
    let (ease, _) = EASES.iter().find(|(_, ease)| *ease == keys.ease)?;
    Some(format!(" in {} eased by {ease:?}", if keys.in_frames { "frames" } else { "seconds" }))
}

/// `voronoi` gives a vector of three equal components, and is as good as a number.
fn serves_as_number(expression: &Expression) -> bool {
    let is_even = |place: f32| {
        let position = Vec3::new(0.37, 0.81, -0.59) * place;
        let point = Point { position, velocity: position, air: [place; 4], particle: [place; 8] };
        let value = expression.bind(place, place).at(&point);
        value.is_ok_and(|value| value.min_element() == value.max_element())
    };
    expression.value_type() == Type::Scalar || [0.3, 1.1, 4.7].into_iter().all(is_even)
}

fn point_at_mistake(entry: &Entry, text: &str, mistake: Mistake) -> Problem {
    let place = |offset| entry.node.span.start + offset_as_typed(entry.source_text(), text, offset);
    let span = place(mistake.span.start)..place(mistake.span.end);
    let problem = Problem::new(span, format!("{}, in `{}`", mistake.message, entry.key));
    let is_only_numbers = text.chars().all(|character| "0123456789,.+- ".contains(character));
    match mistake.hint {
        _ if is_only_numbers && text.matches(',').count() == 2 => {
            problem.help(format!("a vector takes brackets: [{text}]"))
        }
        _ if is_only_numbers => problem.suspect_decimal_comma(text),
        Some(hint) => problem.help(hint),
        None => problem,
    }
}

impl Rule for Mapped {
    type Value = Mappable;

    fn read(&self, entry: &Entry) -> Result<Mappable, Problem> {
        let is_mapped = |node: &&Node| matches!(node.value, Value::Text(_) | Value::Table(_));
        let source = match (&entry.node.value, self.split(entry.node)) {
            (Value::Text(text), _) => self.read_expression(entry, text)?,
            (Value::Table(_), _) => self.read_keys(entry)?,
            (_, Some(nodes)) if nodes.iter().any(is_mapped) => {
                self.read_components(entry, nodes)?
            }
            _ => {
                let value = self.read_constant(entry, self.range).map_err(|problem| {
                    problem.note("it may also be an expression in quotes, or { keys = … }")
                })?;
                entry.record(self.spell(value));
                Mapping::Constant(value)
            }
        };
        let mut mappable = Mappable { source, range: self.range, origin: entry.origin() };
        if let Mapping::Expression(expression) = &mappable.source
            && !expression.is_animated()
            && !PointInput::every().any(|input| expression.reads(input))
        {
            let value = mappable.value(Moment::new(0.0, 0.0))?;
            mappable.source = Mapping::Constant(value);
        }
        Ok(mappable)
    }

    fn schema(&self) -> Json {
        let mut forms = vec![json!({"type": "string"}), Sub::<KeyedValue>::TABLE.schema()];
        forms.push(if self.or_one { self.range.schema("number") } else { json!({"const": 0}) });
        if self.components > 1 {
            let (items, count) = (self.component().schema(), self.components);
            forms.push(
                json!({"type": "array", "items": items, "minItems": count, "maxItems": count}),
            );
        }
        json!({"anyOf": forms})
    }
}

table! {
    /// A value that is given by keys.
    struct KeyedValue {
        /// Pairs of a time in seconds and a value.
        keys: Option<Vec<[Node; 2]>> = Pairs.optional(),
        /// Pairs of a frame number and a value, in place of `keys`.
        frames: Option<Vec<[Node; 2]>> = Pairs.optional(),
        /// How the value passes from one key to the next.
        ease: Ease = Choice(EASES).or(r#""linear""#),
    }
}

/// A list of `[moment, value]`, whose parts are checked by the key that owns them.
struct Pairs;

impl Rule for Pairs {
    type Value = Vec<[Node; 2]>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let allowed = "a list of [moment, value] pairs";
        let pair = |node: &Node| match &node.value {
            Value::List(parts) if parts.len() == 2 => Ok([parts[0].clone(), parts[1].clone()]),
            _ => Err(entry.part(node).expected(allowed)),
        };
        match &entry.node.value {
            Value::List(items) if !items.is_empty() => items.iter().map(pair).collect(),
            _ => Err(entry.expected(allowed)),
        }
    }

    fn schema(&self) -> Json {
        let pair = json!({"type": "array", "minItems": 2, "maxItems": 2});
        json!({"type": "array", "items": pair, "minItems": 1})
    }
}
