//! The detail's own kernels against plain twins and exact answers.

use glam::{Mat3, Vec3};

use super::eddies::strain_row;
use super::ways::Ways;
use super::*;
use crate::grid::Interpolation;
use crate::grid::arena::PatchBox;
use crate::grid::block::Block;
use crate::grid::dense::{Beyond, LANES, Site};
use crate::simd::{level, levels};
use crate::solver::fixtures::{HALF_OPEN, domain, random_fields};
use crate::solver::plain::{self, Grid};

const CELL: f32 = 0.1;

/// Air that moves at `velocity`, a function of metres, and is full of smoke.
fn flowing(cells: [usize; 3], velocity: impl Fn(Vec3) -> Vec3) -> Fields {
    let domain = domain(cells, [[true; 2]; 3]);
    let mut fields = Fields::new(domain.tiling(), &[Channel::Density, Channel::Temperature]);
    fields[Channel::Density].set(domain.bounds.indices().map(|cell| (cell, 1.0)).collect());
    for (axis, grid) in fields.velocity.iter_mut().enumerate() {
        let site = Site::Face(axis);
        let value =
            |face: IVec3| (face, velocity((face.as_vec3() + 0.5 + site.offset()) * CELL)[axis]);
        grid.set(domain.bounds.at(site).indices().map(value).collect());
    }
    fields
}

/// With no solids.
fn trace(flow: &mut CoarseFlow, level: Level, fields: &Fields, dt: f32) {
    let (speeds, solid) =
        (Speeds::of(level, &fields.velocity), CellMask::empty(fields.tiling.bounds));
    flow.trace(level, (fields, &speeds), &solid, dt).unwrap();
}

fn flow(coarse: Domain, scale: u32, turbulence: f32) -> (Voxels, CoarseFlow) {
    let voxels = Voxels { coarse, scale: scale as i32 };
    (voxels, CoarseFlow::new(voxels, DetailSettings { scale, turbulence, seed: 3 }))
}

/// In voxels, for every voxel in memory order.
fn all_ways(voxels: Voxels, flow: &CoarseFlow, level: Level) -> [Grid; 3] {
    let (mut ways, mut patches) = (Ways::default(), [(); 3].map(|()| Patches::default()));
    for place in voxels.block().places() {
        flow.find_ways(level, place, &mut ways);
        for (patches, ways) in patches.iter_mut().zip(*ways.by_axis) {
            patches.0.insert(place, PatchBox::of(&ways[..]));
        }
    }
    patches.map(|it| Grid::from_fn(voxels.block().high, Beyond::NEAREST, |voxel| it.at(voxel)))
}

fn vector(grids: &[Grid; 3], voxel: IVec3) -> Vec3 {
    Vec3::from(grids.each_ref().map(|grid| grid.at(voxel)))
}

#[test]
fn carrying_patches_matches_its_plain_twin() {
    for (cells, scale, dt) in [([9, 6, 7], 3, 0.1), ([1, 11, 2], 2, 0.4), ([5, 3, 3], 7, 0.25)] {
        let fields = random_fields(cells, 7).to_patches(&domain(cells, HALF_OPEN));
        let (voxels, mut flow) = flow(domain(cells, HALF_OPEN), scale, 1.0);
        let (solid, extent) = (CellMask::empty(fields.tiling.bounds), voxels.block().high);
        trace(&mut flow, level(), &fields, dt);

        // Smoke with an edge, so that some patches are absent.
        let value = |at: IVec3| (at.as_vec3().dot(Vec3::new(0.9, 0.4, 1.3))).sin().abs();
        let before = Grid::from_fn(extent, Beyond { zero: HALF_OPEN }, |at| {
            if at.y < 13 { value(at) } else { 0.0 }
        });
        let (smoky, mut smoke) =
            (Vec::from_iter(voxels.block().indices().filter(|at| at.y < 13)), Patches::default());
        smoke.set(smoky.into_iter().map(|at| (at, before.at(at))).collect());

        let ways = all_ways(voxels, &flow, level());
        let carried = Grid::from_fn(extent, before.beyond, |at| {
            before.sample(extent, at, vector(&ways, at), Interpolation::Cubic).0
        });
        let expected = plain::fade(&carried, 0.9);
        for level in levels() {
            let (smoke, farthest) = (vec![(&smoke, 0.9)], 10.0 * scale as f32);
            let carry = Carry { level, voxels, flow: &flow, solid: &solid, smoke, farthest };
            let patches = carry.run().unwrap().into_iter();
            let found = Patches(
                patches.filter_map(|mut it| Some((it.place, it.scalars.pop()??))).collect(),
            );
            for voxel in voxels.block().grown(1).indices() {
                let is_inside = voxel.cmpge(IVec3::ZERO).all() && voxel.cmplt(extent).all();
                let error = found.at(voxel) - if is_inside { expected.at(voxel) } else { 0.0 };
                assert!(error.abs() < 1e-4, "{error} at {voxel} of {cells:?}, {level:?}");
            }
        }
    }
}

