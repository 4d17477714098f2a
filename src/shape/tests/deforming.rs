//! Poses, their scans and their motion, and the surfaces of grids.

use glam::{DAffine3, DVec3, IVec3};

use super::*;
use crate::grid::resample::place_in_brick;
use crate::grid::sparse::{Brick, SparseGrid, cuboid};
use crate::shape::flood::Bits;
use crate::shape::surface::nearest_on_triangle;

fn posed(triangles: &[[Vec3; 3]], interior: Interior) -> PlacedShape {
    PlacedShape::deforming(
        Arc::new(Pose::new(Indexed::of_corners(triangles), interior)),
        Vec3::ZERO,
    )
}

fn moved(triangles: &[[Vec3; 3]], place: impl Fn(Vec3) -> Vec3) -> Triangles {
    triangles.iter().map(|corners| corners.map(&place)).collect()
}

/// The cells that a flood from cell zero reaches, one at a time.
fn plain_flood(size: IVec3, is_wall: impl Fn(IVec3) -> bool) -> std::collections::HashSet<IVec3> {
    let (mut reached, mut front) = (std::collections::HashSet::new(), vec![IVec3::ZERO]);
    while let Some(cell) = front.pop() {
        if cell.min_element() >= 0
            && cell.cmplt(size).all()
            && !is_wall(cell)
            && reached.insert(cell)
        {
            front.extend(IVec3::AXES.into_iter().flat_map(|step| [cell + step, cell - step]));
        }
    }
    reached
}

#[test]
fn a_flood_of_words_matches_its_plain_twin() {
    let mut random = Pcg32::seed_from_u64(3);
    for size in [IVec3::new(64, 9, 8), IVec3::new(131, 12, 11), IVec3::new(9, 20, 20)] {
        // Near the share of walls at which a maze falls apart, so paths are long and pockets many.
        let is_inner = |cell: &IVec3| cell.min_element() > 0 && cell.cmplt(size - 1).all();
        let mut walls = Bits::empty(size);
        cuboid(size)
            .filter(is_inner)
            .filter(|_| random.random_bool(0.68))
            .for_each(|it| walls.insert(it));
        let (reached, enclosed) =
            (plain_flood(size, |cell| walls.contains(cell)), walls.clone().enclosed());
        assert!(
            cuboid(size)
                .all(|it| enclosed.contains(it) != (walls.contains(it) || reached.contains(&it)))
        );
        assert!(cuboid(size).filter(|&it| enclosed.contains(it)).count() > 50);
    }
}

fn plain_nearest([a, b, c]: [Vec3; 3], point: Vec3) -> Vec3 {
    parry3d::query::PointQuery::project_local_point(
        &parry3d::shape::Triangle::new(a, b, c),
        point,
        false,
    )
    .point
}

#[test]
fn the_nearest_point_of_a_triangle_matches_its_plain_twin() {
    for (nth, &[a, b, c, point]) in
        Vec::from_iter(points(8000, 1.0)).as_chunks().0.iter().enumerate()
    {
        let corners = [[a, b, c], [a, b, b], [a, a, a]][(nth % 10).saturating_sub(7)];
        let (found, [u, v, w]) = nearest_on_triangle(corners.map(Into::into), point.into());
        let expected = match nth % 10 {
            8 => a + (b - a) * ((point - a).dot(b - a) / a.distance_squared(b)).clamp(0.0, 1.0),
            9 => a,
            _ => plain_nearest(corners, point),
        };
        assert!(expected.abs_diff_eq(found.into(), 1e-3), "{found}, not {expected}");
        assert!(expected.abs_diff_eq(u * corners[0] + v * corners[1] + w * corners[2], 1e-3));
    }
}

#[test]
fn a_scan_matches_its_plain_twin() {
    let coarse_ball = quilt(7, 9, |down, round| {
        let (ring, height) = (down * PI).sin_cos();
        Vec3::new(ring * (round * TAU).cos(), height, ring * (round * TAU).sin())
    });
    let (cell, size) = (0.11, IVec3::splat(33));
    let center = |at: IVec3| (at - 16).as_vec3() * cell + 0.013;
    let cases = [
        (cube(), Placement::IDENTITY),
        (cube(), askew(Vec3::splat(0.8))),
        (coarse_ball, askew(Vec3::new(1.5, 0.6, -1.0))),
    ];
    for (triangles, placement) in cases {
        let shape = posed(&triangles, Interior::Auto).placed(placement);
        let world = moved(&triangles, |corner| shape.to_world().transform_point3(corner));
        let distance = |at| {
            world
                .iter()
                .map(|&it| plain_nearest(it, center(at)).distance(center(at)))
                .fold(f32::MAX, f32::min)
                / cell
        };
        let distances = Vec::from_iter(cuboid(size).map(distance));
        let distance = |at: IVec3| distances[((at.z * size.y + at.y) * size.x + at.x) as usize];
        let outside = plain_flood(size, |at| distance(at) <= 0.501);
        for (finding, reach) in [
            (Finding::Cells, SOLID_WITHIN),
            (Finding::NearestPoints, SOLID_WITHIN),
            (Finding::Distances, 1.0),
        ] {
            let scan = shape.scan(center(IVec3::ZERO), cell, finding).unwrap();
            let vertices = Vec::from_iter(
                Indexed::of_corners(&triangles)
                    .vertices
                    .iter()
                    .map(|&it| shape.to_world().transform_point3(it)),
            );
            for at in cuboid(size).filter(|&at| (distance(at) - reach).abs() > 1e-3) {
                let is_covered = scan.covered_row(center(at - IVec3::X * 9), 12) >> 9 & 1 == 1;
                assert_eq!(is_covered, distance(at) < reach || !outside.contains(&at), "at {at}");
                let found = scan
                    .surface_point(center(at))
                    .map(|it| it.blend(&vertices).distance(center(at)) / cell);
                assert_eq!(found.is_some(), distance(at) < reach, "at {at}");
                let farthest = if finding == Finding::Cells { reach } else { distance(at) };
                assert!(found.is_none_or(|found| found < farthest + 1e-3), "at {at}");
            }
        }
    }
}

