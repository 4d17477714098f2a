//! The tuned kernels against their plain twins, at every SIMD level, and facts about the projection.

use glam::IVec3;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::grid::arena::PatchBox;
use crate::grid::block::{Block, Place};
use crate::grid::dense::{Beyond, DenseGrid, indices};
use crate::scene::Scene;
use crate::scene::physics::Preconditioner;
use crate::shape::PlacedShape;
use crate::simd::{level, levels};
use crate::solver::advection::Carrier;
use crate::solver::conservation::Nodes;
use crate::solver::dense_fields::DenseFields;
use crate::solver::fixtures::*;
use crate::solver::plain::{self, Equation, Grid};
use crate::solver::sources::Span;

/// A few roundings of values near 1, and of positions some cells away.
const ROUNDING: f32 = 2e-5;

fn cpu_of(fields: &DenseFields, open: [[bool; 2]; 3], level: Level) -> Cpu {
    let domain = domain(fields.layout.cells.as_usizevec3().into(), open);
    let cpu = Cpu::new(domain, fields.to_patches(&domain), level);
    // The patches that it takes next hold what must never be read.
    PatchBox::many(60).iter_mut().for_each(|patch| patch.fill(f32::NAN));
    cpu
}

fn random_cpu(cells: [usize; 3], open: [[bool; 2]; 3], level: Level) -> Cpu {
    cpu_of(&random_fields(cells, 7), open, level)
}

impl Cpu {
    fn dense(&self) -> DenseFields {
        DenseFields::of(&self.fields).unwrap()
    }

    fn plain(&self, grid: &Patches, beyond: Beyond) -> Grid {
        Grid { extent: self.domain.extent(), beyond, values: grid.to_dense(self.domain.bounds) }
    }
}

fn place(cpu: &mut Cpu, shapes: &[PlacedShape]) {
    let obstacles = Obstacles::at_rest(&cpu.domain, Arc::clone(&cpu.fields.tiling), shapes);
    cpu.place_colliders(&Arc::new(obstacles)).unwrap();
    cpu.pressure(true);
}

fn ball(cpu: &Cpu, share: f32) -> PlacedShape {
    PlacedShape::sphere(cpu.domain.max() * 0.45, cpu.domain.max().max_element() * share)
}

fn project(cpu: &mut Cpu, projection: &Projection) -> Solve {
    cpu.hold_boundaries().unwrap();
    cpu.project(projection).unwrap()
}

/// The largest |∇·u|·dt, by a plain loop.
fn divergence(cpu: &Cpu) -> f32 {
    let (velocity, tiling) =
        (cpu.fields.velocity.each_ref().map(Patches::cursor), &cpu.fields.tiling);
    let outflow = |cell: IVec3| {
        (0..3)
            .map(|axis| velocity[axis](cell + IVec3::AXES[axis]) - velocity[axis](cell))
            .sum::<f32>()
    };
    let cells = tiling.places.iter().flat_map(|&place| tiling.cells(place).indices());
    let air = cells.filter(|&cell| !cpu.obstacles.solid.contains(cell));
    air.map(|cell| outflow(cell).abs()).fold(0.0, f32::max) * PROJECTION.dt / cpu.domain.cell_size
}

fn all_cells(cpu: &Cpu) -> impl Iterator<Item = IVec3> + use<> {
    cpu.domain.bounds.indices()
}

#[test]
fn advection_matches_its_plain_twin() {
    for cells in AWKWARD_SIZES {
        for transport in [0.03, 0.12, 0.35].into_iter().flat_map(transports) {
            let before = random_fields(cells, 7);
            let velocity = plain::velocity(&before);
            let scalar = |grid: &DenseGrid, kept: f32| {
                let grid = Grid::of(grid, Site::Center, Beyond { zero: HALF_OPEN });
                plain::fade(&plain::advect(&grid, Site::Center, &velocity, &transport, 0.1), kept)
            };
            let expected = [0, 1, 2].map(|axis| {
                plain::advect(&velocity[axis], Site::Face(axis), &velocity, &transport, 0.1)
            });
            let blue = scalar(&before[Channel::Pigment(2)], 0.9);
            let expected = expected.into_iter().chain([
                scalar(&before[Channel::Density], 0.9),
                scalar(&before[Channel::Temperature], 0.8),
                blue,
            ]);
            let expected: Vec<_> = expected.collect();
            for level in levels() {
                let mut cpu = random_cpu(cells, HALF_OPEN, level);
                advect_all(&mut cpu, &transport).unwrap();
                let named = cpu.fields.to_named();
                for (index, expected) in [0, 1, 2, 3, 4, 8].into_iter().zip(&expected) {
                    let (name, found) = &named[index];
                    // MacCormack's limiter is a switch, which rounding may throw at its threshold.
                    let outliers = if transport.is_corrected { found.len() / 500 } else { 0 };
                    let what = format!("{name} at {cells:?}, {level:?}, {transport:?}");
                    assert_close(found, &expected.values, ROUNDING, outliers, &what);
                }
            }
        }
    }
}

