//! The pressure solve, against its plain twin and against the CPU's.

use super::super::fields::download;
use super::super::multigrid::Cycle;
use super::*;
use crate::grid::dense::{Beyond, DenseGrid, Site, indices};
use crate::grid::patches::Patches;
use crate::scene::physics::Preconditioner;
use crate::solver::mask::Run;
use crate::solver::plain::{self, Equation};
use crate::solver::smoother::sweep_weights;
use crate::solver::sources::Span;

/// The plain V-cycle, but with the diagonal of open air on the finest level.
fn plain_cycle(equation: &Equation, b: &plain::Grid) -> plain::Grid {
    let grid = |value: &dyn Fn(IVec3) -> f32| plain::Grid::from_fn(b.extent, Beyond::ZERO, value);
    let sweep = |x: plain::Grid, weight: &f32| {
        grid(&|cell| x.at(cell) + weight * (b.at(cell) - equation.apply(&x, cell)) / 6.0)
    };
    let weights = sweep_weights(0);
    let x = weights.iter().fold(grid(&|_| 0.0), sweep);
    let residual = grid(&|cell| b.at(cell) - equation.apply(&x, cell));
    let children =
        |parent: IVec3| indices(2 * parent, 2 * parent + 2).map(|child| residual.at(child)).sum();
    let correction = equation
        .coarser()
        .v_cycle(&plain::Grid::from_fn((b.extent + 1) / 2, Beyond::ZERO, children), 1);
    weights.iter().rev().fold(grid(&|cell| x.at(cell) + correction.at(cell / 2)), sweep)
}

impl Gpu {
    fn values_of(&mut self, buffer: &Buffer, copy: &mut [f32]) {
        self.commands.submit();
        // A small one, so that the copy takes several turns.
        let readable = self.commands.device.buffer(1 << 14, wgpu::BufferUsages::MAP_READ);
        download(&self.commands.device, buffer, &readable, copy).unwrap();
    }
}

#[test]
fn the_v_cycle_matches_its_plain_twin() {
    if !has_adapter() {
        return;
    }
    for cells in sizes() {
        let (Twins { mut gpu, .. }, obstacles) = Twins::with_colliders(cells, HALF_OPEN);
        let (layout, solid, fields) = (gpu.grid.layout, &obstacles.solid, random_fields(cells, 7));
        let in_air = |cell: IVec3, value: f32| if solid.contains(cell) { 0.0 } else { value };
        let b = plain::Grid::from_fn(layout.cells, Beyond::ZERO, |cell| {
            in_air(cell, fields.outflow(cell))
        });
        let expected =
            plain_cycle(&Equation::new(layout.cells, HALF_OPEN, |cell| solid.contains(cell)), &b);

        let [right_side, solution, spare, ..] = gpu.scratch.clone();
        let mut values = DenseGrid::new(layout).unwrap();
        values.set_packed(Site::Center, &b.values);
        gpu.write(&right_side, &values);
        let (progress, parts) = (gpu.conjugate.progress.clone(), gpu.conjugate.parts.clone());
        let cycle = Cycle {
            right_side: &right_side,
            solution: &solution,
            spare: &spare,
            progress: &progress,
            parts: Some(&parts),
        };
        gpu.update_multigrid();
        gpu.multigrid.cycle(&mut gpu.commands, cycle);
        gpu.values_of(&solution, &mut values);

        let found: Vec<_> = gpu.all_cells().map(|cell| in_air(cell, values.at(cell))).collect();
        let expected: Vec<_> =
            gpu.all_cells().map(|cell| in_air(cell, expected.at(cell))).collect();
        let largest = expected.iter().fold(0.0, |largest, value| value.abs().max(largest));
        assert_close(&found, &expected, ROUNDING * largest, 0, &format!("{cells:?}"));

        let mut sums = vec![0.0; parts.size() as usize / size_of::<f32>()];
        gpu.values_of(&parts, &mut sums);
        let product: f32 = b.values.iter().zip(&expected).map(|(b, x)| b * x).sum();
        assert!((sums.iter().sum::<f32>() - product).abs() <= 1e-4 * product, "{cells:?}");
    }
}

#[test]
fn sealed_regions_lose_their_means_as_on_the_cpu() {
    if !has_adapter() {
        return;
    }
    for cells in sizes().chain([[37, 40, 21]]) {
        let Twins { mut gpu, .. } = Twins::new(cells, CLOSED);
        // It parts the air in two, wherever the domain has room for that.
        let size = gpu.domain.max();
        let wall = [PlacedShape::cuboid(0.4 * size, (2.0 * size).with_x(0.02))];
        let obstacles = Arc::new(Obstacles::new(&gpu.domain, &wall, &wall, 0.1));
        gpu.place_colliders(&obstacles).unwrap();

        let mut expected = DenseGrid::new(gpu.grid.layout).unwrap();
        let fields = random_fields(cells, 7);
        for cell in gpu.all_cells() {
            *expected.at_mut(cell) =
                fields[Channel::Density].at(cell) + cell.x as f32 / cells[0] as f32;
        }
        let buffer = gpu.scratch[0].clone();
        gpu.write(&buffer, &expected);
        let (tiling, bounds) = (&obstacles.tiling, gpu.domain.bounds);
        let mut patches = Vec::from_iter(
            Patches::from_dense(bounds, &expected.to_packed(Site::Center)).0.into_values(),
        );
        obstacles.regions.remove_means(tiling, &mut patches);
        expected.set_packed(
            Site::Center,
            &Patches::from_iter(tiling.places.iter().copied().zip(patches)).to_dense(bounds),
        );
        if let Some(sealed_air) = &gpu.sealed_air {
            sealed_air.remove_means(&mut gpu.commands, &gpu.grid, &buffer);
        }
        let mut found = vec![0.0; expected.len()];
        gpu.values_of(&buffer, &mut found);
        assert_close(&found, &expected, ROUNDING, 0, &format!("{cells:?}"));
    }
}

