//! The camera, lights and extinction that are chosen for a scene that names none.

use std::fmt;

use glam::{DVec2, DVec3, Vec2, Vec3};

use super::camera::aim;
use crate::grid::sparse::{BRICK_SIDE, Brick, SparseGrid, brick_offset, cleaned, cube};
use crate::scene::look::{Camera, Glow, Light, LightKind, Look, Quad};

/// Optical depth along a domain's longest side, were it full of smoke of density 1.
const DOMAIN_DEPTH: f64 = 60.0;
/// The same across an emitter, where there is no box.
const EMITTER_DEPTH: f64 = 8.0;
/// Optical depth across a volume's typical smoke: thick enough to shade itself, yet soft at the edge.
const VOLUME_DEPTH: f64 = 7.0;
/// The same around a fire, which must show through.
const SOOT_DEPTH: f64 = 2.5;
const FOV_DEGREES: f32 = 30.0;
/// From the stage's centre toward the camera: a little above and to the right of straight on.
const DOMAIN_VIEW: Vec3 = Vec3::new(0.14, 0.06, 1.0);
/// Higher, since a volume may lie flat.
const VOLUME_VIEW: Vec3 = Vec3::new(0.14, 0.24, 1.0);
/// Room left around a volume, whose smoke reaches the very sides of its box.
const VOLUME_MARGIN: f32 = 1.08;
/// The luminance that a ray gains across a fire, were it at full glow all the way.
const FIRE_LUMINANCE: f32 = 4.0;

/// Where a shot's smoke is and how thick, over all its frames, so that no choice changes between them.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Stage {
    min: Vec3,
    max: Vec3,
    extinction: f32,
    margin: f32,
    view: Vec3,
    glow: Option<GlowScales>,
}

/// What a glow's automatic numbers follow.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct GlowScales {
    /// About the most that the grid reaches, and the colour's grid.
    pub highest: [f32; 2],
    /// In metres.
    pub width: f32,
}

/// Pictures are stamped with this, so a stage without a glow does not name one.
impl fmt::Debug for Stage {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { min, max, extinction, margin, view, glow } = self;
        let mut fields = formatter.debug_struct("Stage");
        fields.field("min", min).field("max", max).field("extinction", extinction);
        fields.field("margin", margin).field("view", view);
        if let Some(glow) = glow {
            fields.field("glow", glow);
        }
        fields.finish()
    }
}

/// What a [`Stage`] needs to know of the frames of a volume.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Survey {
    min: DVec3,
    max: DVec3,
    /// ∫density dV.
    mass: f64,
    /// ∫density² dV.
    mass_squared: f64,
}

impl Survey {
    /// No frames yet.
    pub const EMPTY: Self =
        Self { min: DVec3::INFINITY, max: DVec3::NEG_INFINITY, mass: 0.0, mass_squared: 0.0 };

    pub fn of(density: &SparseGrid<f32>) -> Self {
        let mut survey = Self::EMPTY;
        for brick in density.bricks() {
            let (mut low, mut high) = (DVec3::INFINITY, DVec3::NEG_INFINITY);
            for offset in cube(BRICK_SIDE) {
                if survey.weigh(density, brick.values[brick_offset(offset)], 1.0) {
                    let voxel = (brick.origin + offset).as_dvec3();
                    (low, high) = (low.min(voxel), high.max(voxel));
                }
            }
            survey.enclose(density, low, high);
        }
        for tile in density.tiles() {
            let (low, side) = (tile.origin.as_dvec3(), f64::from(tile.side));
            if survey.weigh(density, tile.value, side.powi(3)) {
                survey.enclose(density, low, low + (side - 1.0));
            }
        }
        survey
    }

    /// The density around an average speck of the smoke in a grid's bricks: ∫ρ² / ∫ρ.
    pub(super) fn typical_density(density: &SparseGrid<f32>) -> f32 {
        let moments = |brick: &Brick<f32>| {
            let values = brick.values.iter().map(|&value| cleaned(value));
            values.map(|value| Vec2::new(value, value * value)).sum::<Vec2>().as_dvec2()
        };
        let sums: DVec2 = density.bricks().iter().map(moments).sum();
        (sums.y / sums.x.max(f64::MIN_POSITIVE)) as f32
    }

    /// The value around an average speck, and the side of the cube that all would fill at that
    /// value. Neither is misled by wisps, or by puffs that lie far apart.
    pub fn typical(&self) -> Option<(f64, f64)> {
        let density = self.mass_squared / self.mass;
        (self.mass > 0.0).then(|| (density, (self.mass / density).cbrt()))
    }

    /// The survey of both's frames: all their bounds, and the thickness of the fullest.
    pub fn merge(self, other: Self) -> Self {
        let fullest = if other.mass > self.mass { other } else { self };
        Self { min: self.min.min(other.min), max: self.max.max(other.max), ..fullest }
    }

    /// Adds some voxels of one value, and says whether they hold smoke.
    fn weigh(&mut self, grid: &SparseGrid<f32>, value: f32, voxels: f64) -> bool {
        let is_smoke = value > 0.0 && value.is_finite();
        if is_smoke {
            let mass =
                f64::from(value) * voxels * grid.index_to_world().matrix3.determinant().abs();
            self.mass += mass;
            self.mass_squared += mass * f64::from(value);
        }
        is_smoke
    }

