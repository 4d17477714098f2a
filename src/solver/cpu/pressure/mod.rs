//! The projection: finds the pressure whose gradient takes the divergence out of the flow.
//!
//! Pressures here are in m/s: the change that they make to the velocity across one cell. The whole
//! pressure in `f32` is too coarse to meet the tolerance on a large grid, so the last step's
//! pressure is taken as given, and only the correction to it is solved for.

mod adoption;
mod conjugate;
mod laplacian;
mod multigrid;
mod stencil;

use fearless_simd::{Level, dispatch, f32x8, prelude::*};
use fearless_simd_macros::simd;

use conjugate::Conjugate;
use laplacian::Vector;
pub(in crate::solver) use multigrid::Multigrid;
use stencil::{Around, Equation, Upcoming};

use super::lanes::{ACROSS, Largest, after, before, larger, load};
use super::prefetch::Address;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Place, PlaceMap};
use crate::grid::patches::{CLEAR, PATCH_PACKETS, Patch};
use crate::solver::backend::{Projection, Solve};
use crate::solver::fields::Fields;
use crate::solver::sources::{Regions, Span};
use crate::tasks;

pub(super) struct Pressure<'a> {
    pub level: Level,
    pub cell_size: f32,
    pub multigrid: &'a Multigrid,
    pub fields: &'a mut Fields,
    pub regions: &'a Regions,
}

/// The divergence that is wanted, as the spans that lie in each patch.
type Target<'a> = PlaceMap<Vec<&'a [Span]>>;

impl Pressure<'_> {
    pub(super) fn project(&mut self, projection: &Projection) -> Solve {
        let Self { level, multigrid, .. } = *self;
        let (mut target, place) =
            (Target::default(), |span: &Span| Place::of_sample(span.run.first));
        for spans in projection
            .target
            .iter()
            .flat_map(|it| it.chunk_by(|one, next| place(one) == place(next)))
        {
            target.entry(place(&spans[0])).or_default().push(spans);
        }
        // Turns a pressure into m/s, and a speed into cells per step.
        let scale = projection.dt / self.cell_size;
        let mut outcome = Solve::default();
        for round in 0..Projection::ROUNDS {
            let given = if round == 0 && projection.applies_last_pressure { scale } else { 0.0 };
            let mut right_side = self.right_side(&target, given);
            // Rounding leaves a mean that no pressure can remove, and multigrid would chase it.
            self.regions.remove_means(&self.fields.tiling, &mut right_side);
            let aim = Projection::AIM * projection.tolerance / scale;
            let limit = projection.iteration_limit - outcome.iterations;
            let (correction, iterations) =
                Conjugate { level, multigrid, projection }.solve(right_side, aim, limit);
            outcome.iterations += iterations;

            self.correct(correction, given, scale);
            outcome.divergence = scale * self.largest_excess(&target);
            let is_settled =
                outcome.divergence <= projection.tolerance || !outcome.divergence.is_finite();
            if is_settled || outcome.iterations >= projection.iteration_limit {
                break;
            }
        }
        outcome
    }

    /// Pushes the air with the pressure for `dt` more. The pressure stays as it is.
    pub(super) fn push_again(&mut self, dt: f32) {
        self.push(dt / self.cell_size, &[]);
    }

    /// In 1/s.
    pub(super) fn largest_divergence(&self) -> f32 {
        self.largest_excess(&Target::default()) / self.cell_size
    }

    fn shortfall(&self, number: usize, target: &Target) -> Shortfall<'_> {
        let place = self.fields.tiling.places[number];
        let wanted = target.get(&place).map(|layers| {
            let mut wanted = PatchBox::clear();
            for Span { run, value } in layers.iter().copied().flatten() {
                wanted
                    .row_mut(run.first, run.length)
                    .iter_mut()
                    .for_each(|it| *it += value * self.cell_size);
            }
            wanted
        });
        let faces = [0, 1, 2].map(|axis| {
            [place, place.beside(axis, 1)].map(|it| self.fields.velocity[axis].patch(it))
        });
        let later = self.fields.tiling.places.get(number + 1).copied().unwrap_or(place);
        let whole =
            self.fields.velocity.each_ref().map(|grid| Address::of::<Patch>(grid.patch(later)));
        let upcoming = Upcoming { whole, sides: [[whole[0]; 4]; 2], kinds: whole[0] };
        Shortfall { upcoming, equation: self.multigrid.laplacian().equation(number), faces, wanted }
    }

    /// b = target − outflow − A (`given` × pressure).
    fn right_side(&self, target: &Target, given: f32) -> Vector {
        let (laplacian, pressure) =
            (self.multigrid.laplacian(), Vec::from_iter(self.fields.pressure.0.values()));
        let mut right_side = PatchBox::many(laplacian.len());
        tasks::light(&mut right_side, &|number, result| {
            let pressure =
                laplacian.neighbours(number).map(|it| pressure.get(it).map_or(&CLEAR, |it| it));
            let shortfall = self.shortfall(number, target);
            dispatch!(self.level, simd => set_right_side(simd, &shortfall, &pressure, given, result));
        });
        right_side
    }

    /// The largest |outflow − target| of an air cell, in m/s.
    fn largest_excess(&self, target: &Target) -> f32 {
        let patches =
            tasks::light(&mut vec![(); self.fields.tiling.places.len()], &|number, ()| {
                let shortfall = self.shortfall(number, target);
                dispatch!(self.level, simd => largest_shortfall(simd, &shortfall))
            });
        patches.into_iter().fold(0.0, larger)
    }

    /// Pushes the air with `given` × the pressure plus the correction, and adds the correction, over
    /// `scale`, to the pressure.
    fn correct(&mut self, mut correction: Vector, given: f32, scale: f32) {
        let tiling = std::sync::Arc::clone(&self.fields.tiling);
        tasks::light(&mut correction, &|number, patch| {
            patch.clip(tiling.places[number], tiling.bounds)
        });
        self.push(given, &correction);
        tasks::light(
            &mut Vec::from_iter(self.fields.pressure.0.values_mut()),
            &|number, pressure| {
                pressure
                    .iter_mut()
                    .zip(correction[number].iter())
                    .for_each(|(sum, more)| *sum += more * scale.recip());
            },
        );
    }

    /// With `given` × the pressure, plus a correction if there is one.
    fn push(&mut self, given: f32, correction: &[PatchBox]) {
        let (level, laplacian) = (self.level, self.multigrid.laplacian());
        let Fields { tiling, velocity, pressure, .. } = &mut *self.fields;
        let pressure = Vec::from_iter(pressure.0.values());
        // A patch's three components follow one another, and find its pressure in the cache.
        let mut faces = Vec::new();
        for (axis, grid) in velocity.iter_mut().enumerate() {
            faces.extend(grid.0.iter_mut().map(|(&place, patch)| (place, axis, patch)));
        }
        faces.sort_by_key(|it| it.0);
        tasks::light(&mut faces, &|_, (place, axis, velocity)| {
            let numbers = [place.beside(*axis, 0), *place]
                .map(|it| tiling.number(it).unwrap_or(laplacian.len()));
            let gradient = Gradient {
                equations: numbers.map(|it| laplacian.equation(it)),
                pressure: numbers.map(|it| pressure.get(it).map_or(&CLEAR, |it| it)),
                correction: numbers.map(|it| correction.get(it).map_or(&CLEAR, |it| it)),
                given,
            };
            dispatch!(level, simd => match axis {
                0 => push_faces::<_, 0>(simd, &gradient, velocity),
                1 => push_faces::<_, 1>(simd, &gradient, velocity),
                _ => push_faces::<_, 2>(simd, &gradient, velocity),
            });
        });
    }
}

