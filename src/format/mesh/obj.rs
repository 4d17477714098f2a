//! Wavefront OBJ. Only positions and faces are read, so no fault in the rest can refuse a mesh.

use std::borrow::Cow;

use super::{MOST_CORNERS, vertex};
use crate::format::text;
use crate::shape::{Indexed, Polygons};

/// The statements of a file that was exported with nothing in it.
const LABELS: [&str; 5] = ["", "mtllib", "usemtl", "o", "g"];

pub(super) fn decode(bytes: &[u8]) -> Result<Indexed, String> {
    let text = text::decode(bytes);
    let at_line = |number: usize| move |cause: String| format!("line {number} {cause}");
    // A face may come before its vertices, so they are all read first.
    let (mut vertices, mut faces) = (Vec::new(), Vec::new());
    for (statement, number) in statements(&text) {
        match keyword(&statement) {
            "v" => vertices.push(vertex(arguments(&statement)).map_err(at_line(number))?),
            _ => faces.push((statement, number, vertices.len())),
        }
    }
    let is_blank = || {
        text::lines(&text).all(|(line, _)| LABELS.contains(&keyword(text::without_comment(line))))
    };
    if vertices.is_empty() && !is_blank() {
        let start = text::quoted(text.trim_start().lines().next().unwrap_or_default());
        return Err(format!("no line gives a vertex, as `v 0 1 0` does; it begins with {start}"));
    }
    let (count, mut polygons, mut corners) =
        (vertices.len(), Polygons::among(vertices), Vec::new());
    for (statement, number, before) in faces {
        read_face(&statement, [before, count], &mut corners).map_err(at_line(number))?;
        polygons.add(&corners);
    }
    Ok(polygons.finish())
}

pub(super) fn count_triangles(bytes: &[u8]) -> usize {
    let text = text::decode(bytes);
    let faces = statements(&text).filter(|(statement, _)| keyword(statement) == "f");
    faces.map(|(face, _)| arguments(&face).count().saturating_sub(2)).sum()
}

/// Each `v` and `f` statement, with the number of its first line. A backslash carries one on to the
/// next line. At the end of a comment or of any other statement it is only the end of a path.
fn statements(text: &str) -> impl Iterator<Item = (Cow<'_, str>, usize)> {
    let mut lines = text::lines(text).map(|(line, number)| (text::without_comment(line), number));
    std::iter::from_fn(move || {
        let (first, number) = lines.find(|(line, _)| matches!(keyword(line), "v" | "f"))?;
        let mut statement = Cow::from(first);
        while statement.ends_with('\\') {
            statement.to_mut().pop();
            statement.to_mut().extend([" ", lines.next().map_or("", |(line, _)| line)]);
        }
        Some((statement, number))
    })
}

fn keyword(statement: &str) -> &str {
    statement.split(|letter: char| letter.is_whitespace() || letter == '\\').next().unwrap_or("")
}

fn arguments(statement: &str) -> impl Iterator<Item = &str> {
    statement.split_whitespace().skip(1)
}

/// Vertices count from 1, or back from −1, which is the last of those before the face.
fn read_face(
    statement: &str,
    [before, all]: [usize; 2],
    corners: &mut Vec<u32>,
) -> Result<(), String> {
    let corner = |word: &str| {
        let index: isize =
            text::number(&word[..word.bytes().position(|it| it == b'/').unwrap_or(word.len())])?;
        let (place, count) = match index {
            ..0 => (before.checked_add_signed(index), before),
            _ => (index.unsigned_abs().checked_sub(1), all),
        };
        let found = place.filter(|place| *place < all).map(|place| place as u32);
        found.ok_or_else(|| format!("names vertex {index}, but they run from 1 to {count}"))
    };
    corners.clear();
    let outcome = arguments(statement).try_for_each(|word| corner(word).map(|it| corners.push(it)));
    match if outcome.is_ok() { corners.len() } else { arguments(statement).count() } {
        // A point or a line is passed over, whatever it names.
        ..3 => Ok(()),
        3..=MOST_CORNERS => outcome,
        _ => Err(format!("has a face over the limit of {MOST_CORNERS} corners")),
    }
}
