//! A value that may differ from point to point, at one moment.

use std::sync::{Arc, OnceLock};

use glam::{Affine3A, Mat3A, Vec3};

use super::builder::Builder;
use super::error::NonFinite;
use super::input::{Point, PointInput, Row};
use super::library::Access;
use super::lower::{Variables, declare, lower};
use super::op::{Binary, Op};
use super::parse::parse;
use super::program::{Program, Typed, Value};
use super::rows::Kernel;
use crate::simd;

/// Cheap to clone. Two fields are equal when they compute the same thing.
#[derive(Clone, Debug)]
pub(crate) struct Field(Arc<Inner>);

#[derive(Debug)]
struct Inner {
    /// Its shape is the same in every step; only its settings change.
    program: Program,
    /// The value, if the program reads nothing of the point.
    uniform: Option<Vec3>,
    origin: Origin,
    /// The program with this step's settings folded in.
    folded: OnceLock<Program>,
    kernel: OnceLock<Kernel>,
}

/// What it takes to tell the user where a NaN came from.
#[derive(Debug)]
struct Origin {
    label: Arc<str>,
    time: Option<f32>,
    /// The fields that this one was made from.
    parts: Vec<Field>,
    /// From the space in which the parts read the point.
    parts_to_world: Affine3A,
}

impl Origin {
    fn new(label: Arc<str>, parts: Vec<Field>) -> Self {
        let time = parts.iter().find_map(|part| part.0.origin.time);
        Self { label, time, parts, parts_to_world: Affine3A::IDENTITY }
    }
}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        self.0.program == other.0.program
    }
}

impl Field {
    fn new(program: Program, origin: Origin) -> Self {
        let varies = program.uses(|op| matches!(op, Op::Input(..)));
        let uniform = (!varies).then(|| program.evaluate(&Point::default()));
        Self(Arc::new(Inner {
            program,
            uniform,
            origin,
            folded: OnceLock::new(),
            kernel: OnceLock::new(),
        }))
    }

    pub(super) fn of_expression(program: Program, label: Arc<str>, time: f32) -> Self {
        Self::new(program, Origin { time: Some(time), ..Origin::new(label, Vec::new()) })
    }

    pub(crate) fn uniform(value: Vec3) -> Self {
        let mut builder = Builder::default();
        let result = Typed::vector(value.to_array().map(|number| builder.setting(number)));
        Self::new(builder.finish(result), Origin::new("a value".into(), Vec::new()))
    }

    pub(crate) fn scalar(value: f32) -> Self {
        let mut builder = Builder::default();
        let result = Typed::scalar(builder.setting(value));
        Self::new(builder.finish(result), Origin::new("a value".into(), Vec::new()))
    }

    /// A seed for the noise functions of a formula. They hash its bits, so it need not be whole.
    pub(crate) fn seed(seed: u32) -> Self {
        Self::scalar(super::noise::hash((seed >> 16) as f32, (seed & 0xffff) as f32))
    }

    /// A formula of our own over other fields; it may also read any of [`PointInput::OF_AIR`].
    ///
    /// # Panics
    /// If the formula has a mistake.
    pub(crate) fn compose(label: &str, formula: &str, parts: &[(&str, &Field)]) -> Self {
        let mut builder = Builder::default();
        let mut variables = Variables::new();
        declare(&mut builder, &PointInput::OF_AIR, &mut variables);
        for (name, part) in parts {
            variables.insert(name, Some(builder.import(part.program(), &|_, _| None)));
        }
        let result = parse(formula)
            .and_then(|steps| lower(&mut builder, &steps, variables, Access::Own))
            .unwrap_or_else(|mistake| panic!("in the formula for {label}: {mistake}"));
        let parts = parts.iter().map(|&(_, part)| part.clone()).collect();
        Self::new(builder.finish(result), Origin::new(label.into(), parts))
    }

    /// Signed 4D gradient noise of `$P * frequency` and `phase`: RMS 0.17, within about ±0.6.
    pub(crate) fn noise(frequency: f32, phase: f32, seed: u32) -> Self {
        Self::compose(
            "the noise",
            "v = $P * frequency; _noise(seed, v[0], v[1], v[2], phase)",
            &[
                ("frequency", &Self::scalar(frequency)),
                ("phase", &Self::scalar(phase)),
                ("seed", &Self::seed(seed)),
            ],
        )
    }

    /// One component as a scalar field, without the work of the other two.
    pub(crate) fn component(&self, axis: usize) -> Self {
        self.derive(Affine3A::IDENTITY, &|builder| {
            Typed::scalar(builder.import(self.program(), &|_, _| None).components[axis])
        })
    }

