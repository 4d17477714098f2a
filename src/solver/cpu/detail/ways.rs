//! Where each voxel's air came from: the solved flow's way, and the eddies'.
//!
//! Both are smooth over several voxels, so they are added on a lattice of nodes, one for each 2³
//! voxels. The eddies are the curl of a potential, taken on that lattice. So they neither gather nor
//! spread smoke, however their strength varies and their coordinates are distorted.

use std::io;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;
use glam::{IVec3, Vec3, Vec3A};

use super::eddies::{Eddies, NODE_SPACING, Turn};
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, PATCH_SIDE, Place};
use crate::grid::dense::{Site, rows};
use crate::grid::patches::{Patch, Patches};
use crate::grid::window::Ghosts;
use crate::scene::physics::DetailSettings;
use crate::solver::cpu::Speeds;
use crate::solver::cpu::tracer::Tracer;
use crate::solver::cpu::traces::Traces;
use crate::solver::cpu::voxels::Voxels;
use crate::solver::fields::Fields;
use crate::solver::mask::{CellMask, corner};
use crate::tasks;

/// In cells. It bounds the window that a patch reads, and the smoke takes more steps to keep to it.
pub(super) const LONGEST_SUBSTEP: f32 = 8.0;
/// No eddy is taken to be more than this many times as strong as their root mean square.
const STRONGEST_EDDY: f32 = 3.0;

const SIDE: usize = PATCH_SIDE as usize;
/// The nodes that a patch's voxels are interpolated from: its own, and one more on each side.
const NODES: usize = SIDE / NODE_SPACING as usize + 2;
/// The curl takes another on each side.
const POTENTIALS: usize = NODES + 2;

/// The flow of one step, on the solver's cells.
pub(super) struct CoarseFlow {
    voxels: Voxels,
    /// From each cell's centre back to where its air was, in cells.
    ways: [Patches; 3],
    pub eddies: Option<Eddies>,
}

/// One patch's ways, in voxels, and the work space that they are made in.
pub(super) struct Ways {
    pub by_axis: Box<[Patch; 3]>,
    flows: [Vec<[f32; 4]>; 2],
    eddies: [Vec<[f32; 8]>; 2],
    potentials: Vec<Vec3A>,
}

impl Default for Ways {
    fn default() -> Self {
        let (flows, eddies, potentials) = Default::default();
        Self { by_axis: bytemuck::zeroed_box(), flows, eddies, potentials }
    }
}

impl CoarseFlow {
    pub fn new(voxels: Voxels, settings: DetailSettings) -> Self {
        let eddies = (settings.turbulence > 0.0).then(|| Eddies::new(settings));
        Self { voxels, ways: Default::default(), eddies }
    }

    /// Follows the velocity back for `dt` seconds.
    pub fn trace(
        &mut self,
        level: Level,
        (fields, speeds): (&Fields, &Speeds),
        solid: &CellMask,
        dt: f32,
    ) -> io::Result<()> {
        let (tiling, cell_size) = (&fields.tiling, self.voxels.coarse.cell_size);
        let tracer = Tracer {
            level,
            tiling,
            flow: &fields.velocity,
            speeds,
            cells_per_speed: -dt / cell_size,
            interpolation: None,
        };
        self.ways = Default::default();
        let patches = tasks::map(&tiling.places, |&place| -> io::Result<_> {
            let (cells, mut ways) = (tiling.cells(place), PatchBox::many(3));
            let flow = tracer.window(place, cells, tracer.reach(cells), Ghosts::LINEAR)?;
            tracer.each_plane(
                &flow,
                (cells, Site::Center),
                &[],
                &mut Traces::default(),
                &mut |plane, traces| {
                    let (first, step) = plane.packets();
                    for packet in 0..plane.stretch.len() {
                        for (patch, ways) in ways.iter_mut().zip(traces.displacements(packet)) {
                            patch.packets_mut()[first + packet * step] =
                                ways.map(|way| way.clamp(-LONGEST_SUBSTEP, LONGEST_SUBSTEP));
                        }
                    }
                },
            );
            ways.iter_mut().for_each(|patch| patch.clip(place, cells));
            Ok(ways)
        });
        self.ways = Patches::of_each(&tiling.places, patches)?;
        if let Some(eddies) = &mut self.eddies {
            eddies.advance(level, (fields, solid), &self.ways, [cell_size, dt])?;
        }
        Ok(())
    }

