//! A frame and its look, made ready for rays.

use glam::Vec3A;

use super::RenderError;
use super::camera::Pinhole;
use super::light::{Light, Source};
use super::phase::{HenyeyGreenstein, Lobe};
use super::random::Seed;
use super::stage::Stage;
use super::surface::Surfaces;
use super::volume::{Density, Tint};
use crate::frame::Frame;
use crate::scene::look::{Look, RenderSettings};

/// The smoke: where it is, and what it does to light.
pub(super) struct Medium {
    pub density: Density,
    pub albedo: Vec3A,
    pub tint: Option<Tint>,
    pub phase: HenyeyGreenstein,
}

impl Medium {
    pub fn new(frame: &Frame, look: &Look, stage: &Stage) -> Result<Self, RenderError> {
        let density = Density::new(&frame.density, stage.extinction(look), &look.smoke)?;
        let tint = frame.color.as_ref().map(|colors| Tint::new(colors, &density));
        let phase = HenyeyGreenstein { g: look.smoke.anisotropy };
        Ok(Self { density, albedo: look.smoke.albedo.into(), tint, phase })
    }

    #[inline]
    pub fn albedo_at(&self, point: Vec3A) -> Vec3A {
        self.tint.as_ref().map_or(self.albedo, |tint| self.albedo * tint.at(&self.density, point))
    }

    /// For a path that was going `onward`.
    #[inline]
    pub fn lobe(&self, onward: Vec3A) -> Lobe {
        Lobe::Smoke { phase: self.phase, onward }
    }
}

/// All that an integrator sees.
#[derive(Clone)]
pub(super) struct World<'a> {
    pub medium: &'a Medium,
    pub lights: Vec<Light>,
    pub surfaces: Surfaces<'a>,
    pub camera: Pinhole,
    pub settings: RenderSettings,
    pub seed: Seed,
    pub shows_sky: bool,
}

impl<'a> World<'a> {
    pub fn new(medium: &'a Medium, look: &'a Look, stage: &Stage) -> Self {
        let settings = look.settings;
        Self {
            medium,
            lights: stage.lights(look).iter().map(Light::new).collect(),
            surfaces: Surfaces::new(look),
            camera: Pinhole::new(&stage.camera(look), settings.width, settings.height),
            settings,
            seed: Seed::new(settings.seed),
            shows_sky: !look.transparent,
        }
    }

    /// With every other light switched off.
    pub fn lit_only_by(&self, kept: usize) -> Self {
        let mut world = self.clone();
        for (number, light) in world.lights.iter_mut().enumerate() {
            light.color *= f32::from(number == kept);
        }
        world
    }

    pub fn skies(&self) -> impl Iterator<Item = &Light> {
        self.lights.iter().filter(|light| matches!(light.source, Source::Sky))
    }

    /// The radiance along a ray that meets nothing.
    pub fn sky(&self) -> Vec3A {
        self.skies().map(|sky| sky.color).sum()
    }

    /// The same for a camera ray.
    pub fn backdrop(&self) -> Vec3A {
        if self.shows_sky { self.sky() } else { Vec3A::ZERO }
    }
}
