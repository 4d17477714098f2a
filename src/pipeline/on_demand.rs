//! A job's pictures one at a time and in any order, with no file written.

use std::collections::BTreeMap;

use super::fetched::Fetched;
use super::journal::{Journal, Observer};
use super::plate::{LazyPlate, PlateReader};
use super::retimer::Retimer;
use super::source::FrameSource;
use super::{Failure, Job, Needs, Shot, Work};
use crate::format::{Image, Picture};

/// Those for which the cache has every frame, as far as its stamps tell.
pub(crate) fn pictures_at_hand(job: &Job) -> Result<Vec<i32>, Failure> {
    let Some(cache) = job.open_cache().filter(|_| job.scene.domain().is_some()) else {
        return Ok(job.frames.clone());
    };
    let (mut cached, mut at_hand) = (BTreeMap::new(), Vec::new());
    let mut is_cached = |frame| *cached.entry(frame).or_insert_with(|| cache.holds(&[frame]));
    for &picture in &job.frames {
        let has_all = job.frames_of(picture)?.into_iter().all(&mut is_cached);
        at_hand.extend(has_all.then_some(picture));
    }
    Ok(at_hand)
}

/// One picture's smoke, from the cache and the volumes' files.
pub(crate) fn fetch(
    job: &Job,
    picture: i32,
    observer: &mut dyn Observer,
) -> Result<Fetched, Failure> {
    let job = Job { work: Work::Render, frames: vec![picture], ..job.clone() };
    let (of_frames, mut journal) = (job.of_frames()?, Journal::new(observer));
    let mut retimer =
        Retimer::new(&job, FrameSource::open(&of_frames, &Needs::default(), &mut journal)?);
    retimer.fetch(picture, true, &mut journal)
}

/// As its PNG would have it.
pub(crate) fn show(
    shot: &Shot,
    picture: i32,
    image: &Image,
    plates: &mut PlateReader,
) -> Result<Picture, Failure> {
    let plate = plates.read(shot, picture, [image.width as u32, image.height as u32])?;
    Ok(shot.viewing()?.show_over(image, plate.as_deref().map(LazyPlate::decoded).transpose()?))
}
