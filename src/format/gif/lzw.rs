//! GIF's LZW compression, which may bend a pixel's colour a little to make a phrase longer.
//!
//! Exact LZW finds few repeats in smooth, dithered smoke. Here a phrase goes on with any entry
//! that is close enough, and the error is handed to the next pixel, so the mean stays right.

use glam::Vec3A;

use super::palette::{BACKGROUND, Palette, UNCHANGED, to_vector};

/// How far a pixel may stray, in 8-bit codes as a distance in RGB: two and a half codes of grey.
pub(super) const TOLERANCE: f32 = 4.4;
/// The share of a pixel's error that the next one makes up for.
const CARRIED: f32 = 0.5;

const ENTRY_BITS: u8 = 8;
const CLEAR: u16 = 256;
const END: u16 = 257;
const MOST_CODES: usize = 4096;
/// Ends a list of phrases. No longer phrase has the code of a single entry.
const NONE: u16 = 0;

/// A known run of entries, as a node in the tree of them all. Its code is its place in the table.
#[derive(Clone, Copy, Default)]
struct Phrase {
    last_entry: u8,
    first_child: u16,
    next_sibling: u16,
}

pub(super) struct Compressor {
    colors: [Vec3A; 256],
    phrases: Vec<Phrase>,
    /// The phrase that the pixels since the last code spell.
    current: Option<u16>,
    bytes: Vec<u8>,
    pending: u32,
    pending_bits: u32,
}

impl Compressor {
    pub(super) fn new(palette: &Palette) -> Self {
        let mut compressor = Self {
            colors: palette.entries(),
            phrases: vec![Phrase::default(); usize::from(END) + 1],
            current: None,
            bytes: vec![ENTRY_BITS],
            pending: 0,
            pending_bits: 0,
        };
        compressor.emit(CLEAR);
        compressor
    }

    /// `wanted` has the best entry for each of the `colors`. `shown` has what the screen shows,
    /// and is brought up to date.
    pub(super) fn add_row(&mut self, colors: &[[u8; 4]], wanted: &[u8], shown: &mut [u8]) {
        let mut carry = Vec3A::ZERO;
        for ((&[red, green, blue, _], &wanted), shown) in colors.iter().zip(wanted).zip(shown) {
            let aim = to_vector([red, green, blue]) + carry;
            let before = *shown;
            let result = |entry: u8| if entry == UNCHANGED { before } else { entry };
            let longer =
                self.current.and_then(|code| self.closest_child(code, aim, wanted, before));
            let entry = if let Some(code) = longer {
                self.current = longer;
                self.phrases[usize::from(code)].last_entry
            } else {
                // Leaving a right pixel alone lets long phrases form over all that stands still.
                let entry = if before == wanted { UNCHANGED } else { wanted };
                self.start_phrase(entry);
                entry
            };
            *shown = result(entry);
            carry =
                if *shown == wanted { Vec3A::ZERO } else { (aim - self.color(*shown)) * CARRIED };
        }
    }

    fn color(&self, entry: u8) -> Vec3A {
        self.colors[usize::from(entry)]
    }

    /// The known phrase, one pixel longer than `code`, that serves best, if any is good enough.
    fn closest_child(&self, code: u16, aim: Vec3A, wanted: u8, before: u8) -> Option<u16> {
        // Smoke must leave no ghost on the background.
        let mut least = if wanted == BACKGROUND { 0.0 } else { TOLERANCE * TOLERANCE };
        let mut best = None;
        let mut child = self.phrases[usize::from(code)].first_child;
        while child != NONE {
            let phrase = self.phrases[usize::from(child)];
            let result = if phrase.last_entry == UNCHANGED { before } else { phrase.last_entry };
            if result == wanted {
                return Some(child);
            }
            let error = self.color(result).distance_squared(aim);
            if error < least {
                (least, best) = (error, Some(child));
            }
            child = phrase.next_sibling;
        }
        best
    }

    /// Writes the current phrase, and learns it with `entry` added, as the decoder will.
    fn start_phrase(&mut self, entry: u8) {
        let Some(code) = self.current.replace(entry.into()) else { return };
        self.emit(code);
        if self.phrases.len() == MOST_CODES {
            self.emit(CLEAR);
            self.phrases.clear();
            self.phrases.resize(usize::from(END) + 1, Phrase::default());
        } else {
            let learnt = self.phrases.len() as u16;
            let next_sibling =
                std::mem::replace(&mut self.phrases[usize::from(code)].first_child, learnt);
            self.phrases.push(Phrase { last_entry: entry, first_child: NONE, next_sibling });
        }
    }

    /// Codes are as wide as the largest one in the table.
    fn emit(&mut self, code: u16) {
        self.pending |= u32::from(code) << self.pending_bits;
        self.pending_bits += (self.phrases.len() - 1).ilog2() + 1;
        while self.pending_bits >= 8 {
            self.bytes.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_bits -= 8;
        }
    }

    /// The width of an entry in bits, and then the codes.
    pub(super) fn finish(mut self) -> Vec<u8> {
        self.start_phrase(BACKGROUND);
        self.emit(END);
        if self.pending_bits > 0 {
            self.bytes.push(self.pending as u8);
        }
        self.bytes
    }
}