#[test]
fn conservation_matches_its_plain_twin() {
    // The longest step takes some air farther than a node's spacing.
    let steps = [0.03, 0.35, 1.0].map(|dt| transports(dt).next().unwrap());
    for (cells, transport) in
        AWKWARD_SIZES.into_iter().flat_map(|size| steps.map(|step| (size, step)))
    {
        for level in levels() {
            let what = format!("{cells:?}, {level:?}, {transport:?}");
            let mut cpu = random_cpu(cells, HALF_OPEN, level);
            let solids = [ball(&cpu, 0.15)];
            place(&mut cpu, if cells[0] > 8 { &solids } else { &[] });
            cpu.clear_solids().unwrap();
            cpu.carry(&BATCH_OF_TWO, &transport).unwrap();
            let (beyond, counts) = (Beyond { zero: HALF_OPEN }, cpu.domain.extent());
            let before = BATCH_OF_TWO.map(|channel| cpu.plain(&cpu.fields[channel], beyond));
            let after = [0, 1].map(|index| cpu.plain(&cpu.batch.next[index], beyond));

            let (nodes, budgets) = cpu.tally(&BATCH_OF_TWO, &transport).unwrap();
            cpu.restore(&BATCH_OF_TWO, &random_shares(&nodes, counts)).unwrap();
            let shares = random_shares(&Nodes::over(counts), counts);
            let (velocity, solid) = (plain::velocity(&cpu.dense()), &cpu.obstacles.solid);
            for (index, (before, after)) in before.iter().zip(&after).enumerate() {
                let expected =
                    plain::budgets([before, after], &velocity, solid, transport.dt / 0.1);
                assert_budgets_close(
                    &in_box(&nodes, &budgets[index], counts),
                    &expected,
                    ROUNDING,
                    &what,
                );
                let expected = plain::restore(after, solid, &shares[index]);
                let found = cpu.plain(&cpu.batch.next[index], beyond);
                assert_close(&found.values, &expected.values, ROUNDING, 0, &what);
            }
        }
    }
}

#[test]
fn the_passes_of_reflection_match_their_plain_twins() {
    for cells in AWKWARD_SIZES {
        for level in levels() {
            let what = format!("{cells:?}, {level:?}");
            let mut cpu = random_cpu(cells, HALF_OPEN, level);
            let solids = [ball(&cpu, 0.15)];
            place(&mut cpu, if cells[0] > 8 { &solids } else { &[] });
            let pressure = cpu.plain(&cpu.fields[Channel::Density], Beyond::ZERO);
            cpu.fields.pressure = Patches::from_dense(cpu.domain.bounds, &pressure.values);
            let (before, solid) = (plain::velocity(&cpu.dense()), &cpu.obstacles.solid);
            let equation = Equation::new(pressure.extent, HALF_OPEN, |cell| solid.contains(cell));
            let pushed = equation.push(&before, &pressure, 0.5);

            cpu.blend_flow([1.0, 0.0]).unwrap();
            cpu.push_by_pressure(0.05).unwrap();
            cpu.blend_flow([2.0, -1.0]).unwrap();
            for (axis, found) in plain::velocity(&cpu.dense()).iter().enumerate() {
                assert_close(&found.values, &pushed[axis].values, ROUNDING, 0, &what);
                let both = pushed[axis].values.iter().zip(&before[axis].values);
                let expected: Vec<_> = both.map(|(pushed, before)| 2.0 * pushed - before).collect();
                let blended = cpu.blended.0[axis].to_dense(cpu.domain.bounds.at(Site::Face(axis)));
                assert_close(&blended, &expected, ROUNDING, 0, &what);
            }
        }
    }
}

