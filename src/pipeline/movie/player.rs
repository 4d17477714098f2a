//! A web page that plays a shot, with its frames inside it.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};

use super::MovieFrames;
use crate::format::png;
use crate::pipeline::Failure;

/// JavaScript that gives every page the same keys.
pub(crate) const PLAYBACK_KEYS_SCRIPT: &str = include_str!("playback_keys.js");

/// The page, with places for what belongs to a shot.
pub(super) fn template() -> String {
    include_str!("player.html").replace("{playback_keys}", PLAYBACK_KEYS_SCRIPT)
}

/// The shot's name, as text in a page.
pub(super) fn title(movie: &MovieFrames) -> String {
    movie.shot.stem.replace('&', "&amp;").replace('<', "&lt;")
}

pub(super) fn encode(movie: &MovieFrames, stamp: &str, out: &mut dyn Write) -> Result<(), Failure> {
    let page = template();
    let (before, after) = page.split_once("{frames}").expect("the page has a place for them");
    // The user's text goes in last, so that nothing in it is taken for a placeholder.
    let before = before
        .replace("{stamp}", stamp)
        .replace("{fps}", &movie.fps.to_string())
        .replace("{title}", &title(movie));
    out.write_all(before.as_bytes()).map_err(Failure::work)?;
    for (place, number) in movie.frames.iter().enumerate() {
        let data = BASE64_STANDARD.encode(png::encode_picture(&movie.picture(place)?, false, "")?);
        writeln!(out, r#"<img alt="frame {number}" src="data:image/png;base64,{data}">"#)
            .map_err(Failure::work)?;
    }
    out.write_all(after.as_bytes()).map_err(Failure::work)
}