    /// The voxels that a patch's air may have come from. It is much quicker than the ways.
    pub fn upstream(&self, place: Place) -> Block {
        let cells = self.voxels.cells_under(place.block().grown(self.voxels.scale));
        let range = |grid: &Patches| {
            let mut range = [f32::MAX, f32::MIN];
            for place in cells.places() {
                let (patch, part) = (grid.patch(place), cells.within(place.block()));
                for &value in part.row_starts().flat_map(|first| patch.row(first, part.size().x)) {
                    range = [range[0].min(value), range[1].max(value)];
                }
            }
            range
        };
        let stir = self.eddies.as_ref().map_or(0.0, |it| STRONGEST_EDDY * range(&it.stirs)[1]);
        let ranges = self.ways.each_ref().map(range);
        let [least, most] = [0, 1].map(|side| Vec3::from(ranges.map(|range| range[side])));
        let (own, scale) = (place.block(), self.voxels.scale as f32);
        Block {
            low: own.low + ((least - stir) * scale).floor().as_ivec3(),
            high: own.high + ((most + stir) * scale).ceil().as_ivec3(),
        }
    }

    pub fn find_ways(&self, level: Level, place: Place, ways: &mut Ways) {
        dispatch!(level, simd => find_ways(simd, self, place, ways));
    }
}

#[simd]
fn find_ways<S: Simd>(_simd: S, flow: &CoarseFlow, place: Place, ways: &mut Ways) {
    let voxels = &flow.voxels;
    let (first, scale) = (place.block().low / NODE_SPACING, voxels.scale as f32);
    let lines =
        [0, 1, 2].map(|axis| Line::<NODES>::new(voxels, axis, first[axis] - 1, catmull_rom));
    let grids = patches_under(&lines, flow.ways.each_ref());
    let way = |patch: usize, at: usize, signs: [f32; 3]| {
        let way = |axis: usize| grids[patch][axis][at] * signs[axis] * scale;
        [way(0), way(1), way(2), 0.0]
    };
    to_nodes(&lines, way, &mut ways.flows);

    if let Some(eddies) = &flow.eddies {
        let lines = [0, 1, 2].map(|axis| Line::new(voxels, axis, first[axis] - 2, b_spline));
        let [[a, b, c], [d, e, f]] = &eddies.offsets;
        let grids = patches_under(&lines, [a, b, c, &eddies.stirs, d, e, f]);
        // The potential is zero on a wall, so no eddy crosses it.
        let read = |patch: usize, at: usize, [x, y, z]: [f32; 3]| {
            let [a, b, c, stirs, d, e, f] = grids[patch];
            [a[at], b[at], c[at], stirs[at] * x * y * z, d[at], e[at], f[at], 0.0]
        };
        to_nodes::<8, POTENTIALS>(&lines, read, &mut ways.eddies);
        find_potentials(eddies, first - 2, scale, &ways.eddies[0], &mut ways.potentials);
        add_curl(&ways.potentials, &mut ways.flows[0]);
    }
    to_voxels(&ways.flows[0], &mut ways.by_axis);
}

/// Goes through the samples, so the flow is not slowed where it is narrow.
fn catmull_rom(t: f32) -> [f32; 4] {
    let u = 1.0 - t;
    [
        -0.5 * t * u * u,
        1.0 + t * t * (1.5 * t - 2.5),
        1.0 + u * u * (1.5 * u - 2.5),
        -0.5 * u * t * t,
    ]
}

/// Has a smooth slope, so the curl shows no trace of the cells.
fn b_spline(t: f32) -> [f32; 4] {
    let u = 1.0 - t;
    let inner = |t: f32| 4.0 + t * t * (3.0 * t - 6.0);
    [u * u * u, inner(t), inner(u), t * t * t].map(|weight| weight / 6.0)
}

/// Along one axis: some cells in a row, and how a row of nodes is interpolated from them.
struct Line<const COUNT: usize> {
    /// The first of the two patches that they may lie in.
    patch: i32,
    /// Each is counted from that patch's side, and is read with a sign, which is negative for the
    /// mirror image that lies past a wall.
    cells: Vec<(usize, f32)>,
    /// For each node, the place in `cells` of the first of its four, and their weights.
    taps: [(usize, [f32; 4]); COUNT],
}

