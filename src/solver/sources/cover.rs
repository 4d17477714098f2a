//! How much of each cell a moving shape covers during a step.

use glam::{IVec3, Vec3};

use crate::channel::Channel;
use crate::grid::block::{Block, Place};
use crate::scene::physics::Domain;
use crate::shape::{Deformation, Finding, PlacedShape, Scan};
use crate::solver::geometry::{cells_near, world};
use crate::solver::mask::corner;
use crate::tasks;

/// A fast emitter is placed at most this many times along its path in one step.
const MOST_PLACEMENTS: u32 = 1024;

#[derive(Clone, Copy, Default)]
pub(super) struct Share {
    pub most: f32,
    pub mean: f32,
}

pub(in crate::solver) struct Cover<'a> {
    domain: &'a Domain,
    path: &'a [PlacedShape; 2],
    placements: Vec<Placement>,
}

struct Placement {
    shape: PlacedShape,
    near: Block,
    /// For a shape that can slip between the centres: what turns a cell's nearness into its share.
    thin_scale: Option<f32>,
    scan: Option<Scan>,
}

/// The share of each cell in a block.
pub(super) struct Shares {
    pub cells: Block,
    shares: Vec<Share>,
}

impl<'a> Cover<'a> {
    /// Placements a cell apart overlap, so a trail has no gaps.
    pub(in crate::solver) fn count(domain: &Domain, [from, to]: [&PlacedShape; 2]) -> u32 {
        ((from.travel(to) / domain.cell_size).ceil() as u32).clamp(1, MOST_PLACEMENTS)
    }

    pub(in crate::solver) fn poses(
        domain: &Domain,
        [from, to]: &[PlacedShape; 2],
    ) -> impl Iterator<Item = PlacedShape> {
        let count = Self::count(domain, [from, to]);
        (1..=count).map(move |index| from.between(to, index as f32 / count as f32))
    }

    pub(super) fn new(domain: &'a Domain, path: &'a [PlacedShape; 2]) -> Self {
        let placements = Self::poses(domain, path).map(|it| Placement::new(domain, it)).collect();
        Self { domain, path, placements }
    }

    /// Gives, for a point that it covers, the way that its part there goes along the whole path.
    pub(super) fn ways(&self) -> impl Fn(Vec3) -> Vec3 + Sync {
        let ([from, to], back) = (self.path, self.path[1].carried_to(&self.path[0]));
        let deforming =
            self.placements.iter().rev().filter_map(|Placement { shape, scan, .. }| {
                Some((scan.as_ref()?, shape.deformation(&[(from, -1.0), (to, 1.0)])?))
            });
        let deforming: Vec<(&Scan, Deformation)> = deforming.collect();
        move |point| match deforming.first() {
            None => point - back.transform_point3(point),
            Some((_, last)) => {
                let mut near =
                    deforming.iter().map(|(scan, ways)| (ways, scan.surface_point(point)));
                let (ways, found) = near.find(|it| it.1.is_some()).unwrap_or((last, None));
                ways.at(found)
            }
        }
    }

    /// The patches that it touches, in order. The high faces of its cells may lie in more.
    pub(super) fn places(&self, with_faces: bool) -> Vec<Place> {
        let near = self.placements.iter().map(|it| it.near).filter(|near| !near.is_empty());
        let near = near.map(|near| Block { high: near.high + i32::from(with_faces), ..near });
        let mut places = Vec::from_iter(near.flat_map(Block::places));
        places.sort_unstable();
        places.dedup();
        places
    }