#[test]
fn air_that_comes_in_has_the_velocity_that_it_had_outside() {
    let mut cpu = random_cpu([6, 3, 2], [[true; 2], [false; 2], [false; 2]], level());
    cpu.set_velocity(&Field::uniform(Vec3::new(1.0, 0.4, 0.0))).unwrap();
    let outside = OutsideAir::new(&cpu.domain, Vec3::new(0.2, -0.2, 0.0));
    // It enters by a cell and a half at -x, and leaves at +x.
    cpu.admit(&Arc::new(outside), 0.15).unwrap();
    let [u, v, _] = plain::velocity(&cpu.dense());
    assert_close(&u.values[..7], &[0.2, 0.6, 1.0, 1.0, 1.0, 1.0, 1.0], ROUNDING, 0, "u");
    assert_close(&v.values[6..12], &[-0.2, 0.1, 0.4, 0.4, 0.4, 0.4], ROUNDING, 0, "v");
}

#[test]
fn forces_match_their_plain_twin() {
    let forces = Forces { buoyancy: 1.5, weight: 0.7, vorticity: 3.0, fields: Vec::new() };
    for cells in AWKWARD_SIZES.into_iter().chain([[70, 60, 19]]) {
        let expected = plain::add_forces(&random_fields(cells, 7), &forces, 0.1);
        for level in levels() {
            let mut cpu = random_cpu(cells, HALF_OPEN, level);
            cpu.add_forces(&forces, 0.1).unwrap();
            for (found, expected) in plain::velocity(&cpu.dense()).iter().zip(&expected) {
                assert_close(
                    &found.values,
                    &expected.values,
                    ROUNDING,
                    0,
                    &format!("{cells:?}, {level:?}"),
                );
            }
        }
    }
}

#[test]
fn the_v_cycle_matches_its_plain_twin() {
    for cells in AWKWARD_SIZES.into_iter().chain([[70, 60, 19]]) {
        for level in levels() {
            let mut cpu = random_cpu(cells, HALF_OPEN, level);
            let solids = [
                ball(&cpu, 0.15),
                PlacedShape::cuboid(Vec3::new(0.5, 0.55, 0.2), Vec3::new(3.0, 0.02, 1.0)),
            ];
            place(&mut cpu, if cells[0] > 8 { &solids } else { &[] });
            let (solid, counts) = (&cpu.obstacles.solid, cpu.domain.extent());
            let (fields, multigrid) = (cpu.dense(), cpu.multigrid.as_ref().unwrap());
            let outflow = |cell| if solid.contains(cell) { 0.0 } else { fields.outflow(cell) };
            let right_side = Grid::from_fn(counts, Beyond::ZERO, outflow);
            let mut equation = Equation::new(counts, HALF_OPEN, |cell| solid.contains(cell));
            equation.adoptions = multigrid.adoptions();
            let expected = equation.v_cycle(&right_side, 0);

            let given = Vec::from_iter(
                Patches::from_dense(cpu.domain.bounds, &right_side.values).0.into_values(),
            );
            let [mut found, mut spare] = [(); 2].map(|()| PatchBox::many(given.len()));
            let product = multigrid.cycle(&given, [&mut found, &mut spare]);
            let found = Patches::from_iter(cpu.fields.tiling.places.iter().copied().zip(found));
            let largest =
                expected.values.iter().fold(0.0, |largest, value| value.abs().max(largest));
            let what = format!("{cells:?}, {level:?}");
            assert_close(
                &found.to_dense(cpu.domain.bounds),
                &expected.values,
                ROUNDING * largest,
                0,
                &what,
            );
            let products =
                right_side.values.iter().zip(&expected.values).map(|(b, x)| f64::from(b * x));
            assert!((product / products.sum::<f64>() - 1.0).abs() < 1e-4, "{what}");
        }
    }
}

#[test]
fn sums_and_top_speeds_match_their_plain_twins() {
    for cells in AWKWARD_SIZES {
        for level in levels() {
            let mut cpu = random_cpu(cells, CLOSED, level);
            let top = plain::velocity(&cpu.dense())
                .map(|grid| grid.values.iter().fold(0.0, |top, value| value.abs().max(top)));
            assert_eq!(cpu.top_speeds().unwrap().to_array(), top);

            let smoke =
                smoke_sums(level, cpu.domain.bounds, &cpu.fields[Channel::Density]).unwrap();
            let found = flow_sums(level, &cpu.fields).unwrap().plus(smoke);
            let expected = plain::sums(&cpu.dense(), all_cells(&cpu));
            assert_eq!((found.range, found.smoky), (expected.range, expected.smoky));
            let [found, expected] = [found, expected].map(|sums| {
                let others = [
                    sums.speed_squared,
                    sums.curl_squared,
                    sums.density_squared,
                    sums.slope_squared,
                    sums.top_speed_squared.into(),
                ];
                [&[sums.density, sums.moment.x, sums.moment.y, sums.moment.z][..], &others].concat()
            });
            for (found, expected) in found.into_iter().zip(expected) {
                assert!(
                    (found - expected).abs() <= 1e-5 * expected,
                    "{found} is not {expected} at {cells:?}"
                );
            }
        }
    }
}

