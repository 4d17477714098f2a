//! The line of text by which a file says that plumetrace made it, from what, and that it is whole.
//!
//! It lies near the start of the file, wherever the file's format keeps text:
//!
//! ```text
//! plumetrace-stamp checksum=<32 digits> inputs=<32 digits> version=1;
//! ```
//!
//! The checksum is of the whole file with its own digits taken as zeros. That rule is the same in
//! every version, so a damaged version number is never mistaken for a newer one.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::{Range, RangeInclusive};
use std::path::Path;

use super::{CacheError, Fingerprint};

/// The formats that can be read. A file bears the first in which it can be written, so that older
/// releases open whatever has not changed since.
const VERSIONS: RangeInclusive<u32> = 1..=2;
const OPENING: &str = "plumetrace-stamp checksum=";
/// A stamp, with any notes after it, lies within this many bytes of the start.
const HEAD_BYTES: u64 = 8192;

/// How a file stands to the one that is wanted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Condition {
    Missing,
    /// Another program's file, or one of ours that has lost its start.
    Unstamped,
    Damaged,
    /// Whole, but made from other inputs.
    Stale,
    /// With the first bytes that follow the stamp, where notes may lie.
    Current(Vec<u8>),
}

impl Condition {
    pub fn is_current(&self) -> bool {
        matches!(self, Self::Current(_))
    }
}

/// The stamp to encode into a file, before it is sealed.
pub(crate) fn blank(inputs: Fingerprint) -> String {
    blank_of_version(inputs, 1)
}

pub(super) fn blank_of_version(inputs: Fingerprint, version: u32) -> String {
    format!("{OPENING}{} inputs={inputs} version={version};", "0".repeat(Fingerprint::DIGITS))
}

/// Fills in the checksum of a file that is `head` and then the parts of `tail`.
pub(crate) fn seal(head: &mut [u8], tail: &[&[u8]]) {
    let mut hasher = blake3::Hasher::new();
    hasher.update(head);
    for part in tail {
        hasher.update(part);
    }
    let digits = checksum_digits(head).expect("the encoder stores the stamp");
    head[digits].copy_from_slice(Fingerprint::from(hasher.finalize()).to_string().as_bytes());
}

/// Fills in the checksum of a file that was too long to hold in memory.
pub(super) fn seal_file(file: &mut File) -> io::Result<()> {
    file.rewind()?;
    let head = read_head(file)?;
    let digits = checksum_digits(&head).ok_or_else(|| io::Error::other("its stamp was lost"))?;
    let checksum = checksum(&head, &digits, file)?;
    file.seek(SeekFrom::Start(digits.start as u64))?;
    file.write_all(checksum.as_bytes())
}

/// Whether the start of a file has a stamp.
pub(super) fn is_in(head: &[u8]) -> bool {
    checksum_digits(head).is_some()
}

/// Whether a whole file has a stamp, and is as it was when that was sealed.
pub(super) fn is_sealed(bytes: &[u8]) -> bool {
    checksum_digits(bytes).is_some_and(|digits| {
        checksum(bytes, &digits, &mut io::empty()).is_ok_and(|sum| sum.as_bytes() == &bytes[digits])
    })
}

/// Judges a file by its stamp alone, which is quick and notices no damage elsewhere.
pub(crate) fn peek(path: &Path, wanted: Fingerprint) -> Result<Condition, CacheError> {
    Ok(head_of(path)?.map_or(Condition::Missing, |head| peek_at(&head, wanted)))
}

/// As [`peek`], for contents that are at hand.
pub(crate) fn peek_at(bytes: &[u8], wanted: Fingerprint) -> Condition {
    let head = &bytes[..bytes.len().min(HEAD_BYTES as usize)];
    checksum_digits(head).map_or(Condition::Unstamped, |digits| {
        compare(&head[digits.end..], wanted).unwrap_or(Condition::Damaged)
    })
}

/// Judges a file by its stamp and its checksum.
pub(crate) fn examine(path: &Path, wanted: Fingerprint) -> Result<Condition, CacheError> {
    open(path)?.map_or(Ok(Condition::Missing), |mut file| judge(path, &mut file, wanted))
}