impl<const COUNT: usize> Line<COUNT> {
    fn new(voxels: &Voxels, axis: usize, first: i32, weights: fn(f32) -> [f32; 4]) -> Self {
        // In whole numbers, so that two patches give a node that they share the same weights.
        let parts = 2 * voxels.scale;
        let of_node = |nth: usize| {
            let center = (2 * (first + nth as i32) + 1) * NODE_SPACING - voxels.scale;
            (center.div_euclid(parts) - 1, center.rem_euclid(parts) as f32 / parts as f32)
        };
        let lowest = of_node(0).0;
        let (Block { low, high }, open) = (voxels.coarse.bounds, voxels.coarse.open[axis]);
        let (low, high) = (low[axis], high[axis]);
        let reflected = |cell: i32| match cell {
            _ if cell < low && !open[0] => ((2 * low - 1 - cell).min(high - 1), -1.0),
            _ if cell >= high && !open[1] => ((2 * high - 1 - cell).max(low), -1.0),
            _ => (cell.clamp(low, high - 1), 1.0),
        };
        let cells = (lowest..of_node(COUNT - 1).0 + 4).map(reflected);
        let patch = cells.clone().map(|(cell, _)| cell.div_euclid(PATCH_SIDE)).min().unwrap_or(0);
        Self {
            patch,
            cells: cells.map(|(cell, sign)| ((cell - patch * PATCH_SIDE) as usize, sign)).collect(),
            taps: std::array::from_fn(of_node)
                .map(|(cell, share)| ((cell - lowest) as usize, weights(share))),
        }
    }
}

