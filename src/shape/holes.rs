//! Lids for the holes in a mesh, so that a body with a few faces missing still has an inside.

use std::collections::BTreeMap;

use glam::Vec3;

/// What counts as the inside of a mesh.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Interior {
    /// What its faces enclose, once small holes are closed.
    Auto,
    /// What its faces enclose, once every hole is closed.
    Solid,
    /// Nothing: it is a sheet.
    Hollow,
}

/// Holes are small if they come to this share of a piece's area. A cube that lacks half a side
/// (1/11) is a damaged body; one that lacks a whole side (1/5) is a cup.
const SMALL_HOLES: f32 = 0.1;

/// The edges around one hole.
pub(super) type Rim = Vec<[u32; 2]>;

/// Those of each connected piece whose lids would be small beside it, if that is asked for. A cup,
/// a pipe and a sheet lack far more than a damaged body. `faces` join the `kept` vertices.
pub(super) fn rims_to_close(
    vertices: &[Vec3],
    kept: &[u32],
    faces: &[[u32; 3]],
    interior: Interior,
) -> Vec<Rim> {
    let largest_share = match interior {
        Interior::Auto => SMALL_HOLES,
        Interior::Solid => f32::INFINITY,
        Interior::Hollow => return Vec::new(),
    };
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
    let (piece_of, rim_of) = (connect(kept.len(), &edges), connect(kept.len(), &rim_edges));

    let mut rims: BTreeMap<u32, Rim> = BTreeMap::new();
    for edge in &rim_edges {
        rims.entry(rim_of[edge[0] as usize]).or_default().push(edge.map(|end| kept[end as usize]));
    }
    let mut pieces: BTreeMap<u32, Vec<Rim>> = BTreeMap::new();
    for (vertex, rim) in rims {
        pieces.entry(piece_of[vertex as usize]).or_default().push(rim);
    }
    let mut piece_areas = vec![0.0; kept.len()];
    for face in faces {
        let corners = face.map(|corner| kept[corner as usize]);
        piece_areas[piece_of[face[0] as usize] as usize] += area(vertices, corners);
    }
    pieces.retain(|piece, rims| {
        let lid_areas = rims.iter().flat_map(|rim| {
            let middle = middle(rim, vertices);
            let ends = rim.iter().map(|edge| edge.map(|end| vertices[end as usize]));
            ends.map(move |[from, to]| area(&[from, to, middle], [0, 1, 2]))
        });
        lid_areas.sum::<f32>() <= largest_share * piece_areas[*piece as usize]
    });
    pieces.into_values().flatten().collect()
}

/// A fan over each rim, about its middle. The [`middles`] follow the other vertices.
pub(super) fn lids(rims: &[Rim], vertex_count: usize) -> impl Iterator<Item = [u32; 3]> {
    let fans = rims.iter().zip(vertex_count as u32..);
    fans.flat_map(|(rim, middle)| rim.iter().map(move |&[from, to]| [from, to, middle]))
}

pub(super) fn middles(rims: &[Rim], vertices: &[Vec3]) -> Vec<Vec3> {
    rims.iter().map(|rim| middle(rim, vertices)).collect()
}

fn middle(rim: &Rim, vertices: &[Vec3]) -> Vec3 {
    let ends = rim.as_flattened();
    ends.iter().map(|&end| vertices[end as usize]).sum::<Vec3>() / ends.len() as f32
}

pub(super) fn area(vertices: &[Vec3], face: [u32; 3]) -> f32 {
    let [a, b, c] = face.map(|corner| vertices[corner as usize]);
    (b - a).cross(c - a).length() / 2.0
}

/// For each vertex, the lowest one that `edges` join it to.
pub(super) fn connect(vertex_count: usize, edges: &[[u32; 2]]) -> Vec<u32> {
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
