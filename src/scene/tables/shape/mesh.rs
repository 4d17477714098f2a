//! `shape.mesh`: one mesh file, a sequence of them, or a glTF.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use serde_json::Value as Json;

use super::files::{Files, Reading};
use super::recent::KEPT;
use super::surfaces::{FileKeys, Surfaces, held, require, reserve, stand_upright};
use crate::format::gltf::{self, Document};
use crate::format::{FramePattern, mesh, unread};
use crate::memory::Footprint;
use crate::scene::reader::{Entry, FileName, Origin, Problem, Rule, Sub, Text, table};
use crate::shape::{Mesh, bounds_of};

/// As binary PLY has, which is the tightest of the formats.
const FEWEST_BYTES_PER_TRIANGLE: usize = 19;

table! {
    struct MeshKeys {
        ..common: FileKeys,
        /// A glTF; or an OBJ, STL or PLY file, or a sequence with #### for the frame number. In metres.
        file: PathBuf = FileName,
        /// The object of a glTF to take, with all below it. By default all of them.
        object: Option<(String, Origin)> = Text.located().optional(),
        /// The clip of a glTF to play. By default the first that moves each object.
        clip: Option<(String, Origin)> = Text.located().optional(),
    }
}

pub(super) struct MeshRule;

impl Rule for MeshRule {
    type Value = (FileKeys, Surfaces);

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let MeshKeys { common, file: path, object, clip } = Sub::TABLE.read(entry)?;
        let entry = &entry.member("file");
        unread::refuse(&path).map_err(|cause| entry.unreadable(cause))?;
        let is_sequence = FramePattern::parse(&path).is_some();
        let surfaces = if gltf::is_named(&path) {
            let [object, clip] =
                [&object, &clip].map(|key| key.as_ref().map(|(name, _)| name.as_str()));
            figure(entry, object, clip, &common)?
        } else if let Some((_, origin)) = object.or(clip) {
            return Err(origin.problem("is for a glTF file, which this is not"));
        } else if is_sequence {
            sequence(entry, &common)?
        } else {
            still(entry, &common)?
        };
        Ok((common, surfaces))
    }

    fn schema(&self) -> Json {
        Sub::<MeshKeys>::TABLE.schema()
    }
}

/// The glTF that `entry` names. It is recorded as a hash of the file and its buffers.
pub(in crate::scene) fn read_gltf(entry: &Entry) -> Result<Document, Problem> {
    let path = entry.path()?;
    if FramePattern::parse(&path).is_some() {
        return Err(
            entry.unreadable("a glTF holds its own animation, and is not read as a sequence")
        );
    }
    let (document, hash) = open_gltf(&path).map_err(|cause| {
        let problem = entry.unreadable(cause);
        if path.exists() { problem } else { problem.note_relative_paths() }
    })?;
    entry.record_hash("a file", hash);
    Ok(document)
}

pub(crate) fn open_gltf(path: &Path) -> Result<(Document, blake3::Hash), String> {
    let mut reading = Reading::of_at_most(mesh::MOST_BYTES);
    let bytes = reading.read(path)?;
    let document =
        Document::decode(&bytes, &mut |name| reading.read(&path.with_file_name("").join(name)))?;
    Ok((document, reading.hash()))
}

fn figure(
    entry: &Entry,
    object: Option<&str>,
    clip: Option<&str>,
    keys: &FileKeys,
) -> Result<Surfaces, Problem> {
    let (document, unreadable) = (read_gltf(entry)?, |cause| entry.unreadable(cause));
    let triangles = document.triangles_in(object).map_err(unreadable)?;
    reserve(entry, held(triangles, 1 + KEPT).map_err(unreadable)?, triangles as usize)?;
    Surfaces::of_figure(entry, document.figure(object, clip).map_err(unreadable)?, keys)
}

fn sequence(entry: &Entry, keys: &FileKeys) -> Result<Surfaces, Problem> {
    let upright = keys.upright();
    let decode = move |path: &Path, bytes: &[u8]| {
        let mut mesh = mesh::decode(path, bytes)?;
        stand_upright(&mut mesh.vertices, upright);
        Ok::<_, String>(mesh)
    };
    let (files, counts) = Files::open(entry, mesh::MOST_BYTES, &|path, reading| {
        let bytes = reading.read(path)?;
        // Counting a file's triangles takes half as long as reading them, so its length stands in.
        let about = bytes.len() / FEWEST_BYTES_PER_TRIANGLE;
        require(Mesh::footprint(about), about)?;
        let mesh = decode(path, &bytes)?;
        Ok((bounds_of(mesh.vertices), mesh.faces.len()))
    })?;
    let triangles = counts.into_iter().max().unwrap_or(0);
    Surfaces::of_files(
        entry,
        files,
        triangles,
        Box::new(move |path, reading| decode(path, &reading.read(path)?)),
        keys.interior,
    )
}

fn still(entry: &Entry, keys: &FileKeys) -> Result<Surfaces, Problem> {
    let (path, bytes) =
        entry.read_file(mesh::MOST_BYTES, |path, bytes| Ok((path.to_owned(), bytes)))?;
    let triangles = mesh::count_triangles(&path, &bytes);
    let own = Mesh::footprint(triangles);
    reserve(
        entry,
        Footprint { temporary: own.temporary.max(bytes.len() as f64), ..own },
        triangles,
    )?;
    let mut mesh = mesh::decode(&path, &bytes)
        .and_then(mesh::refuse_empty)
        .map_err(|it| entry.unreadable(it))?;
    stand_upright(&mut mesh.vertices, keys.upright());
    Ok(Surfaces::Still(mesh, None, OnceLock::new()))
}
