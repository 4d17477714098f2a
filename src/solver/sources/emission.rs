//! An emitter as the cells and faces that it changes.

use std::collections::BTreeMap;

use glam::{Affine3A, IVec3, Vec3};
use rayon::prelude::*;

use super::{Span, cells_near, travel, world};
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, PointInput, Row};
use crate::force;
use crate::grid::dense::{Site, indices};
use crate::particles::Deposit;
use crate::scene::physics::{Domain, Emitter};
use crate::shape::PlacedShape;
use crate::solver::mask::{Run, corner};

/// Patches of noise across the emitter's narrowest part.
const NOISE_PATCHES: f32 = 2.5;
/// How many times a second the noise changes.
const NOISE_RATE: f32 = 3.0;
/// The noise's value at which its whole effect is reached: about twice its RMS.
const NOISE_PEAK: f32 = 0.3;
/// Fuel and flame come in patches of their own, from each of which a tongue rises.
const TONGUES: f32 = 4.5;
/// A fast emitter is placed at most this many times along its path in one step.
const MOST_PLACEMENTS: u32 = 1024;

/// Each cell and each face appears once, in memory order.
#[derive(Debug, Default)]
pub(in crate::solver) struct Stamp {
    pub cells: Vec<IVec3>,
    /// For each of those cells, the level and the rate that a scalar's rule of emission takes.
    pub scalars: BTreeMap<Channel, Vec<[f32; 2]>>,
    /// In 1/s, where it is not zero.
    pub expansion: Vec<Span>,
    /// If that depends on the air, the spans hold only each cell's share of this.
    pub expansion_in_air: Option<Field>,
    /// By axis.
    pub faces: [Vec<EmittedFace>; 3],
}

#[derive(Clone, Copy, Debug)]
pub(in crate::solver) struct EmittedFace {
    pub face: IVec3,
    /// The share of the way to `velocity` that the face's velocity goes.
    pub grip: f32,
    pub velocity: f32,
}

pub(super) fn is_noisy(emitter: &Emitter) -> bool {
    emitter.noise.constant() != Some(Vec3::ZERO)
}

impl Stamp {
    /// The emitter as it moves along `path`. Only its noise reads `time`.
    pub(in crate::solver) fn new(
        domain: &Domain,
        emitter: &Emitter,
        path: &[PlacedShape; 2],
        time: f32,
    ) -> Result<Self, NonFinite> {
        let cover = Cover::new(domain, path);
        let values = Values::new(emitter, time);
        let plane = |z: i32| {
            let plane = || indices(cover.low.with_z(z), (cover.high + 1).with_z(z + 1));
            let cells = plane().filter(|&cell| cover.at(cell).most > 0.0).collect();
            let mut stamp = values.in_cells(domain, &cover, cells)?;
            if let Some(velocity) = &values.velocity {
                for (axis, faces) in stamp.faces.iter_mut().enumerate() {
                    *faces = gripped_faces(domain, &cover, &velocity[axis], axis, plane())?;
                }
            }
            Ok(stamp)
        };
        let planes: Vec<_> = (cover.low.z..cover.high.z + 1).into_par_iter().map(plane).collect();
        let planes: Vec<Self> = planes.into_iter().collect::<Result<_, NonFinite>>()?;
        let scalar = |&(channel, _): &_| (channel, joined(&planes, |it| &it.scalars[&channel]));
        Ok(Self {
            cells: joined(&planes, |plane| &plane.cells),
            scalars: values.scalars.iter().map(scalar).collect(),
            expansion: joined(&planes, |plane| &plane.expansion),
            expansion_in_air: values.expansion_in_air,
            faces: [0, 1, 2].map(|axis| joined(&planes, |plane| &plane.faces[axis])),
        })
    }

    /// What particles leave, in a scene with these scalars. Their smoke is white.
    pub(in crate::solver) fn of_trail(deposits: &[Deposit], scalars: &[Channel]) -> Self {
        let level = |deposit: &Deposit, channel: Channel| match channel {
            Channel::Density => deposit.density,
            Channel::Temperature => deposit.temperature,
            Channel::Fuel => deposit.fuel,
            other => f32::from(other.is_tint()),
        };
        let column = |&channel: &Channel| {
            (channel, deposits.iter().map(|deposit| [level(deposit, channel), 0.0]).collect())
        };
        let cells = deposits.iter().map(|deposit| deposit.cell).collect();
        Self { cells, scalars: scalars.iter().map(column).collect(), ..Self::default() }
    }

    /// Its expansion, averaged over a step for a `share` of which it is on.
    pub(in crate::solver) fn expansion_spans(&self, share: f32) -> Vec<Span> {
        self.expansion.iter().map(|span| Span { value: span.value * share, ..*span }).collect()
    }

    /// Its scalars in the order to emit them: tints first, since they need the density as it was.
    pub(in crate::solver) fn channels(&self) -> Vec<Channel> {
        let mut channels: Vec<_> = self.scalars.keys().copied().collect();
        channels.sort_by_key(|channel| !channel.is_tint());
        channels
    }
}

