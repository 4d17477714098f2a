//! `compare.html`: one file that holds the frames, the measures and a viewer.

use std::io::Write;
use std::path::PathBuf;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::output::Writer;
use super::{Comparison, SERIES, VariantOutcome};
use crate::cache::Fingerprint;
use crate::pipeline::{Failure, PLAYBACK_KEYS_SCRIPT};
use crate::scene::Format;

const PAGE: &str = include_str!("page/page.html");
/// The parts of the page's script, each of which uses only those before it.
const SCRIPT: [&str; 5] = [
    PLAYBACK_KEYS_SCRIPT,
    include_str!("page/elements.js"),
    include_str!("page/variants.js"),
    include_str!("page/measures.js"),
    include_str!("page/viewer.js"),
];
/// Past this many bytes of pictures a browser labours, so the page keeps every nth frame.
const MOST_PICTURE_BYTES: u64 = 96 << 20;

pub(super) fn write(
    comparison: &Comparison,
    outcomes: &[VariantOutcome],
    pictures: Fingerprint,
    writer: &mut Writer,
) -> Result<(), Failure> {
    let Comparison { frames, variants, .. } = comparison;
    let paths = |place: usize| -> Vec<PathBuf> {
        variants.iter().map(|variant| variant.shot.still_path(frames[place], Format::Png)).collect()
    };
    let sizes =
        (0..frames.len()).flat_map(paths).map(|path| path.metadata().map_or(0, |it| it.len()));
    let stride = sizes.sum::<u64>().div_ceil(MOST_PICTURE_BYTES).max(1) as usize;
    // Counted from the end, so that the frame of the table on stdout is among them.
    let shown: Vec<_> = ((frames.len() - 1) % stride..frames.len()).step_by(stride).collect();
    if stride > 1 {
        writer.observer.note(&format!("compare.html holds one frame in {stride}, to stay small"));
    }

    let described = variants.iter().zip(outcomes).map(|(variant, outcome)| {
        json!({
            "value": variant.value,
            "simulate_seconds": outcome.measures.map(|_| outcome.simulate_seconds),
            "render_seconds": outcome.render_seconds,
            "series": (0..frames.len()).map(|place| variant.series(place)).collect::<Vec<_>>(),
        })
    });
    let data = json!({
        "title": comparison.stem,
        "key": comparison.vary.key,
        "fps": comparison.fps() / stride as f64,
        "frames": frames,
        "shown": shown,
        "series": SERIES,
        "variants": described.collect::<Vec<_>>(),
    });
    // With no `<` in it, nothing in the user's text can end the element that holds it.
    let data = data.to_string().replace('<', "\\u003c");

    let page = PAGE.replace("{script}", &SCRIPT.join("\n"));
    let (before, after) = page.split_once("{pictures}").expect("the page has a place for them");
    let inputs = pictures.and(&data).and(&page);
    writer.streamed(&comparison.out.join("compare.html"), inputs, &|out, stamp| {
        let mut put = |text: &str| out.write_all(text.as_bytes()).map_err(Failure::work);
        put(&before.replace("{stamp}", stamp).replace("{data}", &data))?;
        for path in shown.iter().flat_map(|&place| paths(place)) {
            let encoded = BASE64_STANDARD.encode(comparison.read(&path)?);
            put(&format!("<script type=\"text/plain\" class=\"picture\">{encoded}</script>\n"))?;
        }
        put(after)
    })
}