/// As [`examine`], for contents that are at hand.
pub(super) fn judge(
    path: &Path,
    contents: &mut dyn Read,
    wanted: Fingerprint,
) -> Result<Condition, CacheError> {
    let unreadable = |cause| CacheError::cannot("read", path, cause);
    let head = read_head(contents).map_err(unreadable)?;
    let Some(digits) = checksum_digits(&head) else { return Ok(Condition::Unstamped) };
    if checksum(&head, &digits, contents).map_err(unreadable)?.as_bytes() != &head[digits.clone()] {
        return Ok(Condition::Damaged);
    }
    compare(&head[digits.end..], wanted).ok_or_else(|| {
        CacheError::cannot("use", path, "a newer plumetrace wrote it; upgrade, or use a new folder")
    })
}

/// The part of a file in which a stamp would lie, if there is a file.
pub(super) fn head_of(path: &Path) -> Result<Option<Vec<u8>>, CacheError> {
    let head = open(path)?.map(|mut file| read_head(&mut file)).transpose();
    head.map_err(|cause| CacheError::cannot("read", path, cause))
}

/// Opens a file, if there is one.
pub(super) fn open(path: &Path) -> Result<Option<File>, CacheError> {
    match File::open(path) {
        Ok(file) => Ok(Some(file)),
        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {
            Ok(None)
        }
        Err(cause) => Err(CacheError::cannot("read", path, cause)),
    }
}

/// Reads the rest of a stamp. One of an unknown version gives nothing.
fn compare(after_checksum: &[u8], wanted: Fingerprint) -> Option<Condition> {
    let (inputs, rest) =
        after_checksum.strip_prefix(b" inputs=")?.split_at_checked(Fingerprint::DIGITS)?;
    let after = |version| rest.strip_prefix(format!(" version={version};").as_bytes());
    let notes = VERSIONS.into_iter().find_map(after)?;
    let is_wanted = inputs == wanted.to_string().as_bytes();
    Some(if is_wanted { Condition::Current(notes.to_vec()) } else { Condition::Stale })
}

fn read_head(contents: &mut dyn Read) -> io::Result<Vec<u8>> {
    let mut head = Vec::new();
    contents.take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok(head)
}

fn checksum_digits(head: &[u8]) -> Option<Range<usize>> {
    let mut candidates = head.windows(OPENING.len() + Fingerprint::DIGITS);
    let start = candidates.position(|text| text.starts_with(OPENING.as_bytes()))? + OPENING.len();
    Some(start..start + Fingerprint::DIGITS)
}

fn checksum(head: &[u8], digits: &Range<usize>, tail: &mut dyn Read) -> io::Result<String> {
    let mut blanked = head.to_vec();
    blanked[digits.clone()].fill(b'0');
    let hash = blake3::Hasher::new().update(&blanked).update_reader(tail)?.finalize();
    Ok(Fingerprint::from(hash).to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn inputs() -> Fingerprint {
        Fingerprint::of_bytes(b"inputs")
    }

    fn sealed(stamp: &str) -> Vec<u8> {
        let mut bytes = format!("header {stamp}notes {}", "body ".repeat(2000)).into_bytes();
        seal(&mut bytes, &[]);
        bytes
    }

    fn condition(mut bytes: &[u8]) -> Result<Condition, CacheError> {
        judge(Path::new("file"), &mut bytes, inputs())
    }

    #[test]
    fn a_sealed_file_is_current_for_its_own_inputs_only() {
        let Ok(Condition::Current(notes)) = condition(&sealed(&blank(inputs()))) else { panic!() };
        assert!(notes.starts_with(b"notes"));
        assert_eq!(condition(&sealed(&blank(inputs().and(1)))), Ok(Condition::Stale));
    }

    #[test]
    fn every_flipped_byte_and_every_cut_is_noticed() {
        let whole = sealed(&blank(inputs()));
        for place in (0..200).chain((200..whole.len()).step_by(97)) {
            let mut flipped = whole.clone();
            flipped[place] ^= 2;
            for ruined in [&flipped[..], &whole[..place]] {
                let found = condition(ruined).unwrap();
                assert!(matches!(found, Condition::Damaged | Condition::Unstamped), "at {place}");
            }
        }
    }

    #[test]
    fn a_whole_file_of_a_later_version_is_refused() {
        let later = sealed(&blank_of_version(inputs(), VERSIONS.end() + 1));
        assert!(condition(&later).unwrap_err().to_string().contains("a newer plumetrace"));
    }
}
