//! Parallel passes over patches, and the count of their work.
//!
//! A pass gives its results in order, so threads change no bit of what is summed from them.

use std::cell::RefCell;
use std::time::Instant;

use rayon::prelude::*;

/// Light work is handed out this many items at a time, since fewer cost more than they save.
const LIGHT_ITEMS: usize = 4;

type Work<'a, T, R> = dyn Fn(usize, &mut T) -> R + Sync + 'a;

/// For work of a microsecond or two on each item.
pub(crate) fn light<T: Send, R: Send>(items: &mut [T], work: &Work<T, R>) -> Vec<R> {
    run(items, LIGHT_ITEMS, work)
}

/// Each item is a task.
pub(crate) fn heavy<T: Send, R: Send>(items: &mut [T], work: &Work<T, R>) -> Vec<R> {
    run(items, 1, work)
}

/// The same for items that are only read.
pub(crate) fn map<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    heavy(&mut vec![(); items.len()], &|number, ()| work(&items[number]))
}

fn run<T: Send, R: Send>(items: &mut [T], together: usize, work: &Work<T, R>) -> Vec<R> {
    // A pass within a task is part of that task.
    let Some(mut passes) = PASSES.take() else {
        let tasks = items.par_iter_mut().enumerate().with_min_len(together);
        return tasks.map(|(number, item)| work(number, item)).collect();
    };
    let (mut pass, mut results) = (Pass::default(), Vec::with_capacity(items.len()));
    for task in items.chunks_mut(together) {
        let started = Instant::now();
        task.iter_mut().for_each(|item| results.push(work(results.len(), item)));
        let seconds = started.elapsed().as_secs_f64();
        pass = Pass {
            tasks: pass.tasks + 1,
            work: pass.work + seconds,
            longest: pass.longest.max(seconds),
        };
    }
    passes.push(pass);
    PASSES.set(Some(passes));
    results
}

/// Runs some work on one of rayon's threads. From any other, each pass would have to wake them.
pub(crate) fn on_a_worker<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if is_counting() { work() } else { rayon::scope(|_| work()) }
}

fn is_counting() -> bool {
    PASSES.with_borrow(Option::is_some)
}

thread_local! {
    /// Present while this thread is counting.
    static PASSES: RefCell<Option<Vec<Pass>>> = const { RefCell::new(None) };
}

/// Tasks that may all run at once. Times are in seconds.
#[derive(Clone, Copy, Debug, Default)]
struct Pass {
    tasks: usize,
    work: f64,
    longest: f64,
}

/// Some work as passes that follow one another, with serial work between them.
#[derive(Clone, Debug, Default)]
pub(crate) struct Graph {
    passes: Vec<Pass>,
    /// The seconds of all of it, on one thread.
    pub work: f64,
}

impl Graph {
    /// Runs some work with each of its passes on this thread alone, and adds it to the graph.
    pub(crate) fn record<T>(&mut self, run: impl FnOnce() -> T) -> T {
        let outer = PASSES.replace(Some(Vec::new()));
        let started = Instant::now();
        let outcome = run();
        self.work += started.elapsed().as_secs_f64();
        let passes = PASSES.replace(outer).unwrap_or_default();
        PASSES.with_borrow_mut(|outer| outer.iter_mut().for_each(|it| it.extend(&passes)));
        self.passes.extend(passes);
        outcome
    }

    /// The same, if it is part of other work that is being recorded. Otherwise it only runs.
    pub(crate) fn record_if_counting<T>(&mut self, run: impl FnOnce() -> T) -> T {
        let (mut run, mut outcome) = (Some(run), None);
        let mut once = || outcome = run.take().map(|run| run());
        if is_counting() {
            self.record(&mut once as &mut dyn FnMut())
        } else {
            once()
        }
        outcome.expect("it has run")
    }

    pub(crate) fn tasks(&self) -> usize {
        self.passes.iter().map(|pass| pass.tasks).sum()
    }

    /// The seconds of its longest chain: the serial work, and each pass's longest task.
    pub(crate) fn span(&self) -> f64 {
        self.work - self.passes.iter().map(|pass| pass.work - pass.longest).sum::<f64>()
    }

    /// The most seconds that it takes on cores that never idle while a task waits (Graham 1966).
    pub(crate) fn seconds_on(&self, cores: u32) -> f64 {
        self.span() + (self.work - self.span()) / f64::from(cores)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_graph_has_the_passes_that_ran_and_their_longest_chain() {
        let (mut outer, mut inner) = (Graph::default(), Graph::default());
        let doubled = outer.record(|| {
            light(&mut [0; 9], &|_, _| ());
            inner.record(|| map(&[1, 2, 3], |item| map(&[*item; 2], |it| *it).iter().sum::<i32>()))
        });
        assert_eq!((doubled, outer.tasks(), inner.tasks()), (vec![2, 4, 6], 6, 3));
        assert!(!is_counting());

        let pass = Pass { tasks: 8, work: 8.0, longest: 1.0 };
        let graph = Graph { passes: vec![pass; 2], work: 17.0 };
        assert_eq!([graph.span(), graph.seconds_on(1), graph.seconds_on(7)], [3.0, 17.0, 5.0]);
    }
}
