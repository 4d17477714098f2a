//! What an expression may read: the inputs that differ from point to point, and a scene's variables.

use std::collections::BTreeMap;

use glam::Vec3;

/// Whether a value is one number or three.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Scalar,
    Vector,
}

/// A value that differs from point to point. A new one needs a variant, an entry in a list below,
/// and a member in [`Point`] and [`Row`]; the compiler and both back ends follow from those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum PointInput {
    Position,
    Velocity,
    Density,
    Temperature,
    Fuel,
    Flame,
    Age,
    Id,
    Flavor,
    Mass,
    Lifetime,
    Center,
}

impl PointInput {
    /// All that the air has.
    pub(crate) const OF_AIR: [Self; 6] =
        [Self::Position, Self::Velocity, Self::Density, Self::Temperature, Self::Fuel, Self::Flame];
    /// In the order of [`Point::air`].
    pub(crate) const SCALARS: [Self; 4] =
        [Self::Density, Self::Temperature, Self::Fuel, Self::Flame];
    /// All that a particle has.
    pub(crate) const OF_PARTICLE: [Self; 8] = [
        Self::Position,
        Self::Velocity,
        Self::Age,
        Self::Id,
        Self::Flavor,
        Self::Mass,
        Self::Lifetime,
        Self::Center,
    ];

    /// Those of the air, and those of particles.
    pub(crate) fn every() -> impl Iterator<Item = Self> {
        Self::OF_AIR.into_iter().chain(Self::OF_PARTICLE)
    }

    /// Where one of a particle's own inputs starts in [`Point::particle`].
    fn column(self) -> usize {
        self as usize - Self::Age as usize
    }

    /// Its name in an expression, without the `$`, and its type.
    pub(crate) fn declaration(self) -> (&'static str, Type) {
        match self {
            Self::Position => ("P", Type::Vector),
            Self::Velocity => ("V", Type::Vector),
            Self::Density => ("density", Type::Scalar),
            Self::Temperature => ("temperature", Type::Scalar),
            Self::Fuel => ("fuel", Type::Scalar),
            Self::Flame => ("flame", Type::Scalar),
            Self::Age => ("age", Type::Scalar),
            Self::Id => ("id", Type::Scalar),
            Self::Flavor => ("flavor", Type::Scalar),
            Self::Mass => ("mass", Type::Scalar),
            Self::Lifetime => ("lifetime", Type::Scalar),
            Self::Center => ("center", Type::Vector),
        }
    }
}

/// The inputs at one point.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Point {
    pub position: Vec3,
    pub velocity: Vec3,
    /// Density, temperature, fuel and flame.
    pub air: [f32; 4],
    /// Age, id, flavour, mass, lifetime, and the three of the centre.
    pub particle: [f32; 8],
}

impl Point {
    /// Clean, still air at `position`.
    pub(crate) fn at(position: Vec3) -> Self {
        Self { position, ..Self::default() }
    }

    pub(super) fn read(&self, input: PointInput, axis: usize) -> f32 {
        match input {
            PointInput::Position => self.position[axis],
            PointInput::Velocity => self.velocity[axis],
            PointInput::Density => self.air[0],
            PointInput::Temperature => self.air[1],
            PointInput::Fuel => self.air[2],
            PointInput::Flame => self.air[3],
            _ => self.particle[input.column() + axis],
        }
    }
}

/// The inputs at many points, one slice per component. What a field does not read may stay empty.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Row<'a> {
    pub position: [&'a [f32]; 3],
    pub velocity: [&'a [f32]; 3],
    /// As in [`Point::air`].
    pub air: [&'a [f32]; 4],
    /// As in [`Point::particle`].
    pub particle: [&'a [f32]; 8],
}

impl<'a> Row<'a> {
    pub(super) fn read(&self, input: PointInput, axis: usize) -> &'a [f32] {
        match input {
            PointInput::Position => self.position[axis],
            PointInput::Velocity => self.velocity[axis],
            PointInput::Density => self.air[0],
            PointInput::Temperature => self.air[1],
            PointInput::Fuel => self.air[2],
            PointInput::Flame => self.air[3],
            _ => self.particle[input.column() + axis],
        }
    }

    pub(super) fn point(&self, index: usize) -> Point {
        let pick = |values: &[f32]| values.get(index).copied().unwrap_or_default();
        Point {
            position: self.position.map(pick).into(),
            velocity: self.velocity.map(pick).into(),
            air: self.air.map(pick),
            particle: self.particle.map(pick),
        }
    }
}

/// The names that an expression may use, besides `$time` and `$frame`, which it always may.
#[derive(Clone, Debug, Default)]
pub(crate) struct Scope {
    pub(super) point_inputs: Vec<PointInput>,
    pub(super) variables: BTreeMap<String, (Type, Vec3)>,
}

impl Scope {
    pub(crate) fn new(point_inputs: &[PointInput]) -> Self {
        Self { point_inputs: point_inputs.to_vec(), variables: BTreeMap::new() }
    }

    /// Adds a scene's variable. Of a scalar, only `value.x` counts. It hides an input of the air
    /// that has its name, but not one that only particles have.
    pub(crate) fn with_variable(mut self, name: &str, value_type: Type, value: Vec3) -> Self {
        self.point_inputs
            .retain(|input| !PointInput::OF_AIR.contains(input) || input.declaration().0 != name);
        self.variables.insert(name.to_owned(), (value_type, value));
        self
    }
}