/// One list of each plane, end to end. A list that grew as it went could take twice the memory.
fn joined<T: Copy>(planes: &[Stamp], list: impl Fn(&Stamp) -> &[T]) -> Vec<T> {
    planes.iter().map(list).collect::<Vec<_>>().concat()
}

/// What an emitter gives to a cell that it wholly covers, over world space and with its noise.
struct Values {
    /// Levels and rates, before the noise.
    scalars: Vec<(Channel, [Field; 2])>,
    /// The share of them that the noise leaves, and the share of fuel and flame.
    left: [Field; 2],
    expansion: Field,
    expansion_in_air: Option<Field>,
    velocity: Option<[Field; 3]>,
}

impl Values {
    fn new(emitter: &Emitter, time: f32) -> Self {
        let to_world = emitter.shape.to_world();
        let in_world = |field: &Field| force::in_world(field, to_world);
        // The noise travels with the emitter and scales with it.
        let noise = |patches: f32, formula: &str| {
            if !is_noisy(emitter) {
                return Field::scalar(0.0);
            }
            let width = emitter.shape.width();
            let space = Affine3A::from_translation(emitter.shape.center())
                * Affine3A::from_scale(Vec3::splat(width.max(f32::MIN_POSITIVE.sqrt())));
            let noise = Field::noise(patches, time * NOISE_RATE, emitter.seed);
            let parts = [
                ("amount", &in_world(&emitter.noise)),
                ("signal", &force::in_world(&noise, space)),
                ("peak", &Field::scalar(NOISE_PEAK)),
            ];
            Field::compose("an emitter's noise", formula, &parts)
        };
        let variation = noise(NOISE_PATCHES, "$amount * clamp($signal / $peak, -1, 1)");
        let gaps = match emitter.scalars.contains_key(&Channel::Fuel) {
            true => noise(TONGUES, "$amount * smoothstep($signal[0] / $peak, -0.7, -0.05)"),
            false => Field::scalar(0.0),
        };
        let left = [&variation, &gaps].map(|taken| {
            let parts = [("taken", &taken.component(0))];
            Field::compose("an emitter's noise", "1 - max(0, $taken)", &parts)
        });
        let scalars =
            emitter.scalars.iter().map(|(&channel, own)| (channel, own.each_ref().map(in_world)));
        let velocity = emitter.velocity.as_ref().map(|own| {
            let parts =
                [("flow", &force::vector_in_world(own, to_world)), ("variation", &variation)];
            let velocity =
                Field::compose("an emitter's velocity", "$flow * (1 - 0.5 * $variation)", &parts);
            [0, 1, 2].map(|axis| velocity.component(axis))
        });
        let mut expansion = in_world(&emitter.expansion);
        let mut air = PointInput::SCALARS.into_iter().chain([PointInput::Velocity]);
        let expansion_in_air = (air.any(|input| expansion.reads(input)))
            .then(|| std::mem::replace(&mut expansion, Field::scalar(1.0)));
        Self { scalars: scalars.collect(), left, expansion, expansion_in_air, velocity }
    }

    fn in_cells(
        &self,
        domain: &Domain,
        cover: &Cover,
        cells: Vec<IVec3>,
    ) -> Result<Stamp, NonFinite> {
        let points = Points::new(domain, &cells, Site::Center);
        let shares: Vec<_> = cells.iter().map(|&cell| cover.at(cell)).collect();
        let mut stamp = Stamp::default();
        let left = [points.evaluate(&self.left[0])?, points.evaluate(&self.left[1])?];
        for (channel, [level, rate]) in &self.scalars {
            let left = &left[usize::from(Channel::FIRE.contains(channel))];
            let (levels, rates) = (points.evaluate(level)?, points.evaluate(rate)?);
            let given = |(index, share): (usize, &Share)| match channel.is_tint() {
                true => [levels[index].clamp(0.0, 1.0), 0.0],
                false => [
                    levels[index] * left[index] * share.most,
                    rates[index] * left[index] * share.mean,
                ],
            };
            stamp.scalars.insert(*channel, shares.iter().enumerate().map(given).collect());
        }
        let expansions = points.evaluate(&self.expansion)?.into_iter().zip(&shares).zip(&cells);
        let spans = expansions.map(|((expansion, share), &first)| Span {
            run: Run { first, length: 1 },
            value: expansion * share.mean,
        });
        stamp.expansion.extend(spans.filter(|span| span.value != 0.0));
        Ok(Stamp { cells, ..stamp })
    }
}

fn gripped_faces(
    domain: &Domain,
    cover: &Cover,
    velocity: &Field,
    axis: usize,
    candidates: impl Iterator<Item = IVec3>,
) -> Result<Vec<EmittedFace>, NonFinite> {
    let cells = domain.extent();
    let share = |cell: IVec3| cover.at(cell.clamp(IVec3::ZERO, cells - 1)).most;
    let grip = |face: IVec3| 0.5 * (share(face) + share(face - IVec3::AXES[axis]));
    let exists = |face: IVec3| face.cmplt(cells + IVec3::AXES[axis]).all();
    let faces: Vec<_> = candidates.filter(|&face| exists(face) && grip(face) > 0.0).collect();
    let velocities = Points::new(domain, &faces, Site::Face(axis)).evaluate(velocity)?;
    let emitted = |(face, velocity)| EmittedFace { face, grip: grip(face), velocity };
    Ok(faces.into_iter().zip(velocities).map(emitted).collect())
}

