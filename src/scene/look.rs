//! How one frame looks: the plain, checked values that the renderer takes.
//!
//! Lengths are in metres and colours are linear Rec. 709.

use std::sync::Arc;

use glam::Vec3;

use super::particles::Appearance;
use crate::expr::Field;
use crate::grid::Interpolation;
use crate::shape::PlacedShape;
use crate::sky::SkyMap;

/// Everything but the smoke's grids that decides a frame's light.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Look {
    /// Without one, the renderer frames its stage.
    pub camera: Option<Camera>,
    pub lens: Lens,
    /// Without any, the renderer places a key and a rim quad.
    pub lights: Vec<Light>,
    pub ground: Option<Ground>,
    pub smoke: Smoke,
    /// Only the colliders that can be seen.
    pub solids: Vec<Solid>,
    /// One for each of the scene's systems.
    pub particles: Vec<Appearance>,
    pub settings: RenderSettings,
    pub layers: Layers,
    /// The sky lights the scene but is not seen.
    pub transparent: bool,
    /// Seconds of solver time that the shutter is open, centred on the frame. They are negative
    /// when time is played backward.
    pub shutter: f32,
    /// The middles of an odd number of equal parts of that, if the camera or a solid moves in it.
    pub exposure: Vec<Instant>,
    /// For the motion layer: the next picture, and the seconds of solver time to it.
    pub next: Option<(Instant, f32)>,
}

/// Where the camera and the solids are at some moment.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Instant {
    pub camera: Option<Camera>,
    pub lens: Lens,
    pub solids: Vec<PlacedShape>,
}

impl Look {
    pub fn has_sky(&self) -> bool {
        self.sky_patterns().next().is_some()
    }

    /// The memory that the picture of its sky takes.
    pub fn sky_bytes(&self) -> u64 {
        let bytes = |pattern: &SkyPattern| match pattern {
            SkyPattern::Image { map, .. } => map.bytes(),
            SkyPattern::Even | SkyPattern::Daylight { .. } => 0,
        };
        self.sky_patterns().map(bytes).sum()
    }

    fn sky_patterns(&self) -> impl Iterator<Item = &SkyPattern> {
        self.lights.iter().filter_map(|light| match &light.kind {
            LightKind::Sky { pattern, .. } => Some(pattern),
            LightKind::Quad(_) | LightKind::Lamp(_) | LightKind::Sun { .. } => None,
        })
    }
}

/// Where a camera is, and what it takes in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Camera {
    pub position: Vec3,
    /// Differs from `position`.
    pub look_at: Vec3,
    pub up: Vec3,
    /// From the bottom of the picture to the top, between 0 and 180.
    pub fov_degrees: f32,
}

/// By default a pinhole.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Lens {
    /// Its diameter.
    pub aperture: f32,
    /// Along the camera's axis. Without it, the camera's `look_at` is in focus.
    pub focus_distance: Option<f32>,
    /// The picture's height, for parallel rays in place of the camera's field of view.
    pub orthographic: Option<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Light {
    /// Names its layer, so no two lights share one.
    pub name: String,
    pub kind: LightKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum LightKind {
    Quad(Quad),
    Lamp(Lamp),
    /// `direction` is the way the light travels, of any length but zero.
    Sun {
        direction: Vec3,
        irradiance: Vec3,
    },
    /// `radiance` multiplies the pattern.
    Sky {
        radiance: Vec3,
        pattern: SkyPattern,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SkyPattern {
    Even,
    /// Turned about +Y.
    Image {
        map: Arc<SkyMap>,
        degrees: f32,
    },
    /// The clear sky of a sun of irradiance 1, whose light travels this way.
    Daylight {
        sun_direction: Vec3,
    },
}

/// A point or a ball of light, which is not seen and blocks nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Lamp {
    pub position: Vec3,
    /// The irradiance that it would give at one metre, were it a point.
    pub intensity: Vec3,
    pub radius: f32,
    pub spot: Option<Spot>,
}

/// The cone in which a lamp shines.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Spot {
    /// Differs from the lamp's position.
    pub look_at: Vec3,
    /// The whole angles at which it starts to dim, and is dark. The first is not the larger.
    pub degrees: [f32; 2],
}

/// The colour of a matte surface, from 0 to 1.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Albedo {
    Even(Vec3),
    /// It reads `$P` in the world.
    Patterned(Field),
}

impl From<Field> for Albedo {
    fn from(field: Field) -> Self {
        field.constant().map_or(Self::Patterned(field), Self::Even)
    }
}

