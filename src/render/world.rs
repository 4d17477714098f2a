//! A frame and its look, made ready for rays.

use glam::Vec3A;

use super::RenderError;
use super::blur::Shutter;
use super::camera::Pinhole;
use super::glow::Glow;
use super::light::{Light, Source};
use super::phase::{HenyeyGreenstein, Lobe};
use super::random::Seed;
use super::stage::Stage;
use super::surface::Surfaces;
use super::volume::{Density, Tint};
use crate::cancellation::Cancellation;
use crate::frame::Frame;
use crate::scene::look::{Look, RenderSettings};

/// The smoke: where it is, and what it does to light.
pub(super) struct Medium {
    pub density: Density,
    pub albedo: Vec3A,
    pub tint: Option<Tint>,
    pub phase: HenyeyGreenstein,
    pub glow: Option<Glow>,
    pub warning: Option<String>,
}

impl Medium {
    pub fn new(
        frame: &Frame,
        look: &Look,
        stage: &Stage,
        cancellation: &Cancellation,
    ) -> Result<Self, RenderError> {
        let shutter = Shutter::new(frame, look, cancellation);
        let (blurred, blurred_colors) = match (&shutter, &frame.color) {
            (None, _) => (None, None),
            (Some(shutter), None) => (Some(shutter.smear(&frame.density)?), None),
            (Some(shutter), Some(colors)) => {
                Some(shutter.smear_colored(&frame.density, colors)?).unzip()
            }
        };
        let amounts = blurred.as_ref().unwrap_or(&frame.density);
        let density = Density::new(amounts, stage.extinction(look), &look.smoke)?;
        let colors = blurred_colors.as_ref().or(frame.color.as_ref());
        let tint = colors.map(|colors| Tint::new(colors, &density));
        let glowing = look.smoke.glow.as_ref().filter(|keys| keys.intensity > 0.0);
        let glow = match glowing.and_then(|keys| Some((frame.scalars.get(&keys.grid)?, keys))) {
            Some((heat, keys)) => Glow::new(heat, keys, &look.smoke, shutter.as_ref())?,
            None => None,
        };
        let warning = shutter.and_then(Shutter::warning);
        let phase = HenyeyGreenstein { g: look.smoke.anisotropy };
        Ok(Self { density, albedo: look.smoke.albedo.into(), tint, phase, glow, warning })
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
    /// The medium's, unless it is switched off. It is numbered after the lights.
    pub glow: Option<&'a Glow>,
    pub surfaces: Surfaces<'a>,
    pub camera: Pinhole,
    pub settings: RenderSettings,
    pub seed: Seed,
    pub shows_sky: bool,
    pub cancellation: Cancellation,
}

impl<'a> World<'a> {
    pub fn new(
        medium: &'a Medium,
        look: &'a Look,
        stage: &Stage,
        cancellation: &Cancellation,
    ) -> Self {
        let settings = look.settings;
        Self {
            medium,
            lights: stage.lights(look).iter().map(Light::new).collect(),
            glow: medium.glow.as_ref(),
            surfaces: Surfaces::new(look),
            camera: Pinhole::new(&stage.camera(look), settings.width, settings.height),
            settings,
            seed: Seed::new(settings.seed),
            shows_sky: !look.transparent,
            cancellation: cancellation.clone(),
        }
    }

    /// If so, the picture will be thrown away, and any loop may end early.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// With every other light switched off.
    pub fn lit_only_by(&self, kept: usize) -> Self {
        let mut world = self.clone();
        world.glow = self.glow.filter(|_| kept == self.lights.len());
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