/// What one patch's outflow lacks.
struct Shortfall<'a> {
    equation: &'a Equation,
    /// By axis: its own, and those of the next patch.
    faces: [[&'a Patch; 2]; 3],
    /// In m/s.
    wanted: Option<PatchBox>,
    /// Its whole patches are the next task's faces.
    upcoming: Upcoming,
}

impl Shortfall<'_> {
    /// In cells of air or not.
    #[inline(always)]
    fn at<S: Simd>(&self, simd: S, packet: usize) -> f32x8<S> {
        let mut short = load(simd, &self.wanted.as_deref().unwrap_or(&CLEAR).packets()[packet]);
        for (axis, faces) in self.faces.iter().enumerate() {
            let high = after(
                axis,
                packet,
                #[inline(always)]
                |of, packet| load(simd, &faces[of].packets()[packet % PATCH_PACKETS]),
            );
            short -= high - load(simd, &faces[0].packets()[packet]);
        }
        short
    }
}

#[simd]
fn set_right_side<S: Simd>(
    simd: S,
    shortfall: &Shortfall,
    pressure: &Around<&Patch>,
    given: f32,
    result: &mut Patch,
) {
    shortfall.equation.apply(
        simd,
        &shortfall.upcoming,
        #[inline(always)]
        |of, packet| load(simd, &pressure[of].packets()[packet]),
        #[inline(always)]
        |packet, stencil, _, push| {
            push.mul_add(-given, stencil.in_air(shortfall.at(simd, packet)))
                .store_array(&mut result.packets_mut()[packet]);
        },
    );
}

#[simd]
fn largest_shortfall<S: Simd>(simd: S, shortfall: &Shortfall) -> f32 {
    let mut largest = Largest::new(simd);
    for plane in shortfall.equation.planes() {
        for packet in plane {
            if packet % ACROSS == 0 {
                for patch in shortfall.upcoming.whole {
                    patch.fetch(simd, packet / ACROSS);
                }
            }
            largest.include(shortfall.equation.stencil(packet).in_air(shortfall.at(simd, packet)));
        }
    }
    largest.value()
}

/// What pushes a patch's faces across one axis. Each pair is of the patch below, and its own.
struct Gradient<'a> {
    equations: [&'a Equation; 2],
    pressure: [&'a Patch; 2],
    correction: [&'a Patch; 2],
    given: f32,
}

#[simd]
fn push_faces<S: Simd, const AXIS: usize>(simd: S, gradient: &Gradient, velocity: &mut Patch) {
    let Gradient { equations, pressure, correction, given } = *gradient;
    for (packet, velocity) in velocity.packets_mut().iter_mut().enumerate() {
        // At the air's edge, only one of a face's two cells knows its weight.
        let below = before(
            AXIS,
            packet,
            #[inline(always)]
            |of, it| load(simd, &equations[of].stencil(it).weights[AXIS][1]),
        );
        let weight = below.max(load(simd, &equations[1].stencil(packet).weights[AXIS][0]));
        let mut drops = [weight; 2];
        for (drop, patches) in drops.iter_mut().zip([pressure, correction]) {
            let below = before(
                AXIS,
                packet,
                #[inline(always)]
                |of, it| load(simd, &patches[of].packets()[it]),
            );
            *drop = below - load(simd, &patches[1].packets()[packet]);
        }
        drops[0]
            .mul_add(given, drops[1])
            .mul_add(weight, load(simd, velocity))
            .store_array(velocity);
    }
}