#[test]
fn viscosity_solves_the_implicit_equation_along_each_axis() {
    // With one cell across, a line along `axis` is the only way for momentum to go.
    for (axis, spread) in [(0, 0.7), (1, 30.0), (2, 2.0)] {
        let mut cells = [1; 3];
        cells[axis] = 37;
        let (mut fields, component, step) =
            (random_fields(cells, 7), (axis + 1) % 3, IVec3::AXES[axis]);
        for cell in indices(IVec3::ZERO, fields.layout.cells) {
            *fields.velocity[component].at_mut(cell + IVec3::AXES[component]) =
                fields.velocity[component].at(cell);
        }
        let mut cpu = cpu_of(&fields, [[true; 2]; 3], level());
        let before = &plain::velocity(&cpu.dense())[component];
        cpu.diffuse(spread).unwrap();
        let after = &plain::velocity(&cpu.dense())[component];
        for cell in all_cells(&cpu) {
            let curvature = after.at(cell - step) - 2.0 * after.at(cell) + after.at(cell + step);
            assert!((after.at(cell) - spread * curvature - before.at(cell)).abs() < ROUNDING);
        }
    }
}

#[test]
fn any_viscosity_only_evens_the_flow_out() {
    let mut cpu = random_cpu([19, 10, 7], CLOSED, level());
    cpu.hold_boundaries().unwrap();
    cpu.diffuse(1e15).unwrap();
    assert!(cpu.top_speeds().unwrap().max_element() < 1e-6);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn projection_removes_divergence(
        cells in [1..24usize, 1..24, 1..24],
        open: [[bool; 2]; 3],
        radius in 0.0..0.4f32,
        is_preconditioned: bool,
        level in proptest::sample::select(levels()),
    ) {
        let mut cpu = random_cpu(cells, open, level);
        let solids = [ball(&cpu, radius)];
        place(&mut cpu, &solids);
        let preconditioner = if is_preconditioned { Preconditioner::Multigrid } else { Preconditioner::None };
        let solve = project(&mut cpu, &Projection { preconditioner, ..PROJECTION });
        let left = divergence(&cpu);
        prop_assert!(left <= PROJECTION.tolerance, "{left} is left after {solve:?}");
        prop_assert!((left - solve.divergence).abs() < 1e-6);
    }

    #[test]
    fn the_cubic_passes_through_its_samples_and_stays_between_them(
        samples in [-1e3..1e3f32, -1.0..1.0, -1.0..1.0, -1e3..1e3],
        t in 0.0..1.0f32,
    ) {
        use crate::grid::cubic::monotone_cubic;
        let [_, from, to, _] = samples;
        prop_assert_eq!(monotone_cubic(samples, 0.0), from);
        prop_assert!((monotone_cubic(samples, 1.0) - to).abs() < 1e-5);
        let (early, late) = (monotone_cubic(samples, 0.5 * t), monotone_cubic(samples, t));
        prop_assert!((from.min(to)..=from.max(to)).contains(&late));
        prop_assert!((late - early) * (to - from).signum() >= -1e-5, "it turns back");
    }
}

#[test]
fn projection_keeps_a_divergence_free_field_and_removes_a_gradient() {
    let cells = [19, 14, 9];
    let mut cpu = random_cpu(cells, CLOSED, level());
    project(&mut cpu, &PROJECTION);
    let solenoidal = plain::velocity(&cpu.dense());
    let (potential, mut fields) =
        (cpu.plain(&cpu.fields[Channel::Density], Beyond::NEAREST), cpu.dense());
    for (axis, step) in IVec3::AXES.into_iter().enumerate() {
        for face in indices(IVec3::ZERO, solenoidal[axis].extent) {
            *fields.velocity[axis].at_mut(face) += potential.at(face) - potential.at(face - step);
        }
    }
    let mut cpu = cpu_of(&fields, CLOSED, level());
    project(&mut cpu, &PROJECTION);
    for (found, expected) in plain::velocity(&cpu.dense()).iter().zip(&solenoidal) {
        assert!(expected.values.iter().any(|value| value.abs() > 0.1));
        // A divergence at the tolerance in every cell of a row would add up to this.
        assert_close(&found.values, &expected.values, 19.0 * PROJECTION.tolerance, 0, "velocity");
    }
}

