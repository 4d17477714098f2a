//! The table of channels: each quantity that the solver keeps in a grid.
//!
//! Storage, advection, emission, checkpoints and frames all go by this table, on every back end.
//! So a new scalar is a row here, and the scene keys that give it.

use crate::grid::dense::Site;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Channel {
    /// In m/s, along an axis.
    Velocity(usize),
    Density,
    Temperature,
    Fuel,
    /// What is left of a flame's life, from 1 to 0.
    Flame,
    /// Over the air's density, so in m²/s². The next solve starts from it.
    Pressure,
    /// Red, green or blue × density, which mixes by amount when it is interpolated.
    Pigment(usize),
}

pub(crate) struct Properties {
    /// In checkpoints and frames.
    pub name: &'static str,
    pub site: Site,
    pub decay: Option<Decay>,
    /// Only scalars that the air carries have one. Emitters set the velocity by faces.
    pub emission: Option<Emission>,
}

/// The rate in `[solver]` at which a channel fades.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Decay {
    Dissipation,
    Cooling,
}

/// What an emitter does with the level and the rate that it has for a channel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Emission {
    /// Raises it to the level and adds the rate. It is never negative.
    Amount,
    /// The same, but a level below zero lowers it.
    Signed,
    /// Adds the level times the density that is gained.
    Tint,
}

impl Channel {
    pub(crate) const VELOCITY: [Self; 3] =
        [Self::Velocity(0), Self::Velocity(1), Self::Velocity(2)];
    pub(crate) const PIGMENT: [Self; 3] = [Self::Pigment(0), Self::Pigment(1), Self::Pigment(2)];
    pub(crate) const FIRE: [Self; 2] = [Self::Fuel, Self::Flame];
    /// Those that an expression may read, in the order of its inputs.
    pub(crate) const READABLE: [Self; 4] =
        [Self::Density, Self::Temperature, Self::Fuel, Self::Flame];
    /// What the air is like at a point, for whatever it carries.
    pub(crate) const FLOW_AND_SMOKE: [Self; 5] =
        [Self::Velocity(0), Self::Velocity(1), Self::Velocity(2), Self::Density, Self::Temperature];

    pub(crate) const fn row(self) -> Properties {
        use Decay::{Cooling, Dissipation};
        use Emission::{Amount, Signed, Tint};
        use Site::{Center, Face};
        let (name, site, decay, emission) = match self {
            Self::Velocity(axis) => (["u", "v", "w"][axis], Face(axis), None, None),
            Self::Density => ("density", Center, Some(Dissipation), Some(Amount)),
            Self::Temperature => ("temperature", Center, Some(Cooling), Some(Signed)),
            Self::Fuel => ("fuel", Center, None, Some(Amount)),
            Self::Flame => ("flame", Center, None, Some(Amount)),
            Self::Pressure => ("pressure", Center, None, None),
            Self::Pigment(primary) => {
                (["red", "green", "blue"][primary], Center, Some(Dissipation), Some(Tint))
            }
        };
        Properties { name, site, decay, emission }
    }

    pub(crate) const fn name(self) -> &'static str {
        self.row().name
    }

    pub(crate) const fn site(self) -> Site {
        self.row().site
    }

    pub(crate) fn is_tint(self) -> bool {
        self.row().emission == Some(Emission::Tint)
    }

    /// Soot adds to these. It is white, so that the albedo alone colours it.
    pub(crate) fn is_smoke(self) -> bool {
        self == Self::Density || self.is_tint()
    }

    /// Burning takes the fuel, the flame and the temperature, and then all that [`Self::is_smoke`].
    pub(crate) fn place_in_reaction(self) -> usize {
        let first = [Self::Fuel, Self::Flame, Self::Temperature];
        first.iter().position(|&other| other == self).unwrap_or(first.len())
    }
}

impl Emission {
    /// A cell's value after `seconds` in an emitter. For a tint, `density` is the cell's density
    /// before and after.
    #[inline]
    pub(crate) fn apply(
        self,
        value: f32,
        [level, rate]: [f32; 2],
        seconds: f32,
        [before, after]: [f32; 2],
    ) -> f32 {
        match self {
            Self::Amount => (value.max(level) + rate * seconds).max(0.0),
            Self::Signed if level > 0.0 => value.max(level) + rate * seconds,
            Self::Signed if level < 0.0 => value.min(level) + rate * seconds,
            Self::Signed => value + rate * seconds,
            Self::Tint if after >= before => value + (after - before) * level,
            // Smoke that is taken away keeps its colour.
            Self::Tint => value * (after / before),
        }
    }
}