fn scanned_volume(shape: &PlacedShape) -> f32 {
    let scan = shape.scan(Vec3::splat(0.013), CELL, Finding::Distances).unwrap();
    let distance = |at: IVec3| scan.signed_distance((at - 40).as_vec3() * CELL + 0.013);
    cuboid(IVec3::splat(80)).map(|at| (0.5 - distance(at) / CELL).clamp(0.0, 1.0)).sum::<f32>()
        * CELL.powi(3)
}

#[test]
fn a_pose_has_the_inside_that_a_still_mesh_has() {
    let mut damaged = ball();
    damaged.retain(|[corner, ..]| corner.x < 0.95);
    let overlapping = [cube(), moved(&cube(), |corner| corner + 0.5)].concat();
    for (triangles, interior, volume) in [
        (&ball()[..], Interior::Auto, 4.0 / 3.0 * PI),
        (&damaged, Interior::Auto, 4.0 / 3.0 * PI),
        (&overlapping, Interior::Auto, 16.0 - 1.5f32.powi(3)),
        (&cube()[..10], Interior::Solid, 8.0),
        // Sheets are a cell thick.
        (&cube()[..10], Interior::Auto, 20.0 * CELL),
        (&ball(), Interior::Hollow, 4.0 * PI * CELL),
    ] {
        let found = scanned_volume(&posed(triangles, interior));
        assert!((found / volume - 1.0).abs() < 0.025, "{found}, not {volume}");
    }
    assert_eq!(scanned_volume(&posed(&[], Interior::Auto)), 0.0);
}

#[test]
fn a_ray_meets_a_pose_where_it_meets_the_still_mesh() {
    let placement = askew(Vec3::new(0.9, -0.4, 0.6));
    let (pose, still) = (
        posed(&cube(), Interior::Auto).placed(placement),
        mesh(&cube(), Interior::Auto, placement),
    );
    for origin in points(100, 2.0) {
        let [ours, theirs] =
            [&pose, &still].map(|it| it.hit(origin, -origin.normalize(), 9.0).unwrap());
        assert!(
            (ours.distance - theirs.distance).abs() < 1e-5
                && ours.normal.abs_diff_eq(theirs.normal, 1e-4)
        );
    }
}

#[test]
fn a_mesh_whose_faces_change_moves_to_the_nearest_of_the_new_ones() {
    let other_ball = |place: &dyn Fn(Vec3) -> Vec3| {
        moved(&ball()[64..], |it| place(Vec3::new(it.y, it.z, it.x)))
    };
    let first = posed(&ball(), Interior::Auto);
    for (way, growth) in [(Vec3::new(3.0, 1.0, 0.0), 0.0), (Vec3::ZERO, 0.2), (Vec3::Y * 0.1, -0.1)]
    {
        let next = posed(&other_ball(&|it| it * (1.0 + growth) + way), Interior::Auto);
        let (ways, half_way) = (first.ways_to(&next), first.between(&next, 0.5));
        for point in points(50, 1.0).map(Vec3::normalize) {
            assert!(
                ways(point, 1.0).abs_diff_eq(way + growth * point, 0.02),
                "{}",
                ways(point, 1.0)
            );
            assert!(half_way.signed_distance(point + 0.5 * (way + growth * point)) < 0.01);
        }
    }
    // A part that appears far away does not drag the rest toward it.
    let with_more =
        posed(&[other_ball(&|it| it), other_ball(&|it| it + 9.0)].concat(), Interior::Auto);
    assert!(first.travel(&with_more) < 0.01);
}

#[test]
fn a_contour_is_closed_and_lies_where_the_grid_has_its_level() {
    let to_world = DAffine3::from_scale(DVec3::splat(0.1));
    let brick = |at: IVec3| {
        let origin = (at - 2) * 8;
        let value =
            |offset| (1.5 - 0.1 * (origin + place_in_brick(offset)).as_vec3().length()).max(0.0);
        Brick { origin, values: Box::new(std::array::from_fn(value)) }
    };
    let grid = SparseGrid::new(to_world, cuboid(IVec3::splat(4)).map(brick).collect(), Vec::new());
    let mesh = Contour::new(&grid, 0.47).unwrap().into_mesh();
    assert!(mesh.vertices.iter().all(|vertex| (vertex.length() - 1.03).abs() < 0.005));
    // Euler's formula for a closed surface without handles.
    assert_eq!(2 * mesh.vertices.len() - mesh.faces.len(), 4);

    let tile = crate::grid::sparse::Tile { origin: IVec3::ZERO, side: 32, value: 1.0 };
    let block =
        Contour::new(&SparseGrid::new(to_world, Vec::new(), vec![tile]), 0.5).unwrap().into_mesh();
    assert_eq!(block.faces.len(), 2 * 6 * 32 * 32);
}
