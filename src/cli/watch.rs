//! `watch`: serves a live view of a scene until it is interrupted.

use clap::Args;
use serde_json::json;

use super::request::Request;
use super::{Console, volume_scene};
use crate::cancellation::Cancellation;
use crate::format;
use crate::pipeline::{Failure, Job, Work};
use crate::tools::watch::{Message, Watch};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    request: Request,

    /// The port on 127.0.0.1 [default: any that is free]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

pub(super) fn run(
    arguments: &Arguments,
    cancellation: &Cancellation,
    console: &Console,
) -> Result<(), Failure> {
    let Arguments { request, port } = arguments;
    if request.no_cache {
        return Err(Failure::usage("`watch` renders from the cache, so it cannot take --no-cache"));
    }
    let load = || Ok(Job { movies: false, ..request.job(Work::Run)? });
    let scene = Some(request.scene.as_path()).filter(|path| !volume_scene::is_volume(path));
    // A mistake in a scene can be mended while it is watched. One in its name cannot.
    if scene.is_none_or(|path| !path.is_file()) {
        load()?;
    }
    let watch = Watch::listen(&format::stem(&request.scene), port.unwrap_or(0))?;
    console.result(&watch.address, &json!({ "address": watch.address }))?;
    console.note("open that address in a browser; Ctrl-C stops");
    watch.follow(scene, &load, cancellation, &|message| match message {
        Message::Error(text) => console.error(text),
        Message::Warning(text) => console.warn(text),
    })
}