fn iterations(
    cells: [usize; 3],
    open: [[bool; 2]; 3],
    solids: impl Fn(&Cpu) -> Vec<PlacedShape>,
) -> u32 {
    let mut cpu = random_cpu(cells, open, level());
    let solids = solids(&cpu);
    place(&mut cpu, &solids);
    let solve = project(&mut cpu, &Projection { tolerance: 1e-4, ..PROJECTION });
    assert!(solve.divergence <= 1e-4);
    solve.iterations
}

#[test]
fn multigrid_takes_about_as_many_iterations_at_any_size() {
    for open in [CLOSED, HALF_OPEN] {
        let small = iterations([32; 3], open, |_| Vec::new());
        assert!(small <= 6, "{small} iterations for four digits");
        for cells in
            [[256; 3], [37, 101, 53], [129, 65, 33], [200, 1, 150], [1, 90, 70], [300, 2, 3]]
        {
            let count = iterations(cells, open, |_| Vec::new());
            assert!(count <= small + 2, "{count} iterations at {cells:?}, and {small} at 32³");
        }
    }
}

#[test]
fn multigrid_keeps_its_iteration_count_around_solids() {
    let cells = [64, 96, 64];
    let clear = iterations(cells, HALF_OPEN, |_| Vec::new());
    let around_ball = iterations(cells, HALF_OPEN, |cpu| vec![ball(cpu, 0.17)]);

    assert!(around_ball <= clear + 2, "{around_ball} iterations against {clear}");
    for (height, tilt) in
        [(4.55, 0.0), (4.25, 0.0), (3.85, 0.0), (4.55, 10.0), (4.55, 25.0), (4.55, 45.0)]
    {
        let text = format!(
            "domain = {{ min = [0, 0, 0], max = [6.4, 9.6, 6.4] }}
             collider = [{{ shape.box = {{ center = [3.2, {height}, 3.2], size = [4, 0.025, 4] }}, rotate = [{tilt}, 0, {tilt}] }}]"
        );
        let plate =
            |_: &Cpu| Scene::parse("plate.toml", &text).unwrap().physics_at(0.0).unwrap().colliders;
        let count = iterations(cells, HALF_OPEN, plate);
        assert!(count <= clear + 2, "{count} at {height} m and {tilt}°, against {clear}");
    }
}

#[test]
fn a_pocket_behind_a_thin_wall_shares_out_its_expansion() {
    // The wall seals off the cells with x > 10, and the rest is open at -x.
    let mut cpu = random_cpu([21, 9, 7], [[true, false], [false; 2], [false; 2]], level());
    place(&mut cpu, &[PlacedShape::cuboid(Vec3::new(1.03, 0.5, 0.5), Vec3::new(0.025, 5.0, 5.0))]);
    let sources = [IVec3::new(4, 4, 3), IVec3::new(15, 4, 3)];
    let spans = sources
        .map(|first| Span { run: crate::solver::mask::Run { first, length: 1 }, value: 6.3 });
    let target = cpu.obstacles.reachable_target([spans.to_vec()].into_iter(), 0.1);
    let solve = project(&mut cpu, &Projection { target: &target, ..PROJECTION });
    assert!(solve.divergence <= PROJECTION.tolerance, "{solve:?}");
    let fields = cpu.dense();
    for cell in all_cells(&cpu) {
        let shift = if cell.x > 10 { 6.3 / (10 * 9 * 7) as f32 } else { 0.0 };
        let wanted = if sources.contains(&cell) { 6.3 } else { 0.0 } - shift;
        assert!((fields.outflow(cell) / 0.1 - wanted).abs() < 2e-4, "at {cell}");
        assert!(cell.x != 10 || fields.centered_velocity(cell) == Vec3::ZERO);
    }
}

