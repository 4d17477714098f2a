//! The chosen meshes of a file as one, which a clip moves, skins and morphs.

use glam::{Affine3A, Mat4, Vec3};
use gltf::json::mesh::{Mode, Primitive, Semantic};
use gltf::json::validation::Checked::Valid;
use gltf::json::{Accessor, Index, Node};

use super::rig::Rig;
use super::{Document, damaged, item, none_named};
use crate::shape::{Indexed, drop_unused};

pub(crate) struct Figure {
    rig: Rig,
    objects: Vec<Object>,
    faces: Vec<[u32; 3]>,
}

/// One node's mesh.
struct Object {
    node: usize,
    /// Each joint's node, and the inverse of its place when the skin was bound.
    joints: Vec<(usize, Affine3A)>,
    parts: Vec<Part>,
}

/// One primitive. Each list has an item for every vertex that a face uses.
struct Part {
    rest: Vec<Vec3>,
    /// A target that moves only normals is empty.
    targets: Vec<Vec<Vec3>>,
    /// Sets of four joints with their weights.
    influences: Vec<Vec<[(u32, f32); 4]>>,
}

impl Document {
    /// Whether each node is `object` or lies below it. With no name, all are.
    fn chosen(&self, object: Option<&str>) -> Result<Vec<bool>, String> {
        let Some(name) = object else { return Ok(self.is_shown.clone()) };
        let is_named =
            (0..self.order.len()).map(|node| self.is_shown[node] && self.name_of(node) == name);
        let chosen = self.with_descendants(is_named.collect());
        if self.shown_nodes().any(|(number, node)| chosen[number] && node.mesh.is_some()) {
            return Ok(chosen);
        }
        Err(none_named("object", name, &Vec::from_iter(self.objects()?.into_iter().map(|it| it.0))))
    }

    fn meshes<'a>(&'a self, chosen: &'a [bool]) -> impl Iterator<Item = (usize, &'a Node)> {
        self.shown_nodes().filter(|(number, node)| chosen[*number] && node.mesh.is_some())
    }

    /// Those that [`Self::figure`] would have, found without holding any.
    pub(crate) fn triangles_in(&self, object: Option<&str>) -> Result<u64, String> {
        let chosen = self.chosen(object)?;
        self.meshes(&chosen)
            .try_fold(0u64, |sum, (_, node)| Ok(sum.saturating_add(self.count_triangles(node)?)))
    }

    pub(super) fn count_triangles(&self, node: &Node) -> Result<u64, String> {
        self.surfaces(node)?.try_fold(0u64, |sum, (primitive, mode, positions)| {
            let corners =
                item(&self.root.accessors, primitive.indices.unwrap_or(positions), "accessor")?
                    .count
                    .0;
            Ok(sum.saturating_add(if mode == Mode::Triangles {
                corners / 3
            } else {
                corners.saturating_sub(2)
            }))
        })
    }

    /// A node's primitives, less points and lines, each with its mode and its positions.
    fn surfaces(
        &self,
        node: &Node,
    ) -> Result<impl Iterator<Item = (&Primitive, Mode, Index<Accessor>)>, String> {
        let mesh = node.mesh.map(|mesh| item(&self.root.meshes, mesh, "mesh")).transpose()?;
        Ok(mesh.into_iter().flat_map(|mesh| &mesh.primitives).filter_map(|primitive| {
            let Valid(mode @ (Mode::Triangles | Mode::TriangleStrip | Mode::TriangleFan)) =
                primitive.mode
            else {
                return None;
            };
            Some((primitive, mode, *primitive.attributes.get(&Valid(Semantic::Positions))?))
        }))
    }

    pub(crate) fn figure(
        &self,
        object: Option<&str>,
        clip: Option<&str>,
    ) -> Result<Figure, String> {
        let chosen = self.chosen(object)?;
        let mut is_wanted = vec![false; chosen.len()];
        let (mut objects, mut faces, mut vertex_count) = (Vec::new(), Vec::new(), 0);
        for (number, node) in self.meshes(&chosen) {
            let mut object = Object { node: number, joints: self.joints(node)?, parts: Vec::new() };
            is_wanted[number] = true;
            object.joints.iter().for_each(|&(joint, _)| is_wanted[joint] = true);
            for (primitive, mode, positions) in self.surfaces(node)? {
                let (part, own) = self.part((primitive, mode, positions), object.joints.len())?;
                faces.extend(own.iter().map(|face| face.map(|corner| corner + vertex_count)));
                vertex_count += part.rest.len() as u32;
                object.parts.push(part);
            }
            objects.push(object);
        }
        Ok(Figure { rig: self.rig(is_wanted, clip)?, objects, faces })
    }

    fn joints(&self, node: &Node) -> Result<Vec<(usize, Affine3A)>, String> {
        let Some(skin) = node.skin else { return Ok(Vec::new()) };
        let skin = item(&self.root.skins, skin, "skin")?;
        let matrices = skin.inverse_bind_matrices.map(|it| self.floats(it, 16)).transpose()?;
        let joint = |(nth, &joint): (usize, &Index<Node>)| {
            item(&self.root.nodes, joint, "node")?;
            let Some(matrices) = &matrices else { return Ok((joint.value(), Affine3A::IDENTITY)) };
            let columns = matrices
                .as_chunks()
                .0
                .get(nth)
                .ok_or_else(|| damaged("a joint has no bind matrix"))?;
            Ok((joint.value(), Affine3A::from_mat4(Mat4::from_cols_array(columns))))
        };
        skin.joints.iter().enumerate().map(joint).collect()
    }

    fn part(
        &self,
        (primitive, mode, positions): (&Primitive, Mode, Index<Accessor>),
        joints: usize,
    ) -> Result<(Part, Vec<[u32; 3]>), String> {
        let places = self.floats(positions, 3)?;
        let count = places.len() / 3;
        let corners = primitive
            .indices
            .map_or_else(|| Ok((0..count as u32).collect()), |it| self.indices(it, 1, count))?;
        let mut faces = match mode {
            Mode::TriangleStrip => corners.windows(3).map(|it| [it[0], it[1], it[2]]).collect(),
            Mode::TriangleFan => corners.windows(3).map(|it| [corners[0], it[1], it[2]]).collect(),
            _ => corners.as_chunks().0.to_vec(),
        };
        let used = drop_unused(count, &mut faces);
        let lacking = || damaged("a mesh's lists do not all have an item for each vertex");
        let vectors = |numbers: &[f32]| match numbers.as_chunks().0 {
            all if all.len() == count => {
                Ok(Vec::from_iter(used.iter().map(|&it| Vec3::from(all[it]))))
            }
            _ => Err(lacking()),
        };
        let mut part =
            Part { rest: vectors(&places)?, targets: Vec::new(), influences: Vec::new() };
        for target in primitive.targets.iter().flatten() {
            part.targets
                .push(target.positions.map_or(Ok(Vec::new()), |it| vectors(&self.floats(it, 3)?))?);
        }
        let sets = (0..).map_while(|set| {
            let of = |semantic| primitive.attributes.get(&Valid(semantic)).copied();
            of(Semantic::Joints(set)).zip(of(Semantic::Weights(set))).filter(|_| joints > 0)
        });
        for (bones, weights) in sets {
            let (bones, weights) = (self.indices(bones, 4, joints)?, self.floats(weights, 4)?);
            if bones.len() != 4 * count || weights.len() != 4 * count {
                return Err(lacking());
            }
            let of_vertex = |vertex: &usize| {
                [0, 1, 2, 3].map(|nth| (bones[4 * vertex + nth], weights[4 * vertex + nth]))
            };
            part.influences.push(used.iter().map(of_vertex).collect());
        }
        Ok((part, faces))
    }
}

