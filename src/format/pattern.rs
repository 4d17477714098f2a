//! File names with a place for the frame number: `####`, `%04d` or `$F4`.

use std::io;
use std::path::{Path, PathBuf};

/// The names of a sequence's files.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FramePattern {
    folder: PathBuf,
    before: String,
    /// Numbers are padded with zeros to this many characters.
    width: usize,
    after: String,
}

impl FramePattern {
    /// Finds the last place for a number in the file's name. Folders are taken as they stand,
    /// and so is the name of a file that exists, such as `take#2.toml`.
    pub(crate) fn parse(path: &Path) -> Option<Self> {
        let name = path.file_name().filter(|_| !path.is_file())?.to_str()?;
        let (start, (width, after)) = name.char_indices().rev().find_map(|(start, _)| {
            let within_hashes = name[..start].ends_with('#') && name[start..].starts_with('#');
            placeholder(&name[start..]).filter(|_| !within_hashes).map(|found| (start, found))
        })?;
        let folder = path.parent()?.to_owned();
        Some(Self { folder, before: name[..start].to_owned(), width, after: after.to_owned() })
    }

    pub(crate) fn path(&self, frame: i32) -> PathBuf {
        self.folder.join(format!("{}{}{}", self.before, self.number(frame), self.after))
    }

    /// The frames whose files exist, in order.
    pub(crate) fn frames_on_disk(&self) -> io::Result<Vec<i32>> {
        let mut frames = Vec::new();
        for entry in Path::new(".").join(&self.folder).read_dir()? {
            frames.extend(entry?.file_name().to_str().and_then(|name| self.frame_of(name)));
        }
        frames.sort_unstable();
        Ok(frames)
    }

    fn number(&self, frame: i32) -> String {
        format!("{frame:0width$}", width = self.width)
    }

    fn frame_of(&self, name: &str) -> Option<i32> {
        let number = name.strip_prefix(&self.before)?.strip_suffix(&self.after)?;
        number.parse().ok().filter(|&frame| self.number(frame) == number)
    }
}

/// If `text` starts with a place for a number: its width, and the text after it.
fn placeholder(text: &str) -> Option<(usize, &str)> {
    if text.starts_with('#') {
        let after = text.trim_start_matches('#');
        return Some(((text.len() - after.len()).min(u8::MAX.into()), after));
    }
    [("%", "d"), ("${F", "}"), ("$F", "")].into_iter().find_map(|(opening, closing)| {
        let rest = text.strip_prefix(opening)?;
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        let width = if digits.is_empty() { 1 } else { digits.parse::<u8>().ok()? };
        Some((width.into(), rest.strip_prefix(closing)?))
    })
}

/// A file's name without its extension or frame pattern.
pub(crate) fn stem(path: &Path) -> String {
    const SEPARATORS: [char; 4] = ['.', '_', '-', ' '];
    let Some(FramePattern { before, after, .. }) = FramePattern::parse(path) else {
        return path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    };
    let after = after.rsplit_once('.').map_or(after.as_str(), |(kept, _extension)| kept);
    let joined = format!("{}{after}", before.trim_end_matches(SEPARATORS));
    match joined.trim_matches(SEPARATORS) {
        "" => "frames".to_owned(),
        stem => stem.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_a_frame_number_is_filled_in() {
        for (pattern, expected) in [
            ("a/s.####.vdb", "a/s.0012.vdb"),
            ("s.%04d.vdb", "s.0012.vdb"),
            ("s.$F4.vdb", "s.0012.vdb"),
            ("s.${F3}.vdb", "s.012.vdb"),
            ("é#.vdb", "é12.vdb"),
            ("s%d.vdb", "s12.vdb"),
            ("s.$F.vdb", "s.12.vdb"),
            ("take#2/#1_###.vdb", "take#2/#1_012.vdb"),
        ] {
            let parsed = FramePattern::parse(Path::new(pattern)).unwrap();
            assert_eq!(parsed.path(12), Path::new(expected));
        }
        for plain in ["s.0001.vdb", "####/s.vdb", "50%.vdb", "%999d.vdb", ""] {
            assert_eq!(FramePattern::parse(Path::new(plain)), None, "{plain}");
        }
    }

    #[test]
    fn only_files_that_the_pattern_would_name_are_its_frames() {
        let folder = tempfile::tempdir().unwrap();
        for name in ["0010", "0000", "12345", "-002", "7", "+003", "00004", "last"] {
            std::fs::write(folder.path().join(format!("s.{name}.vdb")), "").unwrap();
        }
        let frames = |name| FramePattern::parse(&folder.path().join(name))?.frames_on_disk().ok();
        assert_eq!(frames("s.####.vdb"), Some(vec![-2, 0, 10, 12345]));
        assert_eq!(frames("s.#.vdb"), Some(vec![7, 12345]));
    }

    #[test]
    fn a_stem_has_neither_extension_nor_pattern() {
        for (path, expected) in [
            ("scenes/plume.toml", "plume"),
            ("cloud.v2.vdb", "cloud.v2"),
            ("smoke.####.vdb", "smoke"),
            ("smoke_%06d_hi.vdb", "smoke_hi"),
            ("$F4.vdb", "frames"),
        ] {
            assert_eq!(stem(Path::new(path)), expected);
        }
    }
}