    /// Of one of those patches, and for its faces of the cells below it. For fog they are its values
    /// of a channel.
    pub(super) fn shares(&self, place: Place, with_faces: bool, channel: Channel) -> Shares {
        let wanted = Block { low: place.block().low - i32::from(with_faces), ..place.block() };
        let parts = self.placements.iter().map(|it| (it, it.near.within(wanted)));
        let parts = Vec::from_iter(parts.filter(|(_, part)| !part.is_empty()));
        let cells = parts.iter().map(|it| it.1).reduce(Block::with).expect("it touches the patch");
        let mut shares = Shares { cells, shares: vec![Share::default(); cells.count() as usize] };
        for (placement @ Placement { shape, .. }, part) in parts {
            let mut fog =
                shape.fog().map(|it| it.scalar(channel, shape.to_world(), self.domain.cell_size));
            let cells = part.row_starts().flat_map(|first| {
                let (center, length) = (self.domain.cell_center(first), part.size().x);
                let covered =
                    placement.scan.as_ref().map_or(u32::MAX, |it| it.covered_row(center, length));
                let steps = (0..if covered == 0 { 0 } else { length })
                    .filter(move |step| covered >> step & 1 != 0);
                steps.map(move |step| first + IVec3::X * step)
            });
            for cell in cells {
                let share = match &mut fog {
                    Some(value) => value(self.domain.cell_center(cell)),
                    None => placement.share(self.domain, cell),
                };
                let index = shares.index(cell);
                let Share { most, mean } = shares.shares[index];
                let mean = mean + share / self.placements.len() as f32;
                // Fog may be colder than the air.
                let most = if share.abs() > most.abs() { share } else { most };
                shares.shares[index] = Share { most, mean };
            }
        }
        shares
    }
}

impl Shares {
    /// Fog of density 1 or more covers the whole of a cell.
    pub(super) fn at_most_whole(&self) -> Self {
        let whole = |it: &Share| Share { most: it.most.min(1.0), mean: it.mean.min(1.0) };
        Self { cells: self.cells, shares: self.shares.iter().map(whole).collect() }
    }

    fn index(&self, cell: IVec3) -> usize {
        let (offset, size) = (cell - self.cells.low, self.cells.size());
        ((offset.z * size.y + offset.y) * size.x + offset.x) as usize
    }

    pub(super) fn at(&self, cell: IVec3) -> Share {
        if self.cells.contains(cell) { self.shares[self.index(cell)] } else { Share::default() }
    }
}

impl Placement {
    fn new(domain: &Domain, shape: PlacedShape) -> Self {
        shape.prepare(domain.cell_size);
        let (min, max) = shape.bounds();
        let volume = shape.volume() / domain.cell_size.powi(3);
        let is_thin = !(volume > 0.0 && shape.thickness() >= 1.5 * domain.cell_size);
        let near = cells_near(domain, (min, max), 1.0);
        if shape.deforms() || shape.fog().is_some() {
            let scan =
                || shape.scan(world(domain, Vec3::ZERO), domain.cell_size, Finding::Distances);
            return Self {
                scan: (!near.is_empty()).then(scan).flatten(),
                shape,
                near,
                thin_scale: None,
            };
        }
        // A sheet, which has no volume, counts as one cell thick.
        let mut placement = Self { shape, near, thin_scale: is_thin.then_some(1.0), scan: None };
        if is_thin && volume > 0.0 {
            // Every point is within a cell of some centre, so the volume is shared among those.
            let nearness = tasks::map(&Vec::from_iter(near.places()), |place| -> f32 {
                near.within(place.block()).indices().map(|cell| placement.share(domain, cell)).sum()
            });
            let inside = (max.min(domain.max()) - min.max(domain.min())) / (max - min);
            let inside = Vec3::select(max.cmpgt(min), inside.max(Vec3::ZERO), Vec3::ONE);
            let scale = volume * inside.element_product() / nearness.iter().sum::<f32>();
            placement.thin_scale = Some(scale.min(1.0));
        }
        placement
    }

    fn share(&self, domain: &Domain, cell: IVec3) -> f32 {
        if let Some(scan) = &self.scan {
            let distance = scan.signed_distance(domain.cell_center(cell)) / domain.cell_size;
            return (0.5 - distance).clamp(0.0, 1.0);
        }
        let distance = |at: Vec3| self.shape.signed_distance(world(domain, at)) / domain.cell_size;
        // A distance takes the surface to be flat. Asking in each eighth of a cell keeps edges
        // and corners from counting as more than they are.
        let eighth = |index: i32| {
            let center = cell.as_vec3() + 0.5 * corner(index).as_vec3() - 0.25;
            (0.5 - 2.0 * distance(center)).clamp(0.0, 1.0) / 8.0
        };
        match (distance(cell.as_vec3()), self.thin_scale) {
            (near, Some(scale)) => (1.0 - near).clamp(0.0, 1.0) * scale,
            (far, None) if far.abs() >= 1.0 => f32::from(far < 0.0),
            _ => (0..8).map(eighth).sum(),
        }
    }
}
