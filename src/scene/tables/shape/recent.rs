//! The last few things that were made, since a step asks for each several times.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use crate::scene::reader::Problem;

/// The two ends of a step, a moment after each, and its middle.
pub(super) const KEPT: usize = 5;

/// A value follows from its key alone, so what is kept changes no result.
pub(super) struct Recent<K, V>(Mutex<VecDeque<(K, Arc<V>)>>);

impl<K, V> Default for Recent<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: PartialEq, V> Recent<K, V> {
    /// `make` runs outside the lock, since a thread that waits on rayon may be handed this call again.
    pub fn get(
        &self,
        key: K,
        make: impl FnOnce() -> Result<Arc<V>, Problem>,
    ) -> Result<Arc<V>, Problem> {
        let kept = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let known = kept().iter().find(|(known, _)| *known == key).map(|it| Arc::clone(&it.1));
        let value = known.map_or_else(make, Ok)?;
        let mut kept = kept();
        kept.retain(|(known, _)| *known != key);
        kept.truncate(KEPT - 1);
        kept.push_front((key, Arc::clone(&value)));
        Ok(value)
    }
}
