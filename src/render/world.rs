//! A frame and its look, made ready for rays.

use std::sync::Arc;

use glam::{Affine3A, Vec3, Vec3A};

use super::RenderError;
use super::blur::{self, Blur};
use super::camera::{Camera, Ray};
use super::glow::Glow;
use super::light::Light;
use super::phase::{HenyeyGreenstein, Lobe, Vertex};
use super::quality::Quality;
use super::random::Seed;
use super::smoothing;
use super::stage::Stage;
use super::surface::{Hit, Shows, Surfaces};
use super::volume::{Density, Tint};
use crate::cancellation::Cancellation;
use crate::compose::Shutter;
use crate::frame::Frame;
use crate::scene::look::{self, LightKind, Look, RenderSettings};

/// The smoke: where it is, and what it does to light.
pub(super) struct Medium {
    pub density: Density,
    pub albedo: Vec3A,
    pub tint: Option<Tint>,
    pub phase: HenyeyGreenstein,
    pub glow: Option<Glow>,
    pub warning: Option<String>,
    /// See [`blur::drift`].
    pub drift: Option<Affine3A>,
}

impl Medium {
    pub fn new(
        frame: &Frame,
        look: &Look,
        stage: &Stage,
        cancellation: &Cancellation,
    ) -> Result<Self, RenderError> {
        let drift = blur::drift(look, stage);
        let shutter = Shutter::new(frame, look.shutter, drift, cancellation);
        let blurred = shutter.as_ref().map(|shutter| shutter.blurred(frame)).transpose()?;
        let smoke = blurred.as_ref().unwrap_or(frame);
        let smoothed = smoothing::apply(smoke, look, stage)?;
        let smoke = smoothed.as_ref().unwrap_or(smoke);
        let density = Density::new(&smoke.density, stage.extinction(look), &look.smoke)?;
        let tint = smoke.color.as_ref().map(|colors| Tint::new(colors, &density));
        let glow = match &look.smoke.glow {
            Some(keys) => Glow::new(smoke, (keys, &look.smoke), stage, shutter.as_ref())?,
            None => None,
        };
        let warning = shutter.and_then(Shutter::warning);
        let phase = HenyeyGreenstein { g: look.smoke.anisotropy };
        Ok(Self { density, albedo: look.smoke.albedo.into(), tint, phase, glow, warning, drift })
    }

    #[inline]
    pub fn albedo_at(&self, point: Vec3A) -> Vec3A {
        self.tint.as_ref().map_or(self.albedo, |tint| self.albedo * tint.at(&self.density, point))
    }

    /// Where a ray scatters, at a distance along it.
    #[inline]
    pub fn vertex(&self, ray: &Ray, distance: f32) -> Vertex {
        let (point, lobe) =
            (ray.at(distance), Lobe::Smoke { phase: self.phase, onward: ray.direction });
        Vertex { point, lobe, albedo: self.albedo_at(point) }
    }
}

/// All that an integrator sees.
#[derive(Clone)]
pub(super) struct World<'a> {
    pub medium: &'a Medium,
    pub lights: Vec<Light>,
    /// The medium's, unless it is switched off.
    pub glow: Option<&'a Glow>,
    /// It comes after those of the lights.
    pub glow_layer: usize,
    /// If not, it has a sun in place of the scene's lights, and nothing glows.
    pub has_own_lights: bool,
    pub surfaces: Surfaces<'a>,
    pub camera: Camera,
    pub blur: Option<Arc<Blur<'a>>>,
    /// The next picture's camera and the seconds to it, for the motion layer.
    pub next: Option<(Camera, f32)>,
    /// A catcher's shadow goes to the shadow layer, and not to alpha.
    has_shadow_layer: bool,
    pub settings: RenderSettings,
    pub quality: Quality,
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
        let (settings, lights) = (look.settings, stage.lights(look));
        let mut world = Self {
            medium,
            lights: Light::all_of(&lights),
            glow_layer: lights.len(),
            glow: medium.glow.as_ref(),
            has_own_lights: true,
            surfaces: Surfaces::new(look),
            blur: None,
            next: look
                .next
                .as_ref()
                .map(|(next, seconds)| (blur::camera_at(next, look, stage), *seconds)),
            has_shadow_layer: look.layers.shadow,
            camera: Camera::new(&stage.camera(look), look.lens, settings.width, settings.height),
            settings,
            quality: Quality::new(&settings, medium.albedo.min_element()),
            seed: Seed::new(settings.seed),
            shows_sky: !look.transparent,
            cancellation: cancellation.clone(),
        };
        if !world.has_even_background() {
            world.blur = Blur::new(look, stage).map(Arc::new);
        }
        world
    }

    /// What a camera ray meets behind the smoke at a share of the exposure, and the way that it leaves for the sky.
    #[inline]
    pub fn sight(&self, ray: &Ray, moment: f32) -> (Option<Hit<'a>>, Vec3A) {
        let (mut hit, onward) = match &self.blur {
            Some(blur) => blur.sight(&self.surfaces, ray, moment),
            None => (self.surfaces.hit(ray, f32::INFINITY), ray.direction),
        };
        if let Some(hit) =
            hit.as_mut().filter(|hit| self.has_shadow_layer && hit.shows == Shows::Shadow)
        {
            hit.shows = Shows::Nothing;
        }
        (hit, onward)
    }

    /// Under a white sun of irradiance 1 on each side of the camera's frame: right and left, top and
    /// bottom, back and front.
    pub fn six_ways(&self) -> impl Iterator<Item = Self> {
        self.camera.axes().into_iter().flat_map(|axis| [axis, -axis]).map(|toward| {
            // A zero with a sign would give other noise than the same sun has in a scene.
            let kind = LightKind::Sun { direction: (0.0 - toward).into(), irradiance: Vec3::ONE };
            let lights = Light::all_of(&[look::Light { name: String::new(), kind }]);
            Self { lights, glow: None, has_own_lights: false, ..self.clone() }
        })
    }

    /// Whether it is switched on or not.
    pub fn own_glow(&self) -> impl Iterator<Item = &'a Glow> + use<'a> {
        self.medium.glow.as_ref().filter(|_| self.has_own_lights).into_iter()
    }

    /// If so, the picture will be thrown away, and any loop may end early.
    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// With the lights of every other layer switched off.
    pub fn lit_only_by(&self, layer: usize) -> Self {
        let mut world = self.clone();
        world.glow = self.glow.filter(|_| layer == self.glow_layer);
        for light in &mut world.lights {
            light.color *= f32::from(light.layer == layer);
        }
        world
    }

    /// The lights that only rays which meet nothing find, if they are on.
    pub fn domes(&self) -> impl Iterator<Item = &Light> + Clone {
        self.lights.iter().filter(|light| !light.is_sampled() && light.is_on())
    }

    /// Those of them that the camera sees.
    pub fn backdrops(&self) -> impl Iterator<Item = &Light> {
        self.domes().filter(|_| self.shows_sky)
    }

    /// Whether all that lies behind the smoke is one colour.
    pub fn has_even_background(&self) -> bool {
        self.surfaces.is_empty() && self.backdrops().all(Light::has_even_backdrop)
    }

    /// The radiance along a camera ray that meets nothing.
    #[inline]
    pub fn backdrop(&self, direction: Vec3A) -> Vec3A {
        self.backdrops().map(|light| light.backdrop(direction)).sum()
    }
}