/// Each of some grids in the eight patches that the lines' cells may lie in; x runs fastest.
fn patches_under<'a, const N: usize, const COUNT: usize>(
    lines: &[Line<COUNT>; 3],
    grids: [&'a Patches; N],
) -> [[&'a Patch; N]; 8] {
    let first = IVec3::from(lines.each_ref().map(|line| line.patch));
    std::array::from_fn(|nth| grids.map(|grid| grid.patch(Place::new(first + corner(nth as i32)))))
}

/// Interpolates what `read` gives for cells, each as one of those patches and an offset, an axis at a
/// time. The nodes end up in `buffers[0]`.
#[inline(always)]
fn to_nodes<const N: usize, const COUNT: usize>(
    lines: &[Line<COUNT>; 3],
    read: impl Fn(usize, usize, [f32; 3]) -> [f32; N],
    buffers: &mut [Vec<[f32; N]>; 2],
) {
    let [values, spare] = buffers;
    let [width, height, depth] = lines.each_ref().map(|line| line.cells.len());
    values.resize(width * height * depth, [0.0; N]);
    let mut rows = values.chunks_exact_mut(width);
    for &(z, z_sign) in &lines[2].cells {
        for (&(y, y_sign), row) in lines[1].cells.iter().zip(&mut rows) {
            let (patch, start) = (z / SIDE * 4 + y / SIDE * 2, (z % SIDE * SIDE + y % SIDE) * SIDE);
            for (value, &(x, x_sign)) in row.iter_mut().zip(&lines[0].cells) {
                *value = read((patch + x / SIDE) % 8, start + x % SIDE, [x_sign, y_sign, z_sign]);
            }
        }
    }
    for (line, stride) in lines.iter().zip([1, COUNT, COUNT * COUNT]) {
        let layers = values.chunks_exact(line.cells.len() * stride);
        spare.resize(layers.len() * COUNT * stride, [0.0; N]);
        for (sources, results) in layers.zip(spare.chunks_exact_mut(COUNT * stride)) {
            for (&(first, weights), results) in
                line.taps.iter().zip(results.chunks_exact_mut(stride))
            {
                let sources = &sources[first * stride..][..4 * stride];
                for (nth, result) in results.iter_mut().enumerate() {
                    let tap = |tap: usize| sources[tap * stride + nth];
                    *result = weighed([tap(0), tap(1), tap(2), tap(3)], weights);
                }
            }
        }
        std::mem::swap(values, spare);
    }
}

#[inline(always)]
fn weighed<const N: usize, const TAPS: usize>(
    samples: [[f32; N]; TAPS],
    weights: [f32; TAPS],
) -> [f32; N] {
    let mut sums = [0.0; N];
    for (samples, weight) in samples.iter().zip(weights) {
        for (sum, sample) in sums.iter_mut().zip(samples) {
            *sum += sample * weight;
        }
    }
    sums
}

/// In voxels × nodes. Each of `nodes` has a set's offset, the stir, and the other set's offset.
#[inline(always)]
fn find_potentials(
    eddies: &Eddies,
    first: IVec3,
    scale: f32,
    nodes: &[[f32; 8]],
    potentials: &mut Vec<Vec3A>,
) {
    let (turns, nodes_per_cell) = (eddies.turns(), scale / NODE_SPACING as f32);
    potentials.resize(nodes.len(), Vec3A::ZERO);
    let lines = potentials.chunks_exact_mut(POTENTIALS).zip(nodes.chunks_exact(POTENTIALS));
    for ((potentials, nodes), (y, z)) in lines.zip(rows(IVec3::splat(POTENTIALS as i32))) {
        let mut own = (first + IVec3::new(0, y, z)).as_vec3a();
        for (potential, node) in potentials.iter_mut().zip(nodes) {
            *potential = Vec3A::ZERO;
            for (Turn { weight, shift }, offset) in turns.into_iter().zip(node.as_chunks::<4>().0) {
                let offset = Vec3A::from_vec4((*offset).into()) * nodes_per_cell;
                *potential += eddies.potential.at(own + shift + offset) * weight;
            }
            *potential *= node[3] * scale;
            own += Vec3A::X;
        }
    }
}

#[inline(always)]
fn add_curl(potentials: &[Vec3A], ways: &mut [[f32; 4]]) {
    const STRIDES: [usize; 3] = [1, POTENTIALS, POTENTIALS * POTENTIALS];
    for (row, ways) in ways.chunks_exact_mut(NODES).enumerate() {
        let first = 1 + (1 + row % NODES) * STRIDES[1] + (1 + row / NODES) * STRIDES[2];
        for (index, way) in (first..).zip(ways) {
            let slope =
                |axis: usize| potentials[index + STRIDES[axis]] - potentials[index - STRIDES[axis]];
            let (dx, dy, dz) = (slope(0), slope(1), slope(2));
            way[0] += 0.5 * (dy.z - dz.y);
            way[1] += 0.5 * (dz.x - dx.z);
            way[2] += 0.5 * (dx.y - dy.x);
        }
    }
}

/// A voxel lies a quarter of the way from its node to the next, on the parabola through three.
#[inline(always)]
fn to_voxels(nodes: &[[f32; 4]], by_axis: &mut [Patch; 3]) {
    #[inline(always)]
    fn between<const N: usize>(node: impl Fn(usize) -> [f32; N], voxel: usize) -> [f32; N] {
        const WEIGHTS: [[f32; 3]; 2] = [[0.15625, 0.9375, -0.09375], [-0.09375, 0.9375, 0.15625]];
        weighed([node(voxel / 2), node(voxel / 2 + 1), node(voxel / 2 + 2)], WEIGHTS[voxel % 2])
    }
    let mut lines = [[[0.0; SIDE]; NODES * NODES]; 3];
    for (row, nodes) in nodes.as_chunks::<NODES>().0[..NODES * NODES].iter().enumerate() {
        let ways: [_; SIDE] = std::array::from_fn(|x| between(|node| nodes[node], x));
        for (axis, lines) in lines.iter_mut().enumerate() {
            lines[row].iter_mut().zip(&ways).for_each(|(way, ways)| *way = ways[axis]);
        }
    }
    for (lines, ways) in lines.iter().zip(by_axis) {
        let mut planes = [[[0.0; SIDE]; SIDE]; NODES];
        for (z, plane) in planes.iter_mut().enumerate() {
            for (y, row) in plane.iter_mut().enumerate() {
                *row = between(|node| lines[z * NODES + node], y);
            }
        }
        for (row, ways) in ways.as_chunks_mut::<SIDE>().0.iter_mut().enumerate() {
            *ways = between(|node| planes[node][row % SIDE], row / SIDE);
        }
    }
}
