//! Our own files: read back whole, cut short, and with bytes changed.

use glam::{DAffine3, DVec3, IVec3, Vec3};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg32;

use super::built::{Built, file};
use super::everything;
use crate::format::vdb::values::{ACTIVE_ONLY, ZIP};
use crate::format::vdb::{Precision, decode, encode, round_frame, summarize};
use crate::frame::Frame;
use crate::grid::sparse::{Brick, SparseGrid, Tile};
use crate::grid::voxel::Voxel;

/// Bricks on both sides of zero and in several nodes of each level, from nearly empty to full,
/// and from even to noisy.
pub(super) fn random_frame(seed: u64) -> Frame {
    fn grid<T: Voxel>(random: &mut Pcg32, transform: DAffine3) -> SparseGrid<T> {
        let origins =
            [[0, 0, 0], [8, 0, 0], [-8, 16, 0], [0, -136, 8], [8, 0, 128], [20_000, -8, 0]];
        let bricks = origins.map(|origin| {
            let filled = [0.0, 0.01, 0.25, 0.9, 1.0, 1.0][random.random_range(0..6)];
            let size = [1e-8, 1e-3, 1.0, -1.0, 1e5][random.random_range(0..5)];
            let noise = [0.0, 0.01, 1.0][random.random_range(0..3)];
            let values = std::array::from_fn(|_| {
                let numbers = [(); 3].map(|()| size * (1.0 - noise * random.random::<f32>()));
                bytemuck::cast_slice::<f32, T>(&numbers)[0] * f32::from(random.random_bool(filled))
            });
            Brick { origin: origin.into(), values: Box::new(values) }
        });
        SparseGrid::new(transform, bricks.into(), Vec::new())
    }
    let random = &mut Pcg32::seed_from_u64(seed);
    let turn = DAffine3::from_rotation_y(if seed.is_multiple_of(2) { 0.0 } else { 0.3 });
    let shift = DAffine3::from_translation(DVec3::new(1.0, -2.0, 0.3));
    let transform = shift * turn * DAffine3::from_scale(DVec3::splat(0.01));
    Frame {
        time: random.random(),
        particles: Vec::new(),
        density: grid(random, transform),
        scalars: [("temperature".into(), grid(random, transform))].into(),
        velocity: Some(grid(random, transform)),
        color: Some(grid(random, transform)),
    }
}

fn seeded(cases: u32) -> ProptestConfig {
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    }
}

proptest! {
    #![proptest_config(seeded(48))]

    #[test]
    fn a_frame_read_back_is_the_frame_rounded(seed: u64, is_half: bool) {
        let precision = if is_half { Precision::Half } else { Precision::Float };
        let mut frame = random_frame(seed);
        let file = encode(&frame, precision, "a stamp");
        let (read, warnings) = decode(&file, &everything()).unwrap();
        for brick in frame.density.bricks() {
            let wanted = brick.values[0].clamp(-65504.0, 65504.0);
            let stored = read.density.get(brick.origin);
            // A half has 11 bits, and is spaced at 2⁻²⁴ near zero.
            let is_near = (stored - wanted).abs() <= wanted.abs() / 2048.0 + 3e-8;
            let is_right = if is_half { is_near } else { stored == brick.values[0] };
            prop_assert!(is_right, "{stored} for {wanted}");
        }
        round_frame(&mut frame, precision);
        prop_assert!(read == frame && warnings.is_empty());
        prop_assert!(encode(&frame, precision, "a stamp") == file);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    #[test]
    fn a_changed_file_is_read_or_refused_with_a_cause(
        which in 0..3usize,
        changes in prop::collection::vec((any::<prop::sample::Index>(), any::<u8>()), 1..4),
    ) {
        let tiles = [Some(1.0), Some(-1.0), None];
        let zipped = Built { compression: ZIP | ACTIVE_ONLY, scheme: 5, tiles, ..Built::default() };
        let mut file = match which {
            0 => file(224, false, &[Built { class: "level set", ..zipped }]),
            1 => file(225, true, &[Built::default(), Built::default()]),
            _ => encode(&one_brick(), Precision::Half, ""),
        };
        // Masks are most of a small file and nearly all zero, so aim at what is not.
        let telling: Vec<_> = (3..file.len()).filter(|&at| file[at - 3..=at] != [0; 4]).collect();
        for (place, byte) in changes {
            file[*place.get(&telling)] = byte;
        }
        for error in [decode(&file, &everything()).err(), summarize(&file).err()].into_iter().flatten() {
            prop_assert!(["it", "grid ", "the grids "].iter().any(|start| error.0.starts_with(start)), "{error}");
        }
    }
}

fn one_brick() -> Frame {
    let values = Box::new(std::array::from_fn(|offset| (offset / 40) as f32));
    let density = SparseGrid::new(
        DAffine3::IDENTITY,
        vec![Brick { origin: IVec3::ZERO, values }],
        Vec::new(),
    );
    Frame {
        time: 0.0,
        density,
        scalars: [].into(),
        velocity: None,
        color: None,
        particles: Vec::new(),
    }
}

#[test]
fn a_file_cut_anywhere_is_refused() {
    let file = encode(&one_brick(), Precision::Half, "");
    for length in 1..file.len() {
        let cause = decode(&file[..length], &everything()).unwrap_err().0;
        assert!(
            cause.contains("cut short") && cause.contains(&format!("ends at {length}")),
            "{cause}"
        );
    }
}

#[test]
fn velocity_is_kept_only_in_blocks_with_smoke_and_their_neighbours() {
    let corners = [-32, 0].into_iter().flat_map(|x| [-32, 0].map(|y| [x, y]));
    let corners = corners.flat_map(|[x, y]| [-32, 0].map(|z| IVec3::new(x, y, z)));
    let tiles = corners.map(|origin| Tile { origin, side: 32, value: Vec3::Y }).collect();
    let velocity = Some(SparseGrid::new(DAffine3::IDENTITY, Vec::new(), tiles));
    let file = encode(&Frame { velocity, ..one_brick() }, Precision::Half, "");
    let summary = &summarize(&file).unwrap()[1];
    assert_eq!((summary.name.as_str(), summary.active_voxels), ("vel", Some(27 * 512)));
    assert_eq!(summary.bounds, Some([DVec3::splat(-8.5), DVec3::splat(15.5)]));
}

#[test]
fn the_uuid_follows_the_content() {
    let uuid = |seed| encode(&random_frame(seed), Precision::Half, "")[21..57].to_vec();
    assert_eq!(uuid(1), uuid(1));
    assert_ne!(uuid(1), uuid(2));
}
