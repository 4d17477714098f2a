//! `[smoke]`: how the smoke takes light.

use super::INTERPOLATION;
use super::glow::GlowKeys;
use crate::grid::Interpolation;
use crate::scene::look::{EdgeFade, Smoke};
use crate::scene::mappable::{Mappable, Mapped, Moment};
use crate::scene::physics::Domain;
use crate::scene::reader::{Auto, Origin, Problem, Range, Rule, Sub, table};

table! {
    struct SmokeKeys {
        /// In 1/m per unit of density. "auto" suits the scene's size.
        extinction: Option<Mappable> = Auto(Mapped::number(Range::NOT_NEGATIVE)).or(r#""auto""#),
        /// The share of light that scatters, and is not absorbed.
        albedo: Mappable = Mapped::triple(Range::SHARE).or("[0.9, 0.9, 0.9]"),
        /// Henyey–Greenstein g. Positive scatters forward.
        anisotropy: Mappable = Mapped::number(Range(-0.999, 0.999)).or("0.5"),
        /// How the renderer reads density.
        interpolation: Interpolation = INTERPOLATION.or(r#""linear""#),
        /// From 0 to 1: rounds off the voxels. "auto" does so where dense smoke is seen close.
        smoothing: Option<Mappable> = Auto(Mapped::number(Range::SHARE)).or("0"),
        /// The share of the domain over which the picture fades smoke at open sides.
        edge_fade: Mappable = Mapped::number(Range::SHARE).or("0.08"),
        /// Makes hot air give off light.
        glow: Option<(GlowKeys, Origin)> = Sub::TABLE.located().optional(),
    }
}

impl SmokeKeys {
    pub fn at(&self, moment: Moment, domain: Option<&Domain>) -> Result<Smoke, Problem> {
        let share = self.edge_fade.number(moment)?;
        let fade = |domain: &Domain| EdgeFade {
            min: domain.min(),
            max: domain.max(),
            open: domain.open,
            share,
        };
        Ok(Smoke {
            extinction: self.extinction.as_ref().map(|key| key.number(moment)).transpose()?,
            albedo: self.albedo.vector(moment)?,
            anisotropy: self.anisotropy.number(moment)?,
            interpolation: self.interpolation,
            smoothing: self.smoothing.as_ref().map(|key| key.number(moment)).transpose()?,
            edge_fade: domain.map(fade),
            glow: self.glow.as_ref().map(|(keys, _)| keys.at(moment)).transpose()?,
        })
    }
}