    /// The same values, read from world space: `$P` and `$V` are brought into the field's own.
    pub(crate) fn placed(&self, to_world: Affine3A) -> Self {
        let (to_own, to_own_axes) = (to_world.inverse(), axes(to_world).transpose());
        self.derive(to_world, &|builder| {
            let [position, velocity] = [PointInput::Position, PointInput::Velocity]
                .map(|input| [0, 1, 2].map(|axis| builder.emit(Op::Input(input, axis), &[])));
            let velocity = multiply(builder, to_own_axes, velocity);
            let turned = multiply(builder, to_own.matrix3, position);
            let position = [0, 1, 2].map(|axis| {
                let shift = builder.setting(to_own.translation[axis]);
                builder.binary(Binary::Add, turned[axis], shift)
            });
            builder.import(self.program(), &|_, op| match op {
                Op::Input(PointInput::Position, axis) => Some(position[usize::from(axis)]),
                Op::Input(PointInput::Velocity, axis) => Some(velocity[usize::from(axis)]),
                _ => None,
            })
        })
    }

    /// Its vectors, which lie along the axes of `to_world`, along the world's. Lengths are kept.
    pub(crate) fn turned(&self, to_world: Affine3A) -> Self {
        self.derive(Affine3A::IDENTITY, &|builder| {
            let own = builder.import(self.program(), &|_, _| None);
            Typed::vector(multiply(builder, axes(to_world), own.components))
        })
    }

    fn derive(&self, parts_to_world: Affine3A, emit: &dyn Fn(&mut Builder) -> Typed) -> Self {
        let mut builder = Builder::default();
        let result = emit(&mut builder);
        let origin = Origin::new(self.0.origin.label.clone(), vec![self.clone()]);
        Self::new(builder.finish(result), Origin { parts_to_world, ..origin })
    }

    pub(super) fn program(&self) -> &Program {
        &self.0.program
    }

    /// Its value, if that is finite and does not depend on the point.
    pub(crate) fn constant(&self) -> Option<Vec3> {
        self.0.uniform.filter(|value| value.is_finite())
    }

    /// The answer is the same in every step.
    pub(crate) fn reads(&self, input: PointInput) -> bool {
        self.program().reads(input)
    }

    /// A scalar fills all three components.
    pub(crate) fn at(&self, point: &Point) -> Result<Vec3, NonFinite> {
        let value = self.0.uniform.unwrap_or_else(|| self.folded().evaluate(point));
        match value.to_array().into_iter().find(|component| !component.is_finite()) {
            None => Ok(value),
            Some(fault) => Err(self.blame(point, fault)),
        }
    }

    /// Fills the first `N` components, for as many points as `results` hold.
    pub(crate) fn evaluate_row<const N: usize>(
        &self,
        row: &Row,
        mut results: [&mut [f32]; N],
    ) -> Result<(), NonFinite> {
        if self.kernel().run(simd::level(), row, &mut results) {
            return Ok(());
        }
        let mut values = (0..results[0].len())
            .flat_map(|index| results.iter().map(move |result| (index, result[index])));
        let (index, fault) = values.find(|(_, value)| !value.is_finite()).expect("one was seen");
        Err(self.blame(&row.point(index), fault))
    }

    /// Its value at each of a row's first `count` points. A scalar fills all three components.
    pub(crate) fn vectors(&self, row: &Row, count: usize) -> Result<Vec<Vec3>, NonFinite> {
        let mut results = [(); 3].map(|()| vec![0.0; count]);
        self.evaluate_row(row, results.each_mut().map(Vec::as_mut_slice))?;
        let [x, y, z] = results;
        Ok((0..count).map(|index| Vec3::new(x[index], y[index], z[index])).collect())
    }

    pub(super) fn kernel(&self) -> &Kernel {
        self.0.kernel.get_or_init(|| Kernel::new(self.folded()))
    }

    fn folded(&self) -> &Program {
        self.0.folded.get_or_init(|| {
            let mut builder = Builder::default();
            let result = builder.import(self.program(), &|builder, op| match op {
                Op::Setting(bits) => Some(builder.constant(f32::from_bits(bits))),
                _ => None,
            });
            builder.finish(result)
        })
    }

    /// Names the innermost part that is not finite at `point`, which is the one that the user wrote.
    fn blame(&self, point: &Point, value: f32) -> NonFinite {
        let Origin { label, time, parts, parts_to_world } = &self.0.origin;
        let mut own = *point;
        own.position = parts_to_world.inverse().transform_point3(point.position);
        own.velocity = axes(*parts_to_world).transpose() * point.velocity;
        parts.iter().find_map(|part| part.at(&own).err()).unwrap_or_else(|| NonFinite {
            label: label.to_string(),
            value,
            position: self.0.uniform.is_none().then_some(point.position),
            time: *time,
        })
    }
}

/// The directions of a space's axes: its rotation, without its scale.
fn axes(to_world: Affine3A) -> Mat3A {
    let [x, y, z] = [0, 1, 2].map(|axis| to_world.matrix3.col(axis).normalize());
    Mat3A::from_cols(x, y, z)
}

fn multiply(builder: &mut Builder, matrix: Mat3A, vector: [Value; 3]) -> [Value; 3] {
    [0, 1, 2].map(|row| {
        let [x, y, z] = [0, 1, 2].map(|column| {
            let entry = builder.setting(matrix.col(column)[row]);
            builder.binary(Binary::Weigh, entry, vector[column])
        });
        let xy = builder.binary(Binary::Add, x, y);
        builder.binary(Binary::Add, xy, z)
    })
}
