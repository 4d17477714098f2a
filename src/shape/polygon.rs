//! Cuts a face, convex or not, into triangles.

use glam::{Vec2, Vec3};

/// Clips ears: corners whose triangle turns the face's way and holds no other corner.
pub(super) fn triangulate(face: &[u32], vertices: &[Vec3], triangles: &mut Vec<[u32; 3]>) {
    let corners = Vec::from_iter(face.iter().map(|&corner| vertices[corner as usize]));
    let Some(&first) = corners.first() else { return };
    let areas = corners.windows(2).map(|pair| (pair[0] - first).cross(pair[1] - first));
    let (across, along) = areas.sum::<Vec3>().normalize_or(Vec3::Z).any_orthonormal_pair();
    let flatten =
        |corner: &Vec3| Vec2::new((corner - first).dot(across), (corner - first).dot(along));
    let mut flat: Vec<Vec2> = corners.iter().map(flatten).collect();
    let (mut corners, mut tip, mut misses) = (face.to_vec(), 0, 0);
    // A face that crosses itself runs out of ears, and what is left of it becomes a fan.
    while corners.len() > 3 && misses < corners.len() {
        let count = corners.len();
        let ear = [tip + count - 1, tip, tip + 1].map(|index| index % count);
        if is_ear(ear.map(|index| flat[index]), &flat) {
            triangles.push(ear.map(|index| corners[index]));
            corners.remove(ear[1]);
            flat.remove(ear[1]);
            misses = 0;
        } else {
            misses += 1;
        }
        tip = ear[1] + 1;
    }
    triangles.extend(corners[1..].windows(2).map(|pair| [corners[0], pair[0], pair[1]]));
}

fn is_ear([a, b, c]: [Vec2; 3], face: &[Vec2]) -> bool {
    let holds = |point: &Vec2| {
        ![a, b, c].contains(point)
            && [(a, b), (b, c), (c, a)]
                .iter()
                .all(|(from, to)| (to - from).perp_dot(point - from) >= 0.0)
    };
    (b - a).perp_dot(c - b) >= 0.0 && !face.iter().any(holds)
}
