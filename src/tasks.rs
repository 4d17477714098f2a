//! Parallel passes, and the count of their work.
//!
//! A pass gives its results in order, so threads change no bit of what is summed from them.
//! These passes share one [`join`]. Rayon's iterators would compile its scheduler anew for each,
//! which would be a fifth of this crate's code.

use std::cell::RefCell;
use std::time::Instant;

/// Light work is handed out this many items at a time, since fewer cost more than they save.
const LIGHT_ITEMS: usize = 4;
/// The same for single pixels, voxels and particles.
const VALUES: usize = 64;
/// A long pass is cut into this many tasks for each thread, so that none waits long for the last.
const TASKS_PER_THREAD: usize = 32;

type Work<'a, T, R> = dyn Fn(usize, &mut T) -> R + Sync + 'a;

/// For work of a microsecond or two on each item.
pub(crate) fn light<T: Send, R: Send>(items: &mut [T], work: &Work<T, R>) -> Vec<R> {
    collect(items.iter_mut().enumerate(), LIGHT_ITEMS, |(number, item)| work(number, item))
}

/// Each item may be a task.
pub(crate) fn heavy<T: Send, R: Send>(items: &mut [T], work: &Work<T, R>) -> Vec<R> {
    collect(items.iter_mut().enumerate(), 1, |(number, item)| work(number, item))
}

/// The same for any items, such as bricks or rows. They are listed first, on this thread.
pub(crate) fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    collect(items, 1, work)
}

/// The same with no results.
pub(crate) fn each<T: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) + Sync) {
    pass(&mut Vec::from_iter(items.into_iter().map(Some)), 1, &|_, task| {
        task.iter_mut().filter_map(Option::take).for_each(&work)
    })
}

/// Changes each of many small values, given its number.
pub(crate) fn update<T: Send>(values: &mut [T], work: impl Fn(usize, &mut T) + Sync) {
    pass(values, VALUES, &|first, task| {
        task.iter_mut().zip(first..).for_each(|(value, number)| work(number, value))
    })
}

/// Makes each of many small values from its number.
pub(crate) fn tabulate<T: Clone + Default + Send>(
    count: usize,
    value: impl Fn(usize) -> T + Sync,
) -> Vec<T> {
    let mut values = vec![T::default(); count];
    update(&mut values, |number, slot| *slot = value(number));
    values
}

fn collect<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    together: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = items.into_iter();
    let mut slots = Vec::with_capacity(items.size_hint().0);
    for item in items {
        slots.push((Some(item), None));
    }
    pass(&mut slots, together, &|_, task| {
        for (item, result) in task {
            *result = item.take().map(&work);
        }
    });
    let mut results = Vec::with_capacity(slots.len());
    for (_, result) in slots {
        results.push(result.expect("a pass reaches every item"));
    }
    results
}

/// Given the number of its first item, and its items.
type Task<'a, T> = dyn Fn(usize, &mut [T]) + Sync + 'a;

/// Runs tasks of at least `together` items.
fn pass<T: Send>(items: &mut [T], together: usize, task: &Task<T>) {
    if is_counting() {
        let mut tasks = items.chunks_mut(together).enumerate();
        count(&mut || tasks.next().map(|(number, items)| task(number * together, items)))
    } else {
        let share = items.len() / (TASKS_PER_THREAD * rayon::current_num_threads());
        halve(0, items, together.max(share), task)
    }
}

fn halve<T: Send>(first: usize, items: &mut [T], least: usize, task: &Task<T>) {
    if items.len() < 2 * least {
        return task(first, items);
    }
    let (low, high) = items.split_at_mut(items.len() / 2);
    let middle = first + low.len();
    join(&mut || halve(first, low, least, task), &mut || halve(middle, high, least, task));
}

#[inline(never)]
fn join(one: &mut (dyn FnMut() + Send), other: &mut (dyn FnMut() + Send)) {
    rayon::join(one, other);
}

/// Times a pass's tasks on this thread, until there is no next.
fn count(run_next: &mut dyn FnMut() -> Option<()>) {
    // A pass within a task is part of that task.
    let mut passes = PASSES.take().unwrap_or_default();
    let (mut pass, mut started) = (Pass::default(), Instant::now());
    while run_next().is_some() {
        let seconds = started.elapsed().as_secs_f64();
        pass = Pass {
            tasks: pass.tasks + 1,
            work: pass.work + seconds,
            longest: pass.longest.max(seconds),
        };
        started = Instant::now();
    }
    passes.push(pass);
    PASSES.set(Some(passes));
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
    fn every_pass_reaches_each_item_once_and_keeps_their_order() {
        for length in [0, 1, 2, 7, 127, 128, 129, 10_007] {
            let numbers = Vec::from_iter(0..length);
            assert_eq!(map(0..length, |number| number), numbers);
            assert_eq!(tabulate(length, |number| number), numbers);
            let mut visits = vec![0; length];
            each(&mut visits, |count| *count += 1);
            update(&mut visits, |_, count| *count += 1);
            for pass in [light, heavy] {
                assert_eq!(pass(&mut visits, &visit), numbers);
            }
            assert_eq!(visits, vec![4; length]);
        }
    }

    fn visit(number: usize, count: &mut u32) -> usize {
        *count += 1;
        number
    }

    #[test]
    fn a_graph_has_the_passes_that_ran_and_their_longest_chain() {
        let (mut outer, mut inner) = (Graph::default(), Graph::default());
        let doubled = outer.record(|| {
            light(&mut [0; 9], &|_, _| ());
            inner.record(|| map([1, 2, 3], |item| map([item; 2], |it| it).iter().sum::<i32>()))
        });
        assert_eq!((doubled, outer.tasks(), inner.tasks()), (vec![2, 4, 6], 6, 3));
        assert!(!is_counting());

        let pass = Pass { tasks: 8, work: 8.0, longest: 1.0 };
        let graph = Graph { passes: vec![pass; 2], work: 17.0 };
        assert_eq!([graph.span(), graph.seconds_on(1), graph.seconds_on(7)], [3.0, 17.0, 5.0]);
    }
}