#[test]
fn burning_matches_its_plain_twin() {
    let channels = [Channel::Fuel, Channel::Flame, Channel::Temperature, Channel::Density];
    for (cells, radiated) in AWKWARD_SIZES.into_iter().zip([0.4, 0.0, 1e4].into_iter().cycle()) {
        let (before, reaction) =
            (burning_fields(cells, 7), Reaction { spread: 0.0, radiated, ..REACTION });
        for level in levels() {
            let mut cpu = cpu_of(&before, CLOSED, level);
            let mut spans = cpu.burn(&reaction, true).unwrap();
            spans.sort_by_key(|Span { run, .. }| (run.first.z, run.first.y, run.first.x));
            let mut spans = spans.into_iter().peekable();
            for cell in all_cells(&cpu) {
                let (expected, burnt) =
                    plain::combustion::react(&reaction, channels.map(|it| before[it].at(cell)));
                let found = channels.map(|it| cpu.fields[it].at(cell));
                assert_close(&found, &expected, ROUNDING, 0, &format!("{cell} of {cells:?}"));
                let reported = spans.next_if(|span| span.run.first == cell);
                assert!((reported.map_or(0.0, |span| span.value) - burnt).abs() < 1e-6);
                let gain = |it: Channel| cpu.fields[it].at(cell) - before[it].at(cell);
                assert!((gain(Channel::Pigment(1)) - gain(Channel::Density)).abs() < 1e-6);
            }
            assert_eq!(spans.next(), None);
        }
    }
}

/// Random air on some patches, with nothing around them.
fn open_air(places: impl IntoIterator<Item = IVec3>, floor: bool) -> Cpu {
    let text = format!("domain = {{ cell_size = 0.1{} }}", if floor { ", floor = 0" } else { "" });
    let domain = *Scene::parse("air.toml", &text).unwrap().domain().unwrap();
    let tiling =
        Tiling::new(domain.bounds, domain.open, places.into_iter().map(Place::new).collect());
    let mut cpu = Cpu::new(domain, Fields::new(Arc::new(tiling), &SCALARS), level());
    for (axis, grid) in cpu.fields.velocity.iter_mut().enumerate() {
        let faces =
            grid.places().flat_map(|it| cpu.fields.tiling.samples(it, Site::Face(axis)).indices());
        let value =
            |face: IVec3| ((face & 31).dot(IVec3::new(7, 131, 1709)) as f32 + axis as f32).sin();
        grid.set(faces.map(|face| (face, value(face))).collect());
    }
    cpu
}

#[test]
fn patches_in_open_air_are_projected_as_their_twin_box_is() {
    let mut open = open_air(indices(IVec3::splat(-1), IVec3::ONE), false);
    let (cells, sides) = (Block::of_size(IVec3::ZERO).grown(16), [[true; 2]; 3]);
    let velocity = |cpu: &Cpu| {
        [0, 1, 2].map(|axis| cpu.fields.velocity[axis].to_dense(cells.at(Site::Face(axis))))
    };
    let mut fields = DenseFields::new([32; 3], &SCALARS).unwrap();
    for (axis, values) in velocity(&open).iter().enumerate() {
        fields.velocity[axis].set_packed(Site::Face(axis), values);
    }
    let mut boxed = cpu_of(&fields, sides, level());
    for cpu in [&mut open, &mut boxed] {
        cpu.diffuse(0.7).unwrap();
        project(cpu, &PROJECTION);
    }
    for (found, expected) in velocity(&open).iter().zip(plain::velocity(&boxed.dense())) {
        assert_close(found, &expected.values, 32.0 * PROJECTION.tolerance, 0, "velocity");
    }
}

#[test]
fn multigrid_keeps_its_iteration_count_on_ragged_and_scattered_patches() {
    let ball = |radius: i32| {
        indices(IVec3::splat(-radius), IVec3::splat(radius))
            .filter(move |it| it.length_squared() < radius * radius)
    };
    let trail = (0..40).flat_map(|x| ball(2).map(move |it| it + IVec3::new(x - 7, x / 3, -x / 5)));
    let apart = ball(2).chain(ball(2).map(|it| it + IVec3::X * 8001));
    let shapes = [Vec::from_iter(ball(1)), ball(5).collect(), trail.collect(), apart.collect()];
    let in_box = iterations([32; 3], HALF_OPEN, |_| Vec::new());
    for (nth, floor) in (0..shapes.len()).flat_map(|nth| [(nth, false), (nth, true)]) {
        let mut cpu = open_air(shapes[nth].iter().copied().filter(|it| !floor || it.y >= 0), floor);
        place(
            &mut cpu,
            &[PlacedShape::cuboid(Vec3::new(0.0, 0.85, 0.3), Vec3::new(9.0, 0.02, 1.0))],
        );
        let solve = project(&mut cpu, &Projection { tolerance: 1e-4, ..PROJECTION });
        assert!(
            divergence(&cpu) <= 1e-4 && solve.iterations <= in_box + 2,
            "{solve:?} in {nth}, against {in_box}"
        );
    }
}
