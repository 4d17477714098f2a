//! The expression language, SeExpr2.
#![allow(unused_variables)]

mod error;
mod input;

use glam::Vec3;

pub(crate) use error::{Mistake, NonFinite, nearest_name};
pub(crate) use input::{Point, PointInput, Row, Scope, Type};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Expression;

impl Expression {
    /// `label` names the expression in a [`NonFinite`] error.
    pub(crate) fn compile(text: &str, scope: &Scope, label: &str) -> Result<Self, Mistake> {
        todo!()
    }
    pub(crate) fn value_type(&self) -> Type {
        todo!()
    }
    pub(crate) fn reads(&self, input: PointInput) -> bool {
        todo!()
    }
    /// Whether it reads `$time` or `$frame`.
    pub(crate) fn is_animated(&self) -> bool {
        todo!()
    }
    /// The scene's variables that the text names.
    pub(crate) fn variables(&self) -> &[String] {
        todo!()
    }
    pub(crate) fn bind(&self, time: f32, frame: f32) -> Field {
        todo!()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Field(Vec3);

impl Field {
    pub(crate) fn uniform(value: Vec3) -> Self {
        Self(value)
    }
    pub(crate) fn scalar(value: f32) -> Self {
        Self(Vec3::splat(value))
    }
    /// A formula of our own over other fields; it may also read `$P`, `$V`, `$density` and `$temperature`.
    pub(crate) fn compose(label: &str, formula: &str, parts: &[(&str, &Field)]) -> Self {
        todo!()
    }
    /// Signed 4D gradient noise of `$P * frequency` and `phase`: RMS 0.17, within about ±0.6.
    pub(crate) fn noise(frequency: f32, phase: f32, seed: u32) -> Self {
        todo!()
    }
    /// One component as a scalar field, without the work of the other two.
    pub(crate) fn component(&self, axis: usize) -> Self {
        todo!()
    }
    pub(crate) fn constant(&self) -> Option<Vec3> {
        Some(self.0)
    }
    pub(crate) fn reads(&self, input: PointInput) -> bool {
        false
    }
    pub(crate) fn at(&self, point: &Point) -> Result<Vec3, NonFinite> {
        Ok(self.0)
    }
    /// Fills the first `N` components, for as many points as `results` hold.
    pub(crate) fn evaluate_row<const N: usize>(
        &self,
        row: &Row,
        results: [&mut [f32]; N],
    ) -> Result<(), NonFinite> {
        results.into_iter().enumerate().for_each(|(axis, result)| result.fill(self.0[axis]));
        Ok(())
    }
}
