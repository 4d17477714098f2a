//! Sets of frame numbers, written as `7`, `1-48`, `1-48x2`, `1-48:2` or a list of those.

use std::fmt;
use std::str::FromStr;

/// At least one frame number.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct FrameRanges(Vec<Range>);

/// Wider than a frame number, so that no sum overflows. `last` is one of the frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Range {
    first: i64,
    last: i64,
    step: i64,
}

impl FrameRanges {
    pub(crate) fn first(&self) -> i32 {
        self.0.iter().fold(i32::MAX, |first, range| first.min(range.first as i32))
    }

    pub(crate) fn last(&self) -> i32 {
        self.0.iter().fold(i32::MIN, |last, range| last.max(range.last as i32))
    }

    /// Ascending, with no frame twice.
    pub(crate) fn iter(&self) -> impl Iterator<Item = i32> {
        std::iter::successors(Some(self.first()), |&frame| self.first_from(i64::from(frame) + 1))
    }

    fn first_from(&self, frame: i64) -> Option<i32> {
        let candidates = self.0.iter().filter(|range| frame <= range.last).map(|range| {
            let from = frame.max(range.first);
            from + (range.first - from).rem_euclid(range.step)
        });
        candidates.min().map(|frame| frame as i32)
    }
}

impl FromStr for FrameRanges {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        text.split(',').map(|part| parse_range(part.trim())).collect::<Result<_, _>>().map(Self)
    }
}

fn parse_range(text: &str) -> Result<Range, String> {
    let number = |digits: &str| {
        digits.parse::<i32>().map(i64::from).map_err(|_| {
            format!("`{text}` is not a frame or a range; write 7, 1-48, 1-48x2 or 1,5,10-20")
        })
    };
    let (span, step) = text.split_once(['x', ':']).unwrap_or((text, "1"));
    // A dash that comes first is a minus sign.
    let dash = span.match_indices('-').map(|(at, _)| at).find(|&at| at > 0);
    let (first, last) = dash.map_or((span, span), |at| (&span[..at], &span[at + 1..]));
    let (first, last, step) = (number(first)?, number(last)?, number(step)?);
    if last < first {
        return Err(format!("the range `{text}` runs backward; write {last}-{first}"));
    }
    if step < 1 {
        return Err(format!("the step in `{text}` must be 1 or more"));
    }
    Ok(Range { first, last: last - (last - first) % step, step })
}

impl fmt::Display for FrameRanges {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = self.0.iter().map(|&Range { first, last, step }| match step {
            _ if first == last => first.to_string(),
            1 => format!("{first}-{last}"),
            _ => format!("{first}-{last}x{step}"),
        });
        formatter.write_str(&parts.collect::<Vec<_>>().join(","))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_give_their_frames_once_and_in_order() {
        for (text, expected) in [
            ("7", &[7][..]),
            ("1-8x3", &[1, 4, 7]),
            ("1-5:2", &[1, 3, 5]),
            ("10-12, 1,11,5", &[1, 5, 10, 11, 12]),
            ("-3--2,0", &[-3, -2, 0]),
            ("-2147483648-2147483647x2147483647", &[i32::MIN, -1, i32::MAX - 1]),
        ] {
            let ranges: FrameRanges = text.parse().unwrap();
            assert_eq!(ranges.iter().collect::<Vec<_>>(), expected);
            assert_eq!(Some(&ranges.last()), expected.last());
            assert_eq!(ranges.to_string().parse(), Ok(ranges));
        }
    }

    #[test]
    fn a_bad_range_is_refused_with_its_fault() {
        for (text, fault) in [
            ("", "is not a frame"),
            ("1-", "is not a frame"),
            ("1,,2", "is not a frame"),
            ("99999999999", "is not a frame"),
            ("9-3", "write 3-9"),
            ("1-9x0", "1 or more"),
        ] {
            assert!(text.parse::<FrameRanges>().unwrap_err().contains(fault), "{text}");
        }
    }
}