#[test]
fn the_ways_of_a_parabolic_shear_match_their_exact_twin_at_every_scale() {
    let velocity = |at: Vec3| Vec3::new(1.0 + 0.5 * at.z, 0.0, 0.0) + Vec3::X * at.y * at.y;
    let fields = flowing([10; 3], velocity);
    for (scale, level) in (2..=8).zip(levels().into_iter().cycle()) {
        let (voxels, mut flow) = flow(domain([10; 3], [[true; 2]; 3]), scale, 0.0);
        trace(&mut flow, level, &fields, 0.05);
        let (ways, size) = (all_ways(voxels, &flow, level), CELL / scale as f32);
        for voxel in voxels.block().grown(-3 * voxels.scale).indices() {
            let expected = velocity((voxel.as_vec3() + 0.5) * size) * -0.05 / size;
            assert!(vector(&ways, voxel).abs_diff_eq(expected, 1e-4), "{voxel} at scale {scale}");
        }
    }
}

#[test]
fn strain_matches_its_exact_twin_and_leaves_out_turning_and_swelling() {
    let turn = Mat3::from_cols_array(&[0.0, 2.0, -1.0, -2.0, 0.0, 3.0, 1.0, -3.0, 0.0]);
    let strain = Mat3::from_cols_array(&[1.0, 2.0, 0.0, 2.0, -3.0, -1.0, 0.0, -1.0, 2.0]);
    let expected = (2.0 * strain.to_cols_array().map(|it| it * it).iter().sum::<f32>()).sqrt();
    let fields = flowing([13, 3, 3], |at| (turn + strain) * at + 4.0 * at);
    let flow = fields.flow_in(Place::new(IVec3::ZERO)).unwrap();
    for level in levels() {
        let mut found = [[0.0; LANES]; 2];
        fearless_simd::dispatch!(level, simd => strain_row(simd, &flow, IVec3::ONE, CELL, &mut found));
        assert!(
            found.as_flattened()[..11].iter().all(|it| (it - expected).abs() < 1e-3),
            "{found:?}"
        );
    }
}

/// The eddies' own velocity in each step of a sheared wind, at the voxels of a block.
fn eddy_velocities(fps: f32, seconds: f32, block: Block) -> Vec<Vec<Vec3>> {
    let cells = [32, 8, 8];
    let fields = flowing(cells, |at| Vec3::X * (3.0 + 6.0 * (at.y - 0.4)));
    let coarse = domain(cells, [[true; 2]; 3]);
    let [(voxels, mut calm), (_, mut stirred)] = [0.0, 1.0].map(|it| flow(coarse, 4, it));
    trace(&mut calm, level(), &fields, fps.recip());
    let calm = all_ways(voxels, &calm, level());
    let step = |_| {
        trace(&mut stirred, level(), &fields, fps.recip());
        let ways = all_ways(voxels, &stirred, level());
        block.indices().map(|at| (vector(&calm, at) - vector(&ways, at)) * fps).collect()
    };
    (0..(fps * seconds) as u32).map(step).collect()
}

fn mean_product(one: &[Vec3], other: &[Vec3]) -> f32 {
    one.iter().zip(other).map(|(one, other)| one.dot(*other)).sum::<f32>() / one.len() as f32
}

#[test]
fn eddies_neither_pop_nor_pulse_nor_swim_at_24_or_60_frames_a_second() {
    // Two layers at the middle, where the wind is 120 voxels a second.
    let block = Block { low: IVec3::new(48, 15, 4), high: IVec3::new(120, 17, 28) };
    let strengths = [(24.0, 5), (60.0, 2)].map(|(fps, voxels_a_frame): (f32, usize)| {
        let steps = eddy_velocities(fps, 4.0, block);
        let settled = &steps[2 * fps as usize..];
        let strengths: Vec<_> = settled.iter().map(|it| mean_product(it, it).sqrt()).collect();
        let mean = strengths.iter().sum::<f32>() / strengths.len() as f32;
        assert!(strengths.iter().all(|it| (it / mean - 1.0).abs() < 0.25), "{fps}: {strengths:?}");
        for pair in settled.windows(2) {
            let likeness = |apart: usize| {
                let (before, after) = (&pair[0][..pair[0].len() - apart], &pair[1][apart..]);
                let powers = mean_product(before, before) * mean_product(after, after);
                mean_product(before, after) / powers.sqrt()
            };
            let [still, carried] = [0, voxels_a_frame].map(likeness);
            assert!(carried > 0.7 && carried > still + 0.2, "{fps}: {carried} against {still}");
        }
        mean
    });
    assert!((strengths[0] / strengths[1] - 1.0).abs() < 0.15, "{strengths:?}");
}
