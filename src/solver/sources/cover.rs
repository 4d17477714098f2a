//! How much of each cell a moving shape covers during a step.

use glam::{IVec3, Vec3};

use super::{cells_near, travel, world};
use crate::grid::block::{Block, Place};
use crate::scene::physics::Domain;
use crate::shape::PlacedShape;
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
    placements: Vec<Placement>,
}

struct Placement {
    shape: PlacedShape,
    near: Block,
    /// For a shape that can slip between the centres: what turns a cell's nearness into its share.
    thin_scale: Option<f32>,
}

/// The share of each cell in a block.
pub(super) struct Shares {
    pub cells: Block,
    shares: Vec<Share>,
}

impl<'a> Cover<'a> {
    /// Placements a cell apart overlap, so a trail has no gaps.
    pub(in crate::solver) fn poses(
        domain: &Domain,
        [from, to]: &[PlacedShape; 2],
    ) -> Vec<PlacedShape> {
        let count = ((travel(from, to) / domain.cell_size).ceil() as u32).clamp(1, MOST_PLACEMENTS);
        (1..=count).map(|index| from.between(to, index as f32 / count as f32)).collect()
    }

    pub(super) fn new(domain: &'a Domain, path: &[PlacedShape; 2]) -> Self {
        let poses = Self::poses(domain, path);
        poses.iter().for_each(|shape| shape.prepare(domain.cell_size));
        Self {
            domain,
            placements: poses.into_iter().map(|it| Placement::new(domain, it)).collect(),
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

    /// Of one of those patches, and for its faces of the cells below it.
    pub(super) fn shares(&self, place: Place, with_faces: bool) -> Shares {
        let wanted = Block { low: place.block().low - i32::from(with_faces), ..place.block() };
        let parts = self.placements.iter().map(|it| (it, it.near.within(wanted)));
        let parts = Vec::from_iter(parts.filter(|(_, part)| !part.is_empty()));
        let cells = parts.iter().map(|it| it.1).reduce(Block::with).expect("it touches the patch");
        let mut shares = Shares { cells, shares: vec![Share::default(); cells.count() as usize] };
        for (placement, part) in parts {
            for cell in part.indices() {
                let (index, share) = (shares.index(cell), placement.share(self.domain, cell));
                let Share { most, mean } = shares.shares[index];
                let mean = mean + share / self.placements.len() as f32;
                shares.shares[index] = Share { most: most.max(share), mean };
            }
        }
        shares
    }
}

impl Shares {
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
        let (min, max) = shape.bounds();
        let volume = shape.volume() / domain.cell_size.powi(3);
        let is_thin = !(volume > 0.0 && shape.thickness() >= 1.5 * domain.cell_size);
        let near = cells_near(domain, (min, max), 1.0);
        // A sheet, which has no volume, counts as one cell thick.
        let mut placement = Self { shape, near, thin_scale: is_thin.then_some(1.0) };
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
