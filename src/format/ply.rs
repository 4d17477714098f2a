//! Particles as binary PLY. The vertices are [`Particle`]s as they lie in memory.

use super::FormatError;
use crate::frame::Particle;

const _: () = assert!(cfg!(target_endian = "little"), "particles are stored as they lie in memory");

const PROPERTIES: &str = "\
property float x
property float y
property float z
property float vx
property float vy
property float vz
property float age
property float lifetime
property float mass
property uint flavor
property uint id
end_header
";

/// The text that the particles' bytes follow. `stamp` is stored as it stands, in a comment.
pub(crate) fn header(count: usize, stamp: &str) -> String {
    format!(
        "ply\nformat binary_little_endian 1.0\ncomment {stamp}\nelement vertex {count}\n{PROPERTIES}"
    )
}

/// Reads a file that starts with [`header`].
pub(crate) fn decode(bytes: &[u8]) -> Result<Vec<Particle>, FormatError> {
    let start = bytes.windows(PROPERTIES.len()).position(|text| text == PROPERTIES.as_bytes());
    let start = start.ok_or_else(|| FormatError::new("it lacks the properties of particles"))?;
    let (vertices, rest) =
        bytes[start + PROPERTIES.len()..].as_chunks::<{ size_of::<Particle>() }>();
    if !rest.is_empty() {
        return Err(FormatError::new("it is cut short"));
    }
    Ok(vertices.iter().map(|vertex| bytemuck::pod_read_unaligned(vertex)).collect())
}
