//! The loop that takes frames from the solver, the cache or a volume's files to the renderer.
//!
//! A tool describes a [`Job`], hands it to [`execute`], and hears of each frame as an [`Observer`].

mod background;
mod failure;
mod fetched;
mod forecast;
mod job;
mod journal;
mod movie;
mod needs;
mod on_demand;
mod pictures;
mod plate;
mod report;
mod retimer;
mod shell;
mod simulator;
mod source;
mod stills;
mod survey;
#[cfg(test)]
mod tests;
mod volume;

use std::thread;

pub(crate) use failure::Failure;
pub(crate) use fetched::{Fetched, as_cached};
pub(crate) use forecast::Forecast;
pub(crate) use job::{Job, Shot, Work};
pub(crate) use journal::{FrameDone, Observer};
pub(crate) use movie::{
    Encode, PLAYBACK_KEYS_SCRIPT, formats as movie_formats, frame_rate, write_streamed,
};
pub(crate) use needs::Needs;
pub(crate) use on_demand::{fetch, pictures_at_hand, show};
pub(crate) use pictures::check_outputs;
pub(crate) use plate::PlateReader;
pub(crate) use report::Report;
pub(crate) use shell::shell_line;
pub(crate) use stills::{Still, read_stamped};
pub(crate) use survey::{find_flames, stage_of};
pub(crate) use volume::{read as read_file, read_volumes};

use crate::cache::Lock;
use crate::solver::BackendKind;
use journal::Journal;
use pictures::{Pictures, Plan};
use report::SimulateReport;
use retimer::Retimer;
use source::FrameSource;

/// Brings every file of a job up to date, doing only the work that is left.
pub(crate) fn execute(job: &Job, observer: &mut dyn Observer) -> Result<Report, Failure> {
    let mut journal = Journal::new(observer);
    let mut of_frames = job.of_frames()?;
    let needs = Needs::with_source_frames(job, &of_frames.frames)?;
    needs.require_memory()?;
    let mut pictures = Pictures::open(job, &mut journal)?;
    // A run keeps its cache to itself until it has read all of its frames back.
    let (simulated_first, _lock) = if job.simulates() && !job.plays_forward()? {
        of_frames.work = Work::Render;
        simulate_first(&of_frames, &needs, &mut journal)?
    } else {
        (None, None)
    };
    let mut retimer = Retimer::new(job, FrameSource::open(&of_frames, &needs, &mut journal)?);

    let made = make_frames(job, &needs, &mut retimer, &mut pictures, &mut journal);
    // Whatever stopped the loop, the work that was done is kept.
    let (simulated, rendered) = (retimer.source.close(&mut journal), pictures.flush(&mut journal));
    made?;
    rendered?;
    let simulate = simulated?.or(simulated_first);

    let render = pictures.finish(&mut journal)?;
    Ok(Report { files: journal.files, simulate, render })
}

/// Fills the cache, for pictures that take their frames out of order. It is left locked.
fn simulate_first(
    job: &Job,
    needs: &Needs,
    journal: &mut Journal,
) -> Result<(Option<SimulateReport>, Option<Lock>), Failure> {
    if job.cache.is_none() {
        return Err(Failure::usage(
            "[playback] loops or runs backward, which reads frames from the cache, so it cannot take --no-cache",
        ));
    }
    let job = Job { work: Work::Simulate, ..job.clone() };
    let mut source = FrameSource::open(&job, needs, journal)?;
    let made = job.frames.iter().try_for_each(|&number| {
        Failure::if_cancelled(&job.cancellation)?;
        if source.fetch(number, false, journal)?.simulated {
            journal.observer.passed(number);
        }
        Ok(())
    });
    let lock = source.take_lock();
    let report = source.close(journal);
    Ok((made.and(report)?, lock))
}

fn make_frames(
    job: &Job,
    needs: &Needs,
    source: &mut Retimer,
    pictures: &mut Pictures,
    journal: &mut Journal,
) -> Result<(), Failure> {
    // On the CPU the solver and the renderer each fill every core, so they take turns.
    let solver_is_elsewhere = job.backend == BackendKind::Gpu && job.work == Work::Run;
    let mut waiting: Option<(Plan, Fetched)> = None;
    for &number in &job.frames {
        Failure::if_cancelled(&job.cancellation)?;
        let plan = pictures.plan(number, source.identity(number)?)?;
        let mut fetch = |journal: &mut Journal| source.fetch(number, plan.needs_smoke(), journal);
        let fetched = if let Some((earlier, smoke)) = waiting.take() {
            let (fetched, rendered) = thread::scope(|scope| {
                let rendering = scope.spawn(|| earlier.render(job, &smoke));
                (fetch(journal), rendering.join().expect("the renderer does not panic"))
            });
            pictures.write(earlier, &smoke, rendered?, journal)?;
            fetched?
        } else {
            fetch(journal)?
        };
        if let Some(smoke) = &fetched.smoke {
            needs.require_memory_to_render(number, smoke)?;
        }
        if solver_is_elsewhere && Some(&number) != job.frames.last() {
            waiting = Some((plan, fetched));
        } else {
            let rendered = plan.render(job, &fetched)?;
            pictures.write(plan, &fetched, rendered, journal)?;
        }
    }
    Ok(())
}
