//! Lids for the holes in a mesh, so that a body with a few faces missing still has an inside.

use std::collections::BTreeMap;

use glam::Vec3;

/// Triangles that close every hole of each connected piece whose lids come to no more than
/// `largest_share` of its own area. A cup, a pipe and a sheet lack far more than a damaged body.
pub(super) fn lids(vertices: &[Vec3], faces: &[[u32; 3]], largest_share: f32) -> Vec<[Vec3; 3]> {
    let corners = |face: &[u32; 3]| face.map(|index| vertices[index as usize]);
    let mut edges: Vec<[u32; 2]> = (faces.iter())
        .flat_map(|&[a, b, c]| [[a, b], [b, c], [c, a]])
        .map(|[from, to]| [from.min(to), from.max(to)])
        .collect();
    edges.sort_unstable();
    // An edge with one face lies on a rim, whichever way that face is wound.
    let rim_edges: Vec<[u32; 2]> =
        edges.chunk_by(|a, b| a == b).filter(|same| same.len() == 1).map(|same| same[0]).collect();
    if rim_edges.is_empty() {
        return Vec::new();
    }
    let (piece_of, rim_of) = (connect(vertices.len(), &edges), connect(vertices.len(), &rim_edges));

    let mut rims: BTreeMap<u32, Vec<[Vec3; 2]>> = BTreeMap::new();
    for edge in &rim_edges {
        rims.entry(rim_of[edge[0] as usize])
            .or_default()
            .push(edge.map(|end| vertices[end as usize]));
    }
    let mut lids: BTreeMap<u32, Vec<[Vec3; 3]>> = BTreeMap::new();
    for (vertex, rim) in rims {
        let middle = rim.as_flattened().iter().sum::<Vec3>() / (2 * rim.len()) as f32;
        let fan = rim.into_iter().map(|[from, to]| [from, to, middle]);
        lids.entry(piece_of[vertex as usize])
            .or_default()
            .extend(fan.filter(|lid| area(lid) > 0.0));
    }
    let mut piece_areas = vec![0.0; vertices.len()];
    for face in faces {
        piece_areas[piece_of[face[0] as usize] as usize] += area(&corners(face));
    }
    lids.retain(|piece, lids| {
        lids.iter().map(area).sum::<f32>() <= largest_share * piece_areas[*piece as usize]
    });
    lids.into_values().flatten().collect()
}

fn area([a, b, c]: &[Vec3; 3]) -> f32 {
    (b - a).cross(c - a).length() / 2.0
}

/// For each vertex, the lowest one that `edges` join it to.
fn connect(vertex_count: usize, edges: &[[u32; 2]]) -> Vec<u32> {
    fn root(parents: &mut [u32], mut vertex: u32) -> u32 {
        while parents[vertex as usize] != vertex {
            let grandparent = parents[parents[vertex as usize] as usize];
            parents[vertex as usize] = grandparent;
            vertex = grandparent;
        }
        vertex
    }
    let mut parents: Vec<u32> = (0..vertex_count as u32).collect();
    for edge in edges {
        let [a, b] = edge.map(|end| root(&mut parents, end));
        parents[a.max(b) as usize] = a.min(b);
    }
    (0..vertex_count as u32).map(|vertex| root(&mut parents, vertex)).collect()
}
