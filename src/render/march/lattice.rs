//! The cells in which light is kept: their size, and how well the camera sees each.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use glam::{Affine3A, DAffine3, DVec3, IVec3, Vec3A};

use super::gather::Gatherer;
use super::shadow::Pyramid;
use super::share::Share;
use crate::grid::sparse::{BRICK_SIDE, BRICK_VOXELS, brick_offset, cube};
use crate::render::camera::Ray;
use crate::render::lanes::Rays;
use crate::render::volume::{BRICK_NODES, BrickTree, Density, Node};
use crate::render::world::World;
use crate::tasks;

/// The most that the light cache may take.
pub(super) const CACHE_BYTES: usize = 512 << 20;
/// A brick's nodes, its cells' two numbers, and as much again as its nodes for photons.
const BRICK_BYTES: usize =
    2 * BRICK_NODES * size_of::<Node>() + 2 * BRICK_VOXELS * size_of::<Share>();

/// The lens's middle, and three points of its rim, which see around the edges of thick smoke.
const LENS_POINTS: [[f32; 2]; 4] = [[0.0, 0.0], [1.0, 0.0], [1.0, 1.0 / 3.0], [1.0, 2.0 / 3.0]];

/// A brick's nodes along a Z curve, each with its place on it, so that those in a row are neighbours.
pub(super) static NODES_IN_Z_ORDER: LazyLock<Vec<(u32, IVec3)>> = LazyLock::new(|| {
    let spread = |bits: i32| (0..4).map(|bit| (bits as u32 >> bit & 1) << (3 * bit)).sum::<u32>();
    let place = |node: IVec3| spread(node.x) | spread(node.y) << 1 | spread(node.z) << 2;
    let mut nodes: Vec<_> = cube(BRICK_SIDE + 1).map(|node| (place(node), node)).collect();
    nodes.sort_unstable_by_key(|&(place, _)| place);
    nodes
});

/// A cell's size: a level of the pyramid, or the finest voxels divided along each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Spacing {
    pub level: usize,
    pub divisions: i32,
}

impl Spacing {
    pub fn suited_to(world: &World, pyramid: &Pyramid) -> Self {
        let finest = pyramid.level(0);
        let quality = &world.quality.cells;
        let voxels_allowed = quality.depth / (finest.typical * finest.voxel);
        if voxels_allowed < 1.0 {
            let affordable = (quality.divided_bricks / finest.tree.bricks.len() as f32).cbrt();
            let divisions = voxels_allowed.recip().ceil().min(affordable) as i32;
            return Self { level: 0, divisions: divisions.clamp(1, quality.most_divisions) };
        }
        let (center, radius) = finest.ball();
        let pixel = world.camera.pixel_size_at(world.camera.toward_eye(center).1 - 0.5 * radius);
        let suits = |&level: &usize| {
            let (voxels, bricks) = ((1 << level) as f32, pyramid.level(level).tree.bricks.len());
            let fits = |&(pixels, fewest): &(f32, usize)| {
                voxels * finest.voxel <= pixels * pixel && bricks >= fewest
            };
            voxels <= voxels_allowed && quality.merging.iter().any(fits)
        };
        Self { level: (1..pyramid.levels()).take_while(suits).last().unwrap_or(0), divisions: 1 }
    }

    /// In the finest voxels.
    pub fn voxels(self) -> f32 {
        (1 << self.level) as f32 / self.divisions as f32
    }

    fn coarser(self) -> Self {
        match self.divisions {
            1 => Self { level: self.level + 1, divisions: 1 },
            divisions => Self { level: 0, divisions: divisions - 1 },
        }
    }
}

/// Bricks of 8³ cells, wherever the camera sees smoke. They nest in the bricks of one level.
pub(super) struct Lattice {
    pub spacing: Spacing,
    pub tree: BrickTree,
    pub local_to_world: Affine3A,
    pub world_to_local: Affine3A,
    /// A cell's longest side, in metres.
    pub cell: f32,
    /// For each cell with smoke: the transmittance to the camera from just in front of it.
    pub visibility: Vec<Share>,
    /// For each cell: about how much of the picture it makes.
    pub weight: Vec<Share>,
}

