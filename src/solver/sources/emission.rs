//! An emitter as the cells and faces that it changes.

use std::collections::BTreeMap;

use glam::{Affine3A, IVec3, Vec3};

use super::cover::{Cover, Share, Shares};
use super::span::Span;
use crate::channel::Channel;
use crate::expr::{Field, NonFinite, PointInput, Row};
use crate::force;
use crate::grid::block::Place;
use crate::grid::dense::Site;
use crate::particles::Deposit;
use crate::scene::physics::{Domain, Emitter};
use crate::shape::PlacedShape;
use crate::solver::geometry::world;
use crate::solver::mask::Run;
use crate::tasks;

/// Patches of noise across the emitter's narrowest part.
const NOISE_PATCHES: f32 = 2.5;
/// How many times a second the noise changes.
const NOISE_RATE: f32 = 3.0;
/// The noise's value at which its whole effect is reached: about twice its RMS.
const NOISE_PEAK: f32 = 0.3;
/// Fuel and flame come in patches of their own, from each of which a tongue rises.
const TONGUES: f32 = 4.5;

/// An emitter during a step.
#[derive(Clone, PartialEq)]
pub(in crate::solver) struct Emission {
    pub emitter: Emitter,
    pub path: [PlacedShape; 2],
    /// That its noise reads.
    pub time: f32,
    /// Takes the way that a point of it goes to the velocity that its air inherits, in 1/s.
    pub inherited_per_metre: f32,
}

impl Emission {
    pub(in crate::solver) fn at_rest(emitter: Emitter) -> Self {
        let path = [emitter.shape.clone(), emitter.shape.clone()];
        Self { emitter, path, time: 0.0, inherited_per_metre: 0.0 }
    }

    /// What is left of it for the detail, which has no flow of its own.
    pub(in crate::solver) fn of_scalars(&self) -> Self {
        let emitter =
            Emitter { velocity: None, expansion: Field::scalar(0.0), ..self.emitter.clone() };
        Self { emitter, inherited_per_metre: 0.0, ..self.clone() }
    }
}

