//! Reading little-endian fields from bytes that may be cut short or wrong.

use std::fmt::Display;

use glam::{DVec3, IVec3};

use crate::format::FormatError;

/// A place in a file. It only lends out bytes that are there, so no length leads to an allocation.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    file: &'a [u8],
    position: usize,
}

/// The error for something impossible at `position`.
pub(super) fn damaged(position: usize, cause: impl Display) -> FormatError {
    FormatError(format!("it is damaged at byte {position}: {cause}"))
}

impl<'a> Cursor<'a> {
    pub(super) fn new(file: &'a [u8]) -> Self {
        Self { file, position: 0 }
    }

    pub(super) fn position(&self) -> usize {
        self.position
    }

    pub(super) fn damaged(&self, cause: impl Display) -> FormatError {
        damaged(self.position, cause)
    }

    pub(super) fn take(&mut self, length: u64) -> Result<&'a [u8], FormatError> {
        let rest = &self.file[self.position..];
        let Some(taken) = usize::try_from(length).ok().and_then(|length| rest.get(..length)) else {
            return Err(FormatError(format!(
                "it is cut short or damaged: {length} bytes should follow byte {}, and it ends at {}",
                self.position,
                self.file.len()
            )));
        };
        self.position += taken.len();
        Ok(taken)
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N], FormatError> {
        Ok(self.take(N as u64)?.try_into().expect("N bytes were taken"))
    }

    pub(super) fn byte(&mut self) -> Result<u8, FormatError> {
        self.array().map(u8::from_le_bytes)
    }

    pub(super) fn u32(&mut self) -> Result<u32, FormatError> {
        self.array().map(u32::from_le_bytes)
    }

    pub(super) fn i64(&mut self) -> Result<i64, FormatError> {
        self.array().map(i64::from_le_bytes)
    }

    pub(super) fn f64(&mut self) -> Result<f64, FormatError> {
        self.array().map(f64::from_le_bytes)
    }

    pub(super) fn index(&mut self) -> Result<IVec3, FormatError> {
        Ok(IVec3::new(self.u32()? as i32, self.u32()? as i32, self.u32()? as i32))
    }

    pub(super) fn vector(&mut self) -> Result<DVec3, FormatError> {
        Ok(DVec3::new(self.f64()?, self.f64()?, self.f64()?))
    }

    /// Bytes that follow their count.
    pub(super) fn counted(&mut self) -> Result<&'a [u8], FormatError> {
        let length = self.u32()?;
        self.take(length.into())
    }
}
