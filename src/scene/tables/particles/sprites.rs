//! Reads the PNG, or the sequence of them, that `sprite` names.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use crate::format::{FramePattern, Sprite};
use crate::scene::reader::{Entry, Problem, Rule, read_at_most};

const MOST_BYTES: u64 = 64 << 20;
const MOST_SPRITES: usize = 256;

pub(super) struct SpriteFiles;

impl Rule for SpriteFiles {
    type Value = Arc<[Sprite]>;

    fn read(&self, entry: &Entry) -> Result<Self::Value, Problem> {
        let unreadable = |path: &Path, cause: String| {
            Problem::unreadable(&entry.node.span, path, cause).note_relative_paths()
        };
        let named = entry.path()?;
        let paths = match FramePattern::parse(&named) {
            None => vec![named.clone()],
            Some(pattern) => {
                let frames = pattern
                    .frames_on_disk()
                    .map_err(|cause| unreadable(&named, cause.to_string()))?;
                let Some((&first, &last)) = frames.first().zip(frames.last()) else {
                    return Err(unreadable(&named, "no file has such a name".to_owned()));
                };
                if last.abs_diff(first) as usize >= MOST_SPRITES {
                    return Err(unreadable(
                        &named,
                        format!("it is over the limit of {MOST_SPRITES} frames"),
                    ));
                }
                (first..=last).map(|frame| pattern.path(frame)).collect()
            }
        };
        let (mut sprites, mut hasher) = (Vec::new(), blake3::Hasher::new());
        for path in &paths {
            let bytes = read_at_most(path, MOST_BYTES)
                .map_err(|cause| unreadable(path, cause.to_string()))?;
            sprites
                .push(Sprite::decode(&bytes).map_err(|cause| unreadable(path, cause.to_string()))?);
            hasher.update(&bytes);
        }
        entry.record_hash("files", hasher.finalize());
        Ok(sprites.into())
    }

    fn schema(&self) -> Json {
        json!({"type": "string"})
    }
}