impl Figure {
    /// The seconds of its clip's first key and its last, if anything moves it.
    pub(crate) fn span(&self) -> Option<[f64; 2]> {
        self.rig.span
    }

    pub(crate) fn mesh_at(&self, seconds: f64) -> Indexed {
        Indexed::of_triangles(self.vertices_at(seconds), self.faces.clone())
    }

    /// In the order that [`Self::mesh_at`] has them.
    pub(crate) fn vertices_at(&self, seconds: f64) -> Vec<Vec3> {
        let (posed, mut vertices) = (self.rig.at(seconds), Vec::new());
        for Object { node, joints, parts } in &self.objects {
            let bones = Vec::from_iter(
                joints.iter().map(|&(joint, unbind)| posed.to_world[joint] * unbind),
            );
            for part in parts {
                let first = vertices.len();
                vertices.extend(&part.rest);
                let own: &mut [Vec3] = &mut vertices[first..];
                for (target, &weight) in
                    part.targets.iter().zip(&posed.weights[*node]).filter(|it| *it.1 != 0.0)
                {
                    own.iter_mut()
                        .zip(target)
                        .for_each(|(vertex, offset)| *vertex += offset * weight);
                }
                let to_world = posed.to_world[*node];
                if part.influences.is_empty() {
                    own.iter_mut().for_each(|vertex| *vertex = to_world.transform_point3(*vertex));
                    continue;
                }
                for (number, vertex) in own.iter_mut().enumerate() {
                    // A skinned vertex goes by its joints alone, and not by its own node.
                    let (mut sum, mut total) = (Vec3::ZERO, 0.0);
                    for (bone, weight) in part.influences.iter().flat_map(|set| set[number]) {
                        sum += bones[bone as usize].transform_point3(*vertex) * weight;
                        total += weight;
                    }
                    *vertex =
                        if total > 0.0 { sum / total } else { to_world.transform_point3(*vertex) };
                }
            }
        }
        vertices
    }
}