#[test]
fn projection_meets_its_target_and_finds_the_cpus_flow() {
    if !has_adapter() {
        return;
    }
    let cases = (sizes().map(|cells| (cells, HALF_OPEN, Preconditioner::Multigrid)))
        .chain(sizes().map(|cells| (cells, CLOSED, Preconditioner::Multigrid)))
        .chain(AWKWARD_SIZES[..6].iter().map(|&cells| (cells, HALF_OPEN, Preconditioner::None)));
    for (cells, open, preconditioner) in cases {
        let (mut twins, obstacles) = Twins::with_colliders(cells, open);
        let last = twins.gpu.grid.layout.cells - 1;
        let source = Span { run: Run { first: last, length: 1 }, value: 6.3 };
        let target = obstacles.reachable_target([vec![source]].into_iter(), 0.1);
        let projection =
            Projection { preconditioner, target: &target, tolerance: 2e-5, ..PROJECTION };
        let what = format!("{cells:?}, {open:?}, {preconditioner:?}");
        // The second solve starts from the first one's pressure.
        for _ in 0..2 {
            twins.both(|fluid| fluid.hold_boundaries());
            let [_, solve] = twins.both(|fluid| fluid.project(&projection));
            assert!(solve.divergence <= projection.tolerance, "{solve:?} at {what}");

            let [expected, found] =
                twins.both(|fluid| Ok(plain::velocity(&dense(fluid, &Channel::VELOCITY))));
            // A divergence at the tolerance in every cell of a row would add up to this.
            let tolerance = 2.0 * (last.max_element() + 1) as f32 * projection.tolerance;
            for (found, expected) in found.iter().zip(&expected) {
                assert_close(&found.values, &expected.values, tolerance, 0, &what);
            }
            let cells = twins.gpu.all_cells();
            let fields = dense(&mut twins.gpu, &Channel::VELOCITY);
            let is_air = |cell: IVec3| !obstacles.solid.contains(cell);
            let is_linked = |cell: &IVec3| {
                is_air(*cell)
                    && IVec3::AXES
                        .iter()
                        .flat_map(|&step| [*cell + step, *cell - step])
                        .any(|other| fields.nearest_cell(other) == other && is_air(other))
            };
            for cell in cells.filter(is_linked) {
                let covers =
                    |run: Run| run.first.with_x(cell.x) == cell && run.xs().contains(&cell.x);
                let spans = target.iter().flatten().filter(|span| covers(span.run));
                let wanted: f32 = spans.map(|span| span.value).sum();
                let left = (fields.outflow(cell) - 0.1 * wanted).abs();
                assert!(left <= solve.divergence + 1e-6, "{left} is left in {cell} at {what}");
            }
        }
    }
}

fn iterations(Twins { mut gpu, .. }: Twins) -> u32 {
    gpu.hold_boundaries().unwrap();
    let solve = gpu.project(&Projection { tolerance: 1e-4, ..PROJECTION }).unwrap();
    assert!(solve.divergence <= 1e-4);
    solve.iterations
}

#[test]
fn multigrid_takes_about_as_many_iterations_at_any_size() {
    if !has_adapter() {
        return;
    }
    for cells in [[32, 32, 32], [64, 96, 64], [37, 101, 53], [200, 1, 150], [300, 2, 3]] {
        let clear = iterations(Twins::new(cells, CLOSED));
        assert!(clear <= 6, "{clear} iterations for four digits at {cells:?}");
        // The coarse levels cannot see a thin plate.
        let obstructed = iterations(Twins::with_colliders(cells, HALF_OPEN).0);
        assert!(obstructed <= 12, "{obstructed} iterations around colliders at {cells:?}");
    }
}

#[test]
fn a_solve_stops_at_its_iteration_limit() {
    if !has_adapter() {
        return;
    }
    let mut twins = Twins::new([19, 10, 7], HALF_OPEN);
    let projection =
        Projection { preconditioner: Preconditioner::None, iteration_limit: 5, ..PROJECTION };
    let [expected, found] = twins.both(|fluid| fluid.project(&projection));
    assert_eq!(found.iterations, 5);
    assert!(
        (found.divergence / expected.divergence - 1.0).abs() < 1e-3,
        "{found:?} is not {expected:?}"
    );
    // Without a preconditioner the two do the same arithmetic, so the pressures agree too.
    twins.assert_agree(5.0 * ROUNDING, EVERYWHERE, "five iterations");
}
