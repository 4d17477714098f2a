//! A number or vector that may change: a constant, an expression or keys.

mod column;
mod keys;
mod moment;
mod rule;

use glam::{DVec3, Vec3};

use super::reader::{Origin, Problem, Range, show};
use crate::expr::{Expression, Field, NonFinite, Point, PointInput};
use keys::Keys;
pub(super) use moment::{Geometry, Moment};
pub(super) use rule::Mapped;

/// A scalar is held as three equal components, and a pair repeats its second.
#[derive(Clone, Debug)]
pub(super) struct Mappable {
    source: Mapping,
    range: Range,
    pub origin: Origin,
}

#[derive(Clone, Debug)]
enum Mapping {
    Constant(DVec3),
    Expression(Expression),
    Keys(Keys),
    /// A vector with a mapping of its own for each component.
    Components(Box<[Mappable; 3]>),
}

impl Mappable {
    pub fn constant(&self) -> Option<DVec3> {
        if let Mapping::Constant(value) = self.source { Some(value) } else { None }
    }

    /// For a value that is the same at every point. One out of its range is a problem.
    pub fn value(&self, moment: Moment) -> Result<DVec3, Problem> {
        let value = match &self.source {
            Mapping::Constant(value) => return Ok(*value),
            // Only a spline overshoots its keys.
            Mapping::Keys(keys) => keys.at(moment).map(|it| it.clamp(self.range.0, self.range.1)),
            Mapping::Components(parts) => {
                let [x, y, z] = [0, 1, 2].map(|axis| parts[axis].value(moment));
                return Ok(DVec3::new(x?.x, y?.x, z?.x));
            }
            Mapping::Expression(expression) => {
                let field = expression.bind(moment.time as f32, moment.frame as f32);
                field.at(&Point::default()).map_err(|fault| self.not_finite(&fault))?.as_dvec3()
            }
        };
        // A size may grow from nothing, or shrink to it.
        let lowest = if self.range == Range::POSITIVE { 0.0 } else { self.range.0 };
        // An expression works in f32, in which a limit such as 0.999 rounds either way.
        let fits = |part: &f64| (lowest as f32..=self.range.1 as f32).contains(&(*part as f32));
        match value.to_array().into_iter().find(|part| !fits(part)) {
            Some(part) => {
                let (part, range) = (show(part), self.range);
                Err(self.problem_at(moment, format!("must be {range}, not {part}")))
            }
            None => Ok(value.max(DVec3::splat(self.range.0))),
        }
    }

    pub fn vector(&self, moment: Moment) -> Result<Vec3, Problem> {
        Ok(self.value(moment)?.as_vec3())
    }

    /// A vector that must not be zero. It keeps its length.
    pub fn direction(&self, moment: Moment) -> Result<Vec3, Problem> {
        match self.vector(moment)? {
            vector if vector.try_normalize().is_some() => Ok(vector),
            _ => Err(self.problem_at(moment, "must have a direction, but is zero")),
        }
    }

    pub fn number(&self, moment: Moment) -> Result<f32, Problem> {
        Ok(self.value(moment)?.x as f32)
    }

    /// For a value that may differ from point to point. No check could visit every point, so an
    /// expression is held within the range.
    pub fn field(&self, moment: Moment) -> Result<Field, Problem> {
        let label = format!("`{}`", self.origin.key);
        let field = match &self.source {
            Mapping::Constant(_) | Mapping::Keys(_) => {
                return Ok(Field::uniform(self.vector(moment)?));
            }
            Mapping::Components(parts) => {
                let [x, y, z] = [0, 1, 2].map(|axis| parts[axis].field(moment));
                return Ok(Field::compose(
                    &label,
                    "[x, y, z]",
                    &[("x", &x?), ("y", &y?), ("z", &z?)],
                ));
            }
            Mapping::Expression(expression) => {
                expression.bind(moment.time as f32, moment.frame as f32)
            }
        };
        let Range(lowest, highest) = self.range;
        if !PointInput::every().any(|input| field.reads(input)) {
            let value = field.at(&Point::default()).map_err(|fault| self.not_finite(&fault))?;
            return Ok(Field::uniform(
                value.clamp(Vec3::splat(lowest as f32), Vec3::splat(highest as f32)),
            ));
        }
        if self.range == Range::ANY {
            return Ok(field);
        }
        // The last term is zero unless the value is not finite, which the clamp must not hide.
        let held = format!("clamp(value, {lowest}, {highest}) + (value - value)");
        Ok(Field::compose(&label, &held, &[("value", &field)]))
    }

    /// A problem with this key, which names the moment if the value changes.
    pub fn problem_at(&self, moment: Moment, predicate: impl std::fmt::Display) -> Problem {
        let is_animated = match &self.source {
            Mapping::Constant(_) => false,
            Mapping::Expression(expression) => expression.is_animated(),
            Mapping::Keys(_) | Mapping::Components(_) => true,
        };
        if !is_animated {
            return self.origin.problem(predicate);
        }
        let (time, frame) = (show(moment.time), show(moment.frame));
        self.origin.problem(format!("{predicate}, when $time = {time} and $frame = {frame}"))
    }

    fn not_finite(&self, fault: &NonFinite) -> Problem {
        Problem::new(self.origin.span.clone(), fault.to_string())
    }
}
