//! What burning does in one step, as numbers for any back end. `docs/fire.md` has the equations.

use crate::scene::physics::Fire;

/// Thinner fuel than this is not lit by its neighbours, which would heat all the air that has a trace.
pub(super) const LEANEST: f32 = 0.02;
/// However the air shrinks in a step, its fuel grows no thicker than by the inverse of this.
pub(super) const LEAST_GROWTH: f32 = 0.25;

/// A front moves at most this many cells in a pass, so that it never passes two.
const CELLS_PER_PASS: f32 = 0.5;
const MOST_PASSES: f32 = 64.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Reaction {
    pub ignition: f32,
    /// Of the fuel that is hot enough.
    pub burnt_share: f32,
    pub heat: f32,
    /// The most flame that is lost.
    pub fading: f32,
    pub soot: f32,
    /// Half of the step takes a temperature T to T / ∛(1 + this × T³).
    pub radiated: f32,
    /// How far a front goes, in metres.
    pub spread: f32,
}

/// The spreading of fire through fuel, on one grid.
#[derive(Clone, Copy, Debug)]
pub(super) struct Front {
    pub ignition: f32,
    /// What fuel gains in a pass from one hot neighbour.
    pub warming: f32,
    pub passes: u32,
}

impl Reaction {
    pub(super) fn new(fire: &Fire, dt: f32) -> Self {
        Self {
            ignition: fire.ignition,
            burnt_share: -(-fire.burn_rate * dt).exp_m1(),
            heat: fire.heat,
            fading: dt / fire.lifetime,
            soot: fire.soot,
            radiated: 1.5 * fire.radiation * dt,
            spread: fire.spread * dt,
        }
    }

    pub(super) fn front(&self, cell_size: f32) -> Front {
        let cells = if self.ignition > 0.0 { self.spread / cell_size } else { 0.0 };
        let passes = (cells / CELLS_PER_PASS).ceil().min(MOST_PASSES);
        let warming = self.ignition * (cells / passes.max(1.0)).min(CELLS_PER_PASS);
        Front { ignition: self.ignition, warming, passes: passes as u32 }
    }
}

impl Front {
    pub(super) fn may_light(&self, fuel: f32, temperature: f32) -> bool {
        (fuel >= LEANEST) & (temperature < self.ignition)
    }

    /// A cell's temperature after one pass. The grids hold two cells on every side of it.
    ///
    /// Fuel beside hot air warms from zero to ignition in the time that the front takes to cross a
    /// cell. Axes add as the sides of a right angle do, so a slanted front is as fast as a straight one.
    pub(super) fn warmed(
        &self,
        [fuel, temperature]: [&[f32]; 2],
        strides: [usize; 3],
        cell: usize,
    ) -> f32 {
        let is_hot = |cell: usize| f32::from(temperature[cell] >= self.ignition);
        // A neighbour that ignites during the pass warms for the rest of it. Otherwise the front
        // would wait for the end of a pass in every cell.
        let hot_share = |cell: usize| {
            let lacking = self.ignition - temperature[cell];
            if !self.may_light(fuel[cell], temperature[cell]) || lacking >= 2.0 * self.warming {
                return is_hot(cell);
            }
            1.0 - lacking / self.gain(is_hot, strides, cell).max(lacking)
        };
        (temperature[cell] + self.gain(hot_share, strides, cell)).min(self.ignition)
    }

    fn gain(&self, share: impl Fn(usize) -> f32, strides: [usize; 3], cell: usize) -> f32 {
        let squares = strides.map(|stride| share(cell - stride).max(share(cell + stride)).powi(2));
        self.warming * squares.iter().sum::<f32>().sqrt()
    }
}