/// World positions, one list per axis.
struct Points([Vec<f32>; 3]);

impl Points {
    fn new(domain: &Domain, cells: &[IVec3], site: Site) -> Self {
        let position = |cell: &IVec3| world(domain, cell.as_vec3() + site.offset());
        Self([0, 1, 2].map(|axis| cells.iter().map(|cell| position(cell)[axis]).collect()))
    }

    fn evaluate(&self, field: &Field) -> Result<Vec<f32>, NonFinite> {
        let mut results = vec![0.0; self.0[0].len()];
        let row = Row { position: self.0.each_ref().map(Vec::as_slice), ..Row::default() };
        field.evaluate_row(&row, [&mut results])?;
        Ok(results)
    }
}

/// How much of a cell a moving shape covers during a step.
#[derive(Clone, Copy, Default)]
struct Share {
    most: f32,
    mean: f32,
}

/// The share of each cell in a box.
struct Cover {
    low: IVec3,
    high: IVec3,
    shares: Vec<Share>,
}

impl Cover {
    fn new(domain: &Domain, [from, to]: &[PlacedShape; 2]) -> Self {
        // Placements a cell apart overlap, so a trail has no gaps.
        let count =
            ((travel(from, to) / domain.cell_size).ceil() as u32).clamp(1, MOST_PLACEMENTS) as f32;
        let placements: Vec<_> =
            (1..=count as u32).map(|index| from.between(to, index as f32 / count)).collect();
        let boxes: Vec<_> =
            placements.iter().map(|shape| cells_near(domain, shape.bounds(), 1.0)).collect();
        let (low, high) = (boxes.iter().copied())
            .reduce(|(low, high), next| (low.min(next.0), high.max(next.1)))
            .expect("there is a placement");
        let shares = vec![Share::default(); (high - low).as_usizevec3().element_product()];
        let mut cover = Self { low, high, shares };
        for (shape, (low, high)) in placements.iter().zip(boxes) {
            for (cell, share) in indices(low, high).zip(covered_shares(domain, shape, low, high)) {
                let index = cover.index(cell);
                let Share { most, mean } = cover.shares[index];
                cover.shares[index] = Share { most: most.max(share), mean: mean + share / count };
            }
        }
        cover
    }

    fn index(&self, cell: IVec3) -> usize {
        let (offset, size) =
            ((cell - self.low).as_usizevec3(), (self.high - self.low).as_usizevec3());
        (offset.z * size.y + offset.y) * size.x + offset.x
    }

    fn at(&self, cell: IVec3) -> Share {
        let is_inside = cell.cmpge(self.low).all() && cell.cmplt(self.high).all();
        if is_inside { self.shares[self.index(cell)] } else { Share::default() }
    }
}

/// The share of each cell from `low` to `high` that lies inside a shape.
fn covered_shares(domain: &Domain, shape: &PlacedShape, low: IVec3, high: IVec3) -> Vec<f32> {
    shape.prepare(domain.cell_size);
    let distance = |at: Vec3| shape.signed_distance(world(domain, at)) / domain.cell_size;
    let each_cell = |share: &(dyn Fn(Vec3) -> f32 + Sync)| -> Vec<f32> {
        let plane =
            |z: i32| indices(low.with_z(z), high.with_z(z + 1)).map(|cell| share(cell.as_vec3()));
        (low.z..high.z).into_par_iter().flat_map_iter(plane).collect()
    };
    let volume = shape.volume() / domain.cell_size.powi(3);
    if volume > 0.0 && shape.thickness() >= 1.5 * domain.cell_size {
        // A distance takes the surface to be flat. Asking in each eighth of a cell keeps edges
        // and corners from counting as more than they are.
        let eighth = |at: Vec3| (0.5 - 2.0 * distance(at)).clamp(0.0, 1.0) / 8.0;
        return each_cell(&|center| match distance(center) {
            far if far.abs() >= 1.0 => f32::from(far < 0.0),
            _ => (0..8).map(|index| eighth(center + 0.5 * corner(index).as_vec3() - 0.25)).sum(),
        });
    }

    // A thinner shape can slip between the centres. Every point is within a cell of some centre,
    // so its volume is shared among those. A sheet, which has none, counts as one cell thick.
    let nearness = each_cell(&|center| (1.0 - distance(center)).clamp(0.0, 1.0));
    let (min, max) = shape.bounds();
    let inside = (max.min(domain.max()) - min.max(domain.min)) / (max - min);
    let inside = Vec3::select(max.cmpgt(min), inside.max(Vec3::ZERO), Vec3::ONE).element_product();
    let scale = if volume > 0.0 { volume * inside / nearness.iter().sum::<f32>() } else { 1.0 };
    nearness.into_iter().map(|nearness| nearness * scale.min(1.0)).collect()
}
