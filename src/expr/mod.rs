//! The expression language, SeExpr2.
//!
//! Text is cut into tokens (`token`), put in postfix order (`parse`) and checked and lowered
//! (`lower`, `library`) to one flat list of scalar instructions (`program`, `op`). That is an
//! [`Expression`]. Bound to a time it is a [`Field`], which runs a point at a time, a row at a
//! time in SIMD lanes (`rows`), or on a GPU (`wgsl`).

mod builder;
mod error;
mod field;
mod input;
mod library;
mod lower;
mod noise;
mod op;
mod parse;
mod program;
mod rows;
#[cfg(test)]
mod tests;
mod token;
#[cfg(feature = "gpu")]
mod wgsl;

use std::sync::Arc;

use builder::Builder;
pub(crate) use error::{Mistake, NonFinite, nearest_name};
pub(crate) use field::Field;
pub(crate) use input::{Point, PointInput, Row, Scope, Type};
use library::Access;
use lower::{Variables, declare, lower};
use op::Op;
use parse::{Action, parse};
use program::{Program, Typed};
#[cfg(feature = "gpu")]
pub(crate) use wgsl::wgsl_library;

/// A checked expression, at no time in particular.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression {
    program: Arc<Program>,
    label: Arc<str>,
    variables: Vec<String>,
}

impl Expression {
    /// `label` names the expression in a [`NonFinite`] error.
    pub(crate) fn compile(text: &str, scope: &Scope, label: &str) -> Result<Self, Mistake> {
        let steps = parse(text)?;
        let mut builder = Builder::default();
        let mut variables = Variables::new();
        for (name, &(value_type, value)) in &scope.variables {
            let value = Typed::from_fn(value_type, |axis| builder.constant(value[axis]));
            variables.insert(name, Some(value));
        }
        for (name, op) in [("time", Op::Time), ("frame", Op::Frame)] {
            variables.insert(name, Some(Typed::scalar(builder.emit(op, &[]))));
        }
        declare(&mut builder, &scope.point_inputs, &mut variables);
        let result = lower(&mut builder, &steps, variables, Access::User)?;
        let is_named = |name: &&String| steps.iter().any(|step| step.action == Action::Read(name));
        Ok(Self {
            program: Arc::new(builder.finish(result)),
            label: label.into(),
            variables: scope.variables.keys().filter(is_named).cloned().collect(),
        })
    }

    pub(crate) fn value_type(&self) -> Type {
        self.program.result.value_type
    }

    pub(crate) fn reads(&self, input: PointInput) -> bool {
        self.program.reads(input)
    }

    /// Whether it reads `$time` or `$frame`.
    pub(crate) fn is_animated(&self) -> bool {
        self.program.uses(|op| matches!(op, Op::Time | Op::Frame))
    }

    /// The scene's variables that the text names.
    pub(crate) fn variables(&self) -> &[String] {
        &self.variables
    }

    pub(crate) fn bind(&self, time: f32, frame: f32) -> Field {
        let mut program = Program::clone(&self.program);
        for instruction in &mut program.instructions {
            match instruction.op {
                Op::Time => instruction.op = Op::Setting(time.to_bits()),
                Op::Frame => instruction.op = Op::Setting(frame.to_bits()),
                _ => {}
            }
        }
        Field::of_expression(program, self.label.clone(), time)
    }
}
