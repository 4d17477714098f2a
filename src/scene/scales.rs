//! The size and the pace of a scene's smoke, which automatic values follow.

use glam::Vec3;

use super::physics::{Domain, Emitter, Rates};
use crate::channel::Channel;
use crate::expr::{Field, Point};

/// Without an emitter, smoke is taken to be this share of the domain across.
const USUAL_WIDTH: f32 = 0.2;

/// They hold still for the whole shot.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Scales {
    /// In metres.
    pub width: f32,
    /// In m/s.
    pub speed: f32,
    pub cell_size: f32,
    /// The highest temperature that the emitter gives, with that of its fuel.
    pub temperature: f32,
    /// That of the box, or else of the emitters.
    pub middle: Vec3,
}

impl Scales {
    /// Those of the widest emitter. Each is given with the solver's rates at the same moment.
    /// `heat` is what burning adds to the temperature.
    pub fn new(domain: &Domain, emitters: &[(Emitter, Rates)], rates: Rates, heat: f32) -> Self {
        let cell_size = domain.cell_size;
        let bounds = emitters.iter().map(|(emitter, _)| emitter.shape.bounds());
        let around = bounds.reduce(|all, next| (all.0.min(next.0), all.1.max(next.1)));
        let (min, max) = match domain.is_box() {
            true => (domain.min(), domain.max()),
            false => around.unwrap_or((domain.origin - 0.5, domain.origin + 0.5)),
        };
        let of = |width: f32, lift: f32, jet: f32| {
            let width = width.max(cell_size);
            // Air that is lifted at g has a speed of √(g·D) when it has passed a source D across.
            Self {
                width,
                speed: jet.max((lift.abs() * width).sqrt()),
                cell_size,
                temperature: heat,
                middle: min.midpoint(max),
            }
        };
        let of_emitter = |(emitter, rates): &(Emitter, Rates)| {
            let center = Point::at(emitter.shape.center());
            let at = |own: &Field| {
                own.placed(emitter.shape.to_world()).at(&center).unwrap_or(Vec3::ZERO)
            };
            let level = |channel| at(&emitter.scalars[&channel][0]).x;
            let temperature = level(Channel::Temperature) + heat;
            let lift = rates.buoyancy * temperature - rates.weight * level(Channel::Density);
            let jet = emitter.velocity.as_ref().map_or(0.0, |it| at(it).length());
            Self { temperature, ..of(emitter.shape.width(), lift, jet) }
        };
        let widest =
            emitters.iter().map(of_emitter).max_by(|one, other| one.width.total_cmp(&other.width));
        let size = (max - min).max_element();
        widest.unwrap_or_else(|| of(USUAL_WIDTH * size, rates.buoyancy - rates.weight, 0.0))
    }

    /// About the most that a scalar reaches away from its source.
    pub fn highest(&self, channel: Channel) -> f32 {
        match channel {
            Channel::Temperature if self.temperature > 0.0 => self.temperature,
            // Fresh flame spreads through more air than burnt.
            Channel::Flame => 0.5,
            _ => 1.0,
        }
    }
}