/// A brick's part of a [`Lattice`].
struct SeenBrick {
    index: IVec3,
    visibility: Vec<Share>,
    weight: Vec<Share>,
}

impl Lattice {
    /// With cells of the spacing that is `wanted`, or the next larger ones that fit in `bytes`.
    pub fn new(world: &World, pyramid: &Pyramid, wanted: Spacing, bytes: usize) -> Self {
        let mut spacing = wanted;
        let bricks = loop {
            let is_coarsest = spacing.coarser().level == pyramid.levels();
            let most = if is_coarsest { usize::MAX } else { bytes / BRICK_BYTES };
            match seen_bricks(world, pyramid, spacing, most) {
                Some(bricks) => break bricks,
                None => spacing = spacing.coarser(),
            }
        };
        let base = pyramid.level(spacing.level);
        let tree = BrickTree::new(bricks.iter().map(|brick| (brick.index, 1.0)));
        let local_to_world = brick_to_world(base, spacing, tree.corner);
        let cells = bricks.len() * BRICK_VOXELS;
        let (mut visibility, mut weight) = (Vec::with_capacity(cells), Vec::with_capacity(cells));
        for brick in bricks {
            visibility.extend(brick.visibility);
            weight.extend(brick.weight);
        }
        Self {
            spacing,
            tree,
            local_to_world: local_to_world.as_affine3a(),
            world_to_local: local_to_world.inverse().as_affine3a(),
            cell: base.voxel / spacing.divisions as f32,
            visibility,
            weight,
        }
    }

    /// About how many pixels the smoke covers: a column of cells' weights sums to its alpha.
    pub fn covered_pixels(&self, world: &World) -> f64 {
        let covered = |(slot, weights): (usize, &[Share])| {
            let center =
                self.node_point(self.tree.local_origin(slot), IVec3::splat(BRICK_SIDE / 2));
            let pixel = world.camera.pixel_size_at(world.camera.toward_eye(center).1);
            f64::from(weights.iter().map(|it| it.get()).sum::<f32>() * (self.cell / pixel).powi(2))
        };
        let all = f64::from(world.settings.width) * f64::from(world.settings.height);
        self.weight.chunks(BRICK_VOXELS).enumerate().map(covered).sum::<f64>().min(all)
    }

    /// The bytes that are left for photons' sums, once nodes are made too.
    pub fn spare_bytes(&self) -> usize {
        let used = self.tree.bricks.len() * (BRICK_BYTES - BRICK_NODES * size_of::<Node>());
        CACHE_BYTES.saturating_sub(used)
    }

    /// Where a node of a slot's brick is in the world.
    #[inline]
    pub fn node_point(&self, origin: IVec3, node: IVec3) -> Vec3A {
        self.local_to_world.transform_point3a((origin + node).as_vec3a())
    }
}

/// From cells, counted from a brick's corner, to the world.
fn brick_to_world(base: &Density, spacing: Spacing, index: IVec3) -> DAffine3 {
    let scale = DAffine3::from_scale(DVec3::splat(f64::from(spacing.divisions).recip()));
    base.index_to_world
        * scale
        * DAffine3::from_translation(index.as_dvec3() * f64::from(BRICK_SIDE))
}

/// `None` if there are more than `most`.
fn seen_bricks(
    world: &World,
    pyramid: &Pyramid,
    spacing: Spacing,
    most: usize,
) -> Option<Vec<SeenBrick>> {
    let gatherer = Gatherer { world, pyramid, first_step: spacing.voxels(), sky_guide: None };
    let found = AtomicUsize::new(0);
    let parts = tasks::map(&pyramid.level(spacing.level).tree.bricks, |&parent| {
        let seen = cube(spacing.divisions)
            .filter(|_| found.load(Ordering::Relaxed) <= most && !world.is_cancelled())
            .filter_map(|part| look_at_brick(&gatherer, spacing, parent, part));
        Vec::from_iter(seen.inspect(|_| _ = found.fetch_add(1, Ordering::Relaxed)))
    });
    let bricks = Vec::from_iter(parts.into_iter().flatten());
    (bricks.len() <= most).then_some(bricks)
}

