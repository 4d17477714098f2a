//! Short digests of the values that made a file.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

/// Resolved values, by dotted scene key. One that is at its default is absent.
pub(crate) type Inputs = BTreeMap<String, String>;

/// More changes than this are counted, not listed.
const CHANGES_LISTED: usize = 4;

/// The first 128 bits of a BLAKE3 hash.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Fingerprint(u128);

impl Fingerprint {
    /// Its length as text.
    pub(super) const DIGITS: usize = 32;

    pub fn of_bytes(bytes: &[u8]) -> Self {
        blake3::hash(bytes).into()
    }

    /// Leaves out the keys that start with any of `ignored`.
    pub fn of_inputs(inputs: &Inputs, ignored: &[&str]) -> Self {
        let counts = |key: &str| !ignored.iter().any(|start| key.starts_with(start));
        let counted = inputs.iter().filter(|(key, _)| counts(key));
        counted.fold(Self(0), |so_far, (key, value)| so_far.and(key).and(value))
    }

    /// The fingerprint of all that this one covers, and one value more.
    pub fn and(self, value: impl fmt::Display) -> Self {
        Self::of_bytes(format!("{self}{value}").as_bytes())
    }
}

impl From<blake3::Hash> for Fingerprint {
    fn from(hash: blake3::Hash) -> Self {
        Self(hash.as_bytes()[..16].iter().fold(0, |high, &byte| high << 8 | u128::from(byte)))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:032x}", self.0)
    }
}

/// Says in a clause how `new` differs from `old`, if it does.
pub(super) fn describe_changes(old: &Inputs, new: &Inputs) -> Option<String> {
    let keys: BTreeSet<_> = old.keys().chain(new.keys()).collect();
    let describe = |key: &String| match (old.get(key), new.get(key)) {
        (Some(old), Some(new)) if old != new => Some(format!("{key} changed from {old} to {new}")),
        (Some(old), None) => Some(format!("{key} is no longer {old}")),
        (None, Some(new)) => Some(format!("{key} changed to {new}")),
        _ => None,
    };
    let mut changes: Vec<_> = keys.into_iter().filter_map(describe).collect();
    if changes.len() > CHANGES_LISTED + 1 {
        let others = changes.split_off(CHANGES_LISTED).len();
        changes.push(format!("{others} more values differ"));
    }
    (!changes.is_empty()).then(|| changes.join(", "))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs(pairs: &[(&str, &str)]) -> Inputs {
        pairs.iter().map(|&(key, value)| (key.to_owned(), value.to_owned())).collect()
    }

    #[test]
    fn a_fingerprint_is_the_start_of_the_blake3_hash() {
        // The hash of no bytes, from BLAKE3's published test vectors.
        assert_eq!(Fingerprint::of_bytes(b"").to_string(), "af1349b9f5f9a1a6a0404dea36dcc949");
    }

    #[test]
    fn moving_a_character_from_a_key_to_its_value_changes_the_fingerprint() {
        let of = |pair| Fingerprint::of_inputs(&inputs(&[pair]), &[]);
        assert_ne!(of(("a1", "2")), of(("a", "12")));
    }

    #[test]
    fn changed_added_and_removed_values_are_named() {
        let old = inputs(&[("a", "1"), ("b", "2"), ("same", "0")]);
        let new = inputs(&[("a", "3"), ("c", "4"), ("same", "0")]);
        assert_eq!(
            describe_changes(&old, &new).unwrap(),
            "a changed from 1 to 3, b is no longer 2, c changed to 4"
        );
        assert_eq!(describe_changes(&old, &old), None);
    }
}