/// A rectangle that shines toward `look_at`, is not seen and blocks nothing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Quad {
    pub position: Vec3,
    /// Differs from `position`.
    pub look_at: Vec3,
    /// If this lies along the aim, the renderer picks another.
    pub up: Vec3,
    /// Width and height, both above zero.
    pub size: [f32; 2],
    pub radiance: Vec3,
}

/// An endless matte plane.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Ground {
    pub height: f32,
    pub albedo: Albedo,
    /// The camera sees only the shadow on it, as alpha.
    pub shadow_catcher: bool,
    /// That includes the shadows of holdouts.
    pub catches_holdouts: bool,
}

/// The smoke's material.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Smoke {
    /// In 1/m per unit of density. Without it, the renderer suits one to its stage.
    pub extinction: Option<f32>,
    pub albedo: Vec3,
    /// Henyey–Greenstein g, strictly between -1 and 1.
    pub anisotropy: f32,
    pub interpolation: Interpolation,
    /// From 0 to 1. Without it, dense smoke is smoothed as far as its voxels would show.
    pub smoothing: Option<f32>,
    /// Absent where there is no box.
    pub edge_fade: Option<EdgeFade>,
    pub glow: Option<Glow>,
}

/// How one of a frame's scalar grids turns into light.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Glow {
    pub grid: String,
    /// The values at which the glow begins and is full: rising, and not negative. This and the
    /// other numbers are `None` for "auto".
    pub range: Option<[f32; 2]>,
    /// Picks the colour, over its own range. Without it, `grid` does.
    pub color_grid: Option<String>,
    pub color_range: Option<[f32; 2]>,
    pub colors: GlowColors,
    /// Luminance per metre, where the glow is full.
    pub intensity: Option<f32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum GlowColors {
    /// In kelvin, at the two ends of the range.
    BlackBody([f32; 2]),
    /// At least one colour, at rising places from 0 to 1.
    Ramp(Vec<(f32, Vec3)>),
}

impl Glow {
    /// The name of its layer, among the lights'.
    pub const LAYER: &str = "glow";

    /// Whether it leaves any number to be chosen.
    pub fn is_automatic(&self) -> bool {
        let lacks_color_range = self.color_grid.is_some() && self.color_range.is_none();
        self.range.is_none() || self.intensity.is_none() || lacks_color_range
    }
}

/// Thins the picture's smoke toward a domain's open sides, to hide where it is cut off.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct EdgeFade {
    /// The domain's corners.
    pub min: Vec3,
    pub max: Vec3,
    /// By axis: whether the low side is open, and the high side.
    pub open: [[bool; 2]; 3],
    /// Share of the domain's length along that axis.
    pub share: f32,
}

impl EdgeFade {
    /// The share of the smoke that is left at a point.
    pub fn kept(&self, point: Vec3) -> f32 {
        let ramp = |is_open: bool, inside: f32| {
            let t =
                if is_open && inside < self.share { (inside / self.share).max(0.0) } else { 1.0 };
            t * t * (3.0 - 2.0 * t)
        };
        let sides = self.open.iter().zip(((point - self.min) / (self.max - self.min)).to_array());
        sides.map(|(open, share)| ramp(open[0], share) * ramp(open[1], 1.0 - share)).product()
    }
}

/// A collider as the camera and the lights see it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Solid {
    pub shape: PlacedShape,
    pub finish: Finish,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Finish {
    Matte {
        albedo: Albedo,
    },
    /// Black with no alpha: it hides what is behind it and casts shadows.
    Holdout,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Integrator {
    Raymarch,
    /// Unlit: albedo × alpha.
    Density,
    /// Unbiased.
    Path,
}

/// The `[render]` table. Every count is at least 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RenderSettings {
    pub integrator: Integrator,
    /// Scattering events on a path; 1 is direct light.
    pub max_bounces: u32,
    pub width: u32,
    pub height: u32,
    pub samples: u32,
    pub seed: u64,
    /// Voxels per march step, at least [`RenderSettings::SMALLEST_STEP`]; `None` is "auto".
    pub step: Option<f32>,
    pub jitter: bool,
    /// Stratified points per quad; `None` is "auto".
    pub light_samples: Option<u32>,
    pub light_cache: bool,
    /// It is only a first glimpse, and may be far off. No key asks for this.
    pub is_draft: bool,
}

impl RenderSettings {
    /// In voxels. Shorter steps would be lost to rounding along a ray.
    pub const SMALLEST_STEP: f32 = 0.01;
}

/// What the picture holds besides RGBA.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Layers {
    pub depth: bool,
    /// One layer per light.
    pub lights: bool,
    pub shadow: bool,
    pub motion: bool,
    pub six_way: bool,
    /// Samples in depth, which go in a file of their own.
    pub deep: bool,
}
