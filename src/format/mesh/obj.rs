//! Wavefront OBJ. Only positions and faces are read, so no fault in the rest can refuse a mesh.

use std::borrow::Cow;

use glam::Vec3;

use super::vertex;
use crate::format::text;
use crate::shape::triangulate;

const MOST_CORNERS: usize = 10_000;

pub(super) fn decode(bytes: &[u8]) -> Result<Vec<[Vec3; 3]>, String> {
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
    // A file of nothing but comments is a sound one, and its caller says that it is empty.
    let is_blank = || text::lines(&text).all(|(line, _)| text::without_comment(line).is_empty());
    if vertices.is_empty() && !is_blank() {
        let start = text::quoted(text.trim_start().lines().next().unwrap_or_default());
        return Err(format!("no line gives a vertex, as `v 0 1 0` does; it begins with {start}"));
    }
    let mut triangles = Vec::new();
    for (statement, number, vertices_before) in faces {
        let corners = face(&statement, &vertices, vertices_before).map_err(at_line(number))?;
        triangulate(corners, &mut triangles);
    }
    Ok(triangles)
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
fn face(statement: &str, vertices: &[Vec3], vertices_before: usize) -> Result<Vec<Vec3>, String> {
    let corner = |word: &str| {
        let index: isize = text::number(word.split('/').next().unwrap_or_default())?;
        let (place, count) = match index {
            ..0 => (vertices_before.checked_add_signed(index), vertices_before),
            _ => (index.unsigned_abs().checked_sub(1), vertices.len()),
        };
        let found = place.and_then(|place| vertices.get(place).copied());
        found.ok_or_else(|| format!("names vertex {index}, but they run from 1 to {count}"))
    };
    match arguments(statement).count() {
        // A point or a line.
        ..3 => Ok(Vec::new()),
        3..=MOST_CORNERS => arguments(statement).map(corner).collect(),
        _ => Err(format!("has a face over the limit of {MOST_CORNERS} corners")),
    }
}
