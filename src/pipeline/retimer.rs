//! Gives each picture its smoke: a frame as it is, or what `[playback]` makes of several.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use super::fetched::Fetched;
use super::journal::Journal;
use super::source::FrameSource;
use super::{Failure, Job};
use crate::cache::Fingerprint;
use crate::compose::{self, ComposeError};
use crate::frame::Frame;

/// The simulated smoke, and then that of each volume, where they have any.
type Smokes = Vec<Option<Arc<Frame>>>;

pub(super) struct Retimer<'a> {
    job: &'a Job,
    pub source: FrameSource<'a>,
    identities: BTreeMap<i32, Option<Fingerprint>>,
    /// The frames of the last picture, most of which the next one needs too.
    held: BTreeMap<i32, Smokes>,
}

impl<'a> Retimer<'a> {
    pub fn new(job: &'a Job, source: FrameSource<'a>) -> Self {
        Self { job, source, identities: BTreeMap::new(), held: BTreeMap::new() }
    }

    /// Tells one picture's smoke from any other, beyond what the scene's own values say of it.
    /// It moves on to that picture, and frees the files of any other.
    pub fn identity(&mut self, picture: i32) -> Result<Option<Fingerprint>, Failure> {
        let Some(shown) = self.job.shown(picture)? else {
            self.source.keep_only(&[picture]);
            return self.source.identity(picture);
        };
        let numbers = Vec::from_iter(shown.frames(self.job.scene.animation()));
        self.source.keep_only(&numbers);
        let mut all = Fingerprint::of_bytes(format!("{shown:?}").as_bytes());
        for number in numbers {
            if !self.identities.contains_key(&number) {
                self.identities.insert(number, self.source.identity(number)?);
            }
            all = self.identities[&number].map_or(all, |files| all.and(files));
        }
        Ok(Some(all))
    }

    /// Pictures are fetched in rising order.
    pub fn fetch(
        &mut self,
        picture: i32,
        needs_smoke: bool,
        journal: &mut Journal,
    ) -> Result<Fetched, Failure> {
        let Some(shown) = self.job.shown(picture)? else {
            return self.source.fetch(picture, needs_smoke, journal);
        };
        let mut fetched = Fetched::default();
        if !needs_smoke {
            return Ok(fetched);
        }
        let numbers = Vec::from_iter(shown.frames(self.job.scene.animation()));
        self.held.retain(|number, _| numbers.contains(number));
        for number in numbers {
            if !self.held.contains_key(&number) {
                let one = self.source.fetch(number, true, journal)?;
                fetched.simulated |= one.simulated;
                fetched.simulate_seconds += one.simulate_seconds;
                fetched.load_seconds += one.load_seconds;
                let (volumes, mut frames) =
                    (self.job.scene.volumes().iter(), one.volumes.into_iter());
                let volumes = volumes.map(|volume| volume.path(number).and_then(|_| frames.next()));
                self.held.insert(number, [one.smoke].into_iter().chain(volumes).collect());
            }
        }
        let started = Instant::now();
        let smoke = |nth: usize| {
            let own = self.at(shown.moment, nth)?;
            let Some((moment, share)) = shown.fading else { return Ok(own) };
            let ends = [own, self.at(moment, nth)?];
            let Some(any) = ends.iter().flatten().next() else { return Ok(None) };
            let nothing = Frame::of(any.density.emptied());
            compose::cross_faded(ends.each_ref().map(|it| it.as_deref().unwrap_or(&nothing)), share)
                .map(|it| Some(it.into()))
        };
        let smokes = (0..=self.job.scene.volumes().len())
            .map(smoke)
            .collect::<Result<Smokes, ComposeError>>();
        let mut smokes = smokes.map_err(|cause| Failure::cannot_render(picture, cause))?;
        (fetched.smoke, fetched.volumes) =
            (smokes.remove(0), smokes.into_iter().flatten().collect());
        fetched.load_seconds += started.elapsed().as_secs_f64();
        Ok(fetched)
    }

    /// One of the smokes at a moment, from the frames that are held.
    fn at(&self, moment: f64, nth: usize) -> Result<Option<Arc<Frame>>, ComposeError> {
        let animation = self.job.scene.animation();
        let end = (moment.ceil() as i32).max(animation.first_frame);
        let frame = |number: i32| self.held.get(&number).and_then(|smokes| smokes[nth].clone());
        let (before, share) = (frame(end - 1), (moment - f64::from(end - 1)) as f32);
        // One file that every frame shows does not move.
        let is_still = nth.checked_sub(1).is_some_and(|it| self.job.scene.volumes()[it].is_still());
        match frame(end) {
            Some(after) if share < 1.0 && !is_still => {
                let seconds = animation.frame_seconds() as f32;
                compose::between(before.as_deref(), &after, share, seconds)
                    .map(|it| Some(it.into()))
            }
            after => Ok(after),
        }
    }
}
