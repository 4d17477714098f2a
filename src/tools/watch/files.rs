//! Tells when a scene's files change. It looks, and does not wait to be told, since a file server
//! sends no news of what another machine has written.

use std::fs;
use std::path::{Path, PathBuf};

use crate::cache::Fingerprint;
use crate::format::FramePattern;
use crate::scene::Scene;

/// A longer file is refused as a scene, so what it holds does not matter.
const LONGEST_SCENE: u64 = 8 << 20;

pub(super) struct Files {
    scene: Option<PathBuf>,
    /// `None` before the first look.
    of_scene: Option<Fingerprint>,
    /// What the scene names: files, and patterns of sequences.
    named: Vec<PathBuf>,
    of_named: Fingerprint,
}

impl Files {
    pub fn new(scene: Option<&Path>) -> Self {
        let of_named = signature([]);
        Self { scene: scene.map(Path::to_owned), of_scene: None, named: Vec::new(), of_named }
    }

    /// Since this was last asked. Two saves may fall within one tick of the file system's clock, so
    /// the text counts too.
    pub fn scene_has_changed(&mut self) -> bool {
        let is_text = |path: &&PathBuf| {
            path.metadata().is_ok_and(|it| it.is_file() && it.len() <= LONGEST_SCENE)
        };
        let text = self.scene.iter().find(is_text).and_then(|path| fs::read(path).ok());
        let now =
            signature(self.scene.clone()).and(Fingerprint::of_bytes(&text.unwrap_or_default()));
        self.of_scene.replace(now) != Some(now)
    }

    pub fn others_have_changed(&mut self) -> bool {
        let now = signature(self.named.iter().flat_map(|named| files_of(named)));
        std::mem::replace(&mut self.of_named, now) != now
    }

    pub fn follow(&mut self, scene: &Scene) {
        let named = Vec::from_iter(scene.files().values().cloned());
        if named != self.named {
            self.named = named;
            self.others_have_changed();
        }
    }

    /// Covers the files that the scene names, as they were last seen.
    pub fn others(&self) -> Fingerprint {
        self.of_named
    }
}

/// All of a sequence's, or a file with any buffers that lie beside a `.gltf`.
fn files_of(named: &Path) -> Vec<PathBuf> {
    if let Some(pattern) = FramePattern::parse(named) {
        return pattern.frames_on_disk().into_iter().flatten().map(|it| pattern.path(it)).collect();
    }
    let has_ending = |path: &Path, ending: &str| {
        path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending))
    };
    let folder = has_ending(named, "gltf").then(|| Path::new(".").join(named).with_file_name(""));
    let beside =
        folder.into_iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    let mut files = Vec::from_iter(beside.filter(|path| has_ending(path, "bin")));
    files.sort();
    files.push(named.to_owned());
    files
}

fn signature(paths: impl IntoIterator<Item = PathBuf>) -> Fingerprint {
    paths.into_iter().fold(Fingerprint::of_bytes(&[]), |so_far, path| {
        let found = path.metadata().ok().map(|it| (it.len(), it.modified().ok()));
        so_far.and(format_args!("{path:?} {found:?}"))
    })
}
