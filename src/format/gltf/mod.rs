//! glTF 2.0: meshes and cameras, posed by a clip.
//!
//! The `gltf` crate parses the container and the JSON. Its validation refuses a file for faults in
//! materials that are never read, and its readers trust every index. So each is checked here, where
//! it is used.

mod accessor;
mod camera;
mod container;
mod figure;
mod rig;
#[cfg(test)]
pub(crate) mod tests;

use std::cell::Cell;
use std::path::Path;

use gltf::json::{Index, Node, Root};

pub(crate) use camera::{Camera, Projection};
pub(crate) use figure::Figure;

use super::{text, unread};

/// Names that a message lists.
const NAMES_LISTED: usize = 12;

pub(crate) fn is_named(path: &Path) -> bool {
    matches!(unread::extension(path).as_str(), "glb" | "gltf")
}

pub(crate) struct Document {
    root: Root,
    buffers: Vec<Vec<u8>>,
    parents: Vec<Option<usize>>,
    /// Every node, each after its parent.
    order: Vec<usize>,
    /// For each node, whether it is in the scene that the file opens with.
    is_shown: Vec<bool>,
    /// How many have been unpacked from the buffers.
    numbers_read: Cell<u64>,
}

impl Document {
    /// `read` is given the path of each file that it names, from its own folder.
    pub(crate) fn decode(
        bytes: &[u8],
        read: &mut dyn FnMut(&Path) -> Result<Vec<u8>, String>,
    ) -> Result<Self, String> {
        let (root, buffers) = container::decode(bytes, read)?;
        let mut parents = vec![None; root.nodes.len()];
        for (parent, node) in root.nodes.iter().enumerate() {
            for &child in node.children.iter().flatten() {
                item(&root.nodes, child, "node")?;
                if parents[child.value()].replace(parent).is_some() {
                    return Err(damaged(format_args!("node {child} has two parents")));
                }
            }
        }
        let mut order = Vec::from_iter((0..parents.len()).filter(|&node| parents[node].is_none()));
        let mut done = 0;
        while let Some(&node) = order.get(done) {
            order.extend(root.nodes[node].children.iter().flatten().map(Index::value));
            done += 1;
        }
        if order.len() < parents.len() {
            return Err(damaged("a node is its own ancestor"));
        }
        let scene = root
            .scene
            .map(|it| item(&root.scenes, it, "scene"))
            .transpose()?
            .or(root.scenes.first());
        let mut is_top = vec![scene.is_none(); parents.len()];
        for &node in scene.iter().flat_map(|scene| &scene.nodes) {
            item(&root.nodes, node, "node")?;
            is_top[node.value()] = true;
        }
        let mut document = Self {
            root,
            buffers,
            parents,
            order,
            is_shown: Vec::new(),
            numbers_read: Cell::new(0),
        };
        document.is_shown = document.with_descendants(is_top);
        Ok(document)
    }

    fn with_descendants(&self, mut is_chosen: Vec<bool>) -> Vec<bool> {
        for &node in &self.order {
            is_chosen[node] |= self.parents[node].is_some_and(|parent| is_chosen[parent]);
        }
        is_chosen
    }

    fn shown_nodes(&self) -> impl Iterator<Item = (usize, &Node)> {
        self.root.nodes.iter().enumerate().filter(|(number, _)| self.is_shown[*number])
    }

    /// Its own, or else its mesh's or its camera's, or else its number.
    fn name_of(&self, number: usize) -> String {
        let node = &self.root.nodes[number];
        let of_mesh = || self.root.get(node.mesh?)?.name.as_deref();
        let of_camera = || self.root.get(node.camera?)?.name.as_deref();
        name_or_number(node.name.as_deref().or_else(of_mesh).or_else(of_camera), number)
    }

    /// The name of each node that has a mesh, and its triangles.
    pub(crate) fn objects(&self) -> Result<Vec<(String, u64)>, String> {
        let with_meshes = self.shown_nodes().filter(|(_, node)| node.mesh.is_some());
        with_meshes
            .map(|(number, node)| Ok((self.name_of(number), self.count_triangles(node)?)))
            .collect()
    }

    pub(crate) fn cameras(&self) -> Vec<String> {
        self.shown_nodes()
            .filter(|(_, node)| node.camera.is_some())
            .map(|it| self.name_of(it.0))
            .collect()
    }
}

fn item<'a, T>(list: &'a [T], index: Index<T>, kind: &str) -> Result<&'a T, String> {
    list.get(index.value())
        .ok_or_else(|| damaged(format_args!("it names {kind} {index}, but has {}", list.len())))
}

fn damaged(cause: impl std::fmt::Display) -> String {
    format!("it is not a sound glTF file: {cause}; export it again")
}

/// Fit to be printed.
fn name_or_number(name: Option<&str>, number: usize) -> String {
    name.filter(|name| !name.is_empty())
        .map_or(number.to_string(), |name| name.replace(char::is_control, " "))
}

/// Says that the file has no `kind` of this name, and which it has.
fn none_named(kind: &str, name: &str, names: &[String]) -> String {
    let mut listed = Vec::from_iter(names.iter().take(NAMES_LISTED).map(|name| text::quoted(name)));
    if names.len() > NAMES_LISTED {
        listed.push("and more, which `plumetrace info` lists".to_owned());
    }
    let listed = if names.is_empty() { "none".to_owned() } else { listed.join(", ") };
    format!("it has no {kind} named {}; it has {listed}", text::quoted(name))
}