/// Each cell and each face appears once, in the order of the patches.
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
    pub(in crate::solver) fn new(domain: &Domain, emission: &Emission) -> Result<Self, NonFinite> {
        let Emission { emitter, path, time, inherited_per_metre } = emission;
        let (cover, values) = (Cover::new(domain, path), Values::new(emitter, *time));
        let has_faces = values.velocity.is_some();
        let ways = (*inherited_per_metre > 0.0).then(|| cover.ways());
        let inherited =
            |point| ways.as_ref().map_or(Vec3::ZERO, |way| way(point) * inherited_per_metre);
        let patch = |&place: &Place| {
            let shares = Covered::new(&cover, emission, place);
            let own = shares.whole.cells.within(place.block()).indices();
            let mut stamp =
                values.in_cells(domain, &shares, own.filter(|&it| shares.touches(it)).collect())?;
            if let Some(velocity) = &values.velocity {
                for (axis, faces) in stamp.faces.iter_mut().enumerate() {
                    let own = (&velocity[axis], &inherited as &dyn Fn(Vec3) -> Vec3);
                    *faces = gripped_faces(domain, (&shares.whole, &path[1]), own, axis, place)?;
                }
            }
            Ok(stamp)
        };
        let patches = tasks::map(&cover.places(has_faces), patch);
        let patches: Vec<Self> = patches.into_iter().collect::<Result<_, NonFinite>>()?;
        let scalar = |&(channel, _): &_| (channel, joined(&patches, |it| &it.scalars[&channel]));
        Ok(Self {
            cells: joined(&patches, |patch| &patch.cells),
            scalars: values.scalars.iter().map(scalar).collect(),
            expansion: joined(&patches, |patch| &patch.expansion),
            expansion_in_air: values.expansion_in_air,
            faces: [0, 1, 2].map(|axis| joined(&patches, |patch| &patch.faces[axis])),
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

/// One list of each patch, end to end. A list that grew as it went could take twice the memory.
fn joined<T: Copy>(patches: &[Stamp], list: impl Fn(&Stamp) -> &[T]) -> Vec<T> {
    patches.iter().map(list).collect::<Vec<_>>().concat()
}

/// An emitter's shares of a patch's cells.
struct Covered {
    whole: Shares,
    /// For fog, the values of those scalars that it has grids for.
    own: BTreeMap<Channel, Shares>,
}

impl Covered {
    fn new(cover: &Cover, Emission { emitter, path, .. }: &Emission, place: Place) -> Self {
        let shares = |channel| cover.shares(place, emitter.velocity.is_some(), channel);
        let fogs = || path.iter().filter_map(PlacedShape::fog);
        let given = emitter.scalars.keys().filter(|&&channel| fogs().any(|fog| fog.has(channel)));
        let own = BTreeMap::from_iter(given.map(|&channel| (channel, shares(channel))));
        let whole = own
            .get(&Channel::Density)
            .map_or_else(|| shares(Channel::Density), Shares::at_most_whole);
        Self { whole, own }
    }

    fn touches(&self, cell: IVec3) -> bool {
        self.whole.at(cell).most > 0.0 || self.own.values().any(|it| it.at(cell).most != 0.0)
    }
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
        covered: &Covered,
        cells: Vec<IVec3>,
    ) -> Result<Stamp, NonFinite> {
        let points = Points::new(domain, &cells, Site::Center);
        let shares: Vec<_> = cells.iter().map(|&cell| covered.whole.at(cell)).collect();
        let mut stamp = Stamp::default();
        let left = [points.evaluate(&self.left[0])?, points.evaluate(&self.left[1])?];
        for (channel, [level, rate]) in &self.scalars {
            let left = &left[usize::from(Channel::FIRE.contains(channel))];
            let (levels, rates) = (points.evaluate(level)?, points.evaluate(rate)?);
            let shares = covered.own.get(channel).unwrap_or(&covered.whole);
            let given = |(index, share): (usize, Share)| match channel.is_tint() {
                true => [levels[index].clamp(0.0, 1.0), 0.0],
                false => [
                    levels[index] * left[index] * share.most,
                    rates[index] * left[index] * share.mean,
                ],
            };
            stamp.scalars.insert(
                *channel,
                cells.iter().map(|&it| shares.at(it)).enumerate().map(given).collect(),
            );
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

/// `last` is the shape at the end of its path. Its air has a velocity of its own, and inherits one.
fn gripped_faces(
    domain: &Domain,
    (cover, last): (&Shares, &PlacedShape),
    (velocity, inherited): (&Field, &dyn Fn(Vec3) -> Vec3),
    axis: usize,
    place: Place,
) -> Result<Vec<EmittedFace>, NonFinite> {
    let site = Site::Face(axis);
    let share = |cell: IVec3| cover.at(domain.bounds.nearest(cell)).most;
    let mut fog = last.fog().map(|fog| fog.velocity(last.to_world(), domain.cell_size));
    let emitted = |face: IVec3| {
        let point = world(domain, face.as_vec3() + site.offset());
        // Fog's velocity holds wherever it has one, however thin its smoke is there.
        let flow = fog.as_mut().map_or(Vec3::ZERO, |flow| flow(point));
        let covered = 0.5 * (share(face) + share(face - IVec3::AXES[axis]));
        let grip = if flow == Vec3::ZERO { covered } else { 1.0 };
        (grip > 0.0).then(|| EmittedFace { face, grip, velocity: (flow + inherited(point))[axis] })
    };
    let mut faces =
        Vec::from_iter(cover.cells.at(site).within(place.block()).indices().filter_map(emitted));
    let own = Points::new(domain, &Vec::from_iter(faces.iter().map(|it| it.face)), site)
        .evaluate(velocity)?;
    faces.iter_mut().zip(own).for_each(|(face, own)| face.velocity += own);
    Ok(faces)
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