    /// Grows the bounds around the voxels from index `low` to `high`, if there are any.
    fn enclose(&mut self, grid: &SparseGrid<f32>, low: DVec3, high: DVec3) {
        if low.x > high.x {
            return;
        }
        for corner in cube(2) {
            let index = low - 0.5 + corner.as_dvec3() * (high - low + 1.0);
            let point = grid.index_to_world().transform_point3(index);
            (self.min, self.max) = (self.min.min(point), self.max.max(point));
        }
    }
}

impl Stage {
    /// For a simulation, whose emitters give densities of about 1.
    pub fn of_domain(min: Vec3, max: Vec3) -> Self {
        let extinction = (DOMAIN_DEPTH / f64::from((max - min).max_element())) as f32;
        Self { min, max, extinction, margin: 1.0, view: DOMAIN_VIEW, glow: None }
    }

    /// For one without a box, whose smoke stays within some bounds and comes from an emitter
    /// `width` metres across.
    pub fn of_open_air((min, max): (Vec3, Vec3), width: f32) -> Self {
        let extinction = three_digits(EMITTER_DEPTH / f64::from(width));
        Self { min, max, extinction, margin: 1.0, view: DOMAIN_VIEW, glow: None }
    }

    /// For imported grids, of any size and density.
    pub fn of_volume(survey: Survey) -> Self {
        Self::with_depth(survey, VOLUME_DEPTH)
    }

    /// For those that are shown as fire.
    pub fn of_soot(survey: Survey) -> Self {
        Self::with_depth(survey, SOOT_DEPTH)
    }

    fn with_depth(survey: Survey, depth: f64) -> Self {
        let Some((density, side)) = survey.typical() else {
            return Self::of_domain(Vec3::splat(-0.5), Vec3::splat(0.5));
        };
        Self {
            min: survey.min.as_vec3(),
            max: survey.max.as_vec3(),
            extinction: three_digits(depth / (density * side)),
            margin: VOLUME_MARGIN,
            view: VOLUME_VIEW,
            glow: None,
        }
    }

    /// Grown to take in some volumes too.
    pub fn around(self, volumes: Survey) -> Self {
        Self {
            min: self.min.min(volumes.min.as_vec3()),
            max: self.max.max(volumes.max.as_vec3()),
            ..self
        }
    }

    pub fn with_glow(self, scales: GlowScales) -> Self {
        Self { glow: Some(scales), ..self }
    }

    /// A glow's range, its colour's range and its intensity: its own, or else those that suit the stage.
    pub fn glow(&self, keys: &Glow) -> ([f32; 2], [f32; 2], f32) {
        let GlowScales { highest, width } =
            self.glow.unwrap_or(GlowScales { highest: [1.0; 2], width: 1.0 });
        let [range, color_range] = highest.map(|highest| [0.0, three_digits(highest.into())]);
        let intensity = three_digits((FIRE_LUMINANCE / width).into());
        (
            keys.range.unwrap_or(range),
            keys.color_range.unwrap_or(color_range),
            keys.intensity.unwrap_or(intensity),
        )
    }

    /// The look's own extinction, or else one that suits the stage.
    pub fn extinction(&self, look: &Look) -> f32 {
        look.smoke.extinction.unwrap_or(self.extinction)
    }

    /// The look's own camera, or else the nearest one that sees all of the stage.
    pub fn camera(&self, look: &Look) -> Camera {
        look.camera.unwrap_or_else(|| {
            let aspect = look.settings.width as f32 / look.settings.height as f32;
            let half_height = (0.5 * FOV_DEGREES).to_radians().tan() / self.margin;
            let [right, up, forward] = aim(-self.view, Vec3::Y);
            let distance_to_see = |corner: glam::IVec3| {
                let offset = (corner.as_vec3() - 0.5) * (self.max - self.min);
                let reach = (offset.dot(right).abs() / aspect).max(offset.dot(up).abs());
                reach / half_height - offset.dot(forward)
            };
            let distance = cube(2).map(distance_to_see).fold(0.0, f32::max);
            let look_at = self.min.midpoint(self.max);
            let position = look_at - forward * distance;
            Camera { position, look_at, up: Vec3::Y, fov_degrees: FOV_DEGREES }
        })
    }

    /// The look's own lights, or else a warm key from the upper left and a cool rim from behind.
    pub fn lights(&self, look: &Look) -> Vec<Light> {
        if !look.lights.is_empty() {
            return look.lights.clone();
        }
        let (look_at, size) = (self.min.midpoint(self.max), (self.max - self.min).max_element());
        // Smoke that scatters once gives back under half as much light as smoke that scatters often.
        let gain = if look.settings.max_bounces > 1 { 0.6 } else { 1.0 };
        let quad = |name: &str, offset: [f32; 3], radiance: [f32; 3]| Light {
            name: name.to_owned(),
            kind: LightKind::Quad(Quad {
                position: look_at + Vec3::from(offset) * size,
                look_at,
                up: Vec3::Y,
                size: [size; 2],
                radiance: Vec3::from(radiance) * gain,
            }),
        };
        vec![
            quad("key", [-1.5, 1.2, 0.8], [80.0, 70.0, 60.0]),
            quad("rim", [1.6, 0.3, -1.1], [10.0, 14.0, 20.0]),
        ]
    }
}

/// Rounded, so that the value that is printed is the value that is used.
fn three_digits(value: f64) -> f32 {
    let unit = 10_f64.powf(value.log10().floor() - 2.0);
    (((value / unit).round() * unit) as f32).min(f32::MAX)
}
