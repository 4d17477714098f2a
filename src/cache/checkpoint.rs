//! The solver's whole state in one file: a stamp, a line of JSON, and the fields' raw values.

use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::{CacheError, Condition, Fingerprint, stamp, store};
use crate::scene::Animation;
use crate::solver::{Clock, State};

/// Version 1 has no clock, and no air outside.
const VERSION: u32 = 2;

const _: () = assert!(cfg!(target_endian = "little"), "fields are stored as they lie in memory");

/// Where a simulation's checkpoint lies, and what it must have been made from.
#[derive(Clone, Debug)]
pub(crate) struct Checkpoint {
    pub(super) path: PathBuf,
    pub(super) inputs: Fingerprint,
}

#[derive(Serialize, Deserialize)]
struct Header {
    frames_done: u32,
    clock: Option<Clock>,
    max_divergence: f32,
    /// Each field's name and number of values, in the order that they follow.
    fields: Vec<(String, usize)>,
}

impl Header {
    fn clock(&self, animation: &Animation) -> Clock {
        self.clock.unwrap_or_else(|| Clock::after_frames(self.frames_done, animation))
    }
}

impl Checkpoint {
    /// How far the saved simulation got, if there is one of these inputs.
    pub fn clock(&self, animation: &Animation) -> Result<Option<Clock>, CacheError> {
        let Condition::Current(notes) = stamp::peek(&self.path, self.inputs)? else {
            return Ok(None);
        };
        let header = serde_json::Deserializer::from_slice(&notes).into_iter::<Header>().next();
        Ok(header.and_then(Result::ok).map(|header| header.clock(animation)))
    }

    /// The saved state, unless it is missing, damaged or of other inputs.
    pub fn read(&self, animation: &Animation) -> Result<Option<State>, CacheError> {
        let Some(mut file) = stamp::open(&self.path)? else { return Ok(None) };
        if !stamp::judge(&self.path, &mut file, self.inputs)?.is_current() {
            return Ok(None);
        }
        let state =
            file.rewind().and_then(|()| decode(file.metadata()?.len(), &mut file, animation));
        state.map(Some).map_err(|cause| CacheError::cannot("read", &self.path, cause))
    }

    /// Returns a warning if another file had to make way.
    pub fn write(&self, state: &State) -> Result<Option<String>, CacheError> {
        let header = Header {
            frames_done: state.clock.frames_done,
            clock: Some(state.clock),
            max_divergence: state.max_divergence,
            fields: state
                .fields
                .iter()
                .map(|(name, values)| (name.clone(), values.len()))
                .collect(),
        };
        let header = serde_json::to_string(&header).expect("strings and numbers are JSON");
        let mut head =
            format!("{}\n{header}\n", stamp::blank_of_version(self.inputs, VERSION)).into_bytes();
        let fields: Vec<&[u8]> =
            state.fields.iter().map(|(_, values)| bytemuck::cast_slice(values)).collect();
        stamp::seal(&mut head, &fields);
        store::write(&self.path, &[&[&head[..]], &fields[..]].concat())
    }
}

fn decode(length: u64, contents: &mut dyn Read, animation: &Animation) -> io::Result<State> {
    let mut reader = BufReader::new(contents);
    let mut line = String::new();
    reader.skip_until(b'\n')?;
    reader.read_line(&mut line)?;
    let header: Header = serde_json::from_str(&line)?;
    let clock = header.clock(animation);
    let Header { max_divergence, fields, .. } = header;
    let read_field = |(name, count): (String, usize)| {
        if count as u64 > length / size_of::<f32>() as u64 {
            return Err(io::Error::other(format!("the field `{name}` is longer than the file")));
        }
        let mut values = vec![0.0; count];
        reader.read_exact(bytemuck::cast_slice_mut::<f32, u8>(&mut values))?;
        Ok((name, values))
    };
    let fields = fields.into_iter().map(read_field).collect::<io::Result<_>>()?;
    Ok(State { clock, max_divergence, fields })
}