/// One `part` of a `parent` brick of the smoke, if the camera sees any smoke in it.
fn look_at_brick(
    gatherer: &Gatherer,
    spacing: Spacing,
    parent: IVec3,
    part: IVec3,
) -> Option<SeenBrick> {
    let (world, base) = (gatherer.world, gatherer.pyramid.level(spacing.level));
    let (entry, index) = (base.tree.get(parent)?, parent * spacing.divisions + part);
    let to_world = brick_to_world(base, spacing, index).as_affine3a();
    let (scale, camera) = ((spacing.divisions as f32).recip(), &world.camera);
    let (side, quality) = (base.voxel * scale, &world.quality.cells);
    if !camera.sees(to_world.transform_point3a(Vec3A::splat(4.0)), 1.5 * BRICK_SIDE as f32 * side) {
        return None;
    }
    let mut depths = [0.0; BRICK_VOXELS];
    for (cell, depth) in cube(BRICK_SIDE).zip(&mut depths) {
        *depth = side
            * if spacing.divisions == 1 {
                base.cell_mean(entry, cell)
            } else {
                let (doubled, period) = (2 * (part * BRICK_SIDE + cell) + 1, 2 * spacing.divisions);
                let voxel = doubled / period;
                base.read_linear(
                    entry,
                    voxel,
                    (doubled - voxel * period).as_vec3a() * (0.5 * scale),
                )
            };
    }

    let block = quality.visibility_block;
    let lens = if camera.has_aperture() { &LENS_POINTS[..] } else { &LENS_POINTS[..1] };
    let members: Vec<_> = cube(block).map(brick_offset).collect();
    let (mut rays, mut firsts) =
        (Rays::with_capacity(BRICK_VOXELS), Vec::with_capacity(BRICK_VOXELS));
    for &(_, corner) in NODES_IN_Z_ORDER[..BRICK_VOXELS].iter().step_by(members.len()) {
        let first = brick_offset(corner);
        if members.iter().any(|member| depths[first + member] > 0.0) {
            let point = to_world.transform_point3a(corner.as_vec3a() + 0.5 * block as f32);
            for &u in lens {
                let (direction, distance) = camera.toward_lens(point, u.into());
                let head_start = distance.min(quality.head_start * side);
                rays.push(
                    &Ray { origin: point + direction * head_start, direction },
                    distance - head_start,
                );
            }
            firsts.push(first);
        }
    }
    let through =
        gatherer.pyramid.transmittances(&rays.packets, gatherer.step_growth(f32::INFINITY));
    let mut visibility = vec![Share::NONE; BRICK_VOXELS];
    let mut weight = visibility.clone();
    for (first, through) in firsts.into_iter().zip(through.as_flattened().chunks(lens.len())) {
        let through = through.iter().sum::<f32>() / lens.len() as f32;
        let cells = members.iter().map(|member| first + member);
        for cell in cells.filter(|&cell| through > quality.hidden && depths[cell] > 0.0) {
            // The head start is taken to be like the cell. This is near exp(−depth), but never vanishes.
            let depth = depths[cell] * quality.head_start;
            let open = (1.0 + depth * (1.0 + 0.5 * depth.min(3.0))).recip();
            visibility[cell] = Share::new(through);
            weight[cell] = Share::new(through * (depths[cell] * open).max(quality.faintest));
        }
    }
    let is_seen = visibility.iter().any(|&visibility| visibility > Share::NONE);
    is_seen.then_some(SeenBrick { index, visibility, weight })
}
