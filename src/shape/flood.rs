//! A block of cells at one bit each, and what walls in it enclose.

use glam::IVec3;

const WORD: i32 = u64::BITS as i32;

/// Rows along x take whole words, whose lowest bit is the lowest x.
#[derive(Clone, Default)]
pub(super) struct Bits {
    /// In words along x, and in cells along y and z.
    size: IVec3,
    words: Vec<u64>,
}

impl Bits {
    pub fn empty(cells: IVec3) -> Self {
        let size = cells.with_x((cells.x + WORD - 1) / WORD);
        Self { size, words: vec![0; size.element_product() as usize] }
    }

    /// One on another along z.
    pub fn stacked(parts: Vec<Self>) -> Self {
        let size = parts[0].size.with_z(parts.iter().map(|part| part.size.z).sum());
        Self { size, words: Vec::from_iter(parts.iter().map(|part| &part.words[..])).concat() }
    }

    #[inline]
    fn place(&self, cell: IVec3) -> (usize, u64) {
        let word = (cell.z * self.size.y + cell.y) * self.size.x + cell.x / WORD;
        (word as usize, 1 << (cell.x % WORD))
    }

    #[inline]
    pub fn insert(&mut self, cell: IVec3) {
        let (word, bit) = self.place(cell);
        self.words[word] |= bit;
    }

    /// The default block, which has no size, contains nothing.
    #[inline]
    pub fn contains(&self, cell: IVec3) -> bool {
        let (word, bit) = self.place(cell);
        self.words.get(word).is_some_and(|word| word & bit != 0)
    }

    /// The 64 cells along x from one, which may lie before the row or after it.
    #[inline]
    pub fn row(&self, first: IVec3) -> u64 {
        let (start, word) = (self.place(first.with_x(0)).0, first.x.div_euclid(WORD));
        let at = |word: i32| {
            if (0..self.size.x).contains(&word) { self.words[start + word as usize] } else { 0 }
        };
        ((u128::from(at(word + 1)) << WORD | u128::from(at(word))) >> first.x.rem_euclid(WORD))
            as u64
    }

    /// The clear cells that no path of clear cells joins to the block's sides, which are all clear.
    ///
    /// A flood is swept forward and back, a word at a time, until it stops growing. Where one row
    /// runs on into the next it joins two sides, which does no harm.
    pub fn enclosed(mut self) -> Self {
        let (row, layer) = (self.size.x as usize, (self.size.x * self.size.y) as usize);
        let mut flooded = vec![0; self.words.len()];
        flooded[0] = 1;
        let mut spread = |index: usize| {
            let at = |index: usize| flooded.get(index).copied().unwrap_or(0u64);
            let beside = |step: usize| at(index.wrapping_sub(step)) | at(index + step);
            let along = at(index.wrapping_sub(1)) >> (WORD - 1) | at(index + 1) << (WORD - 1);
            let clear = !self.words[index];
            let seeds = (at(index) | along | beside(row) | beside(layer)) & clear;
            let has_grown = seeds != at(index) || index == 0 && seeds == 1;
            if has_grown {
                flooded[index] = fill(seeds, clear);
            }
            has_grown
        };
        let words = 0..self.words.len();
        while words.clone().chain(words.clone().rev()).filter(|&index| spread(index)).count() > 0 {}
        self.words.iter_mut().zip(flooded).for_each(|(wall, flooded)| *wall = !(*wall | flooded));
        self
    }
}

/// The runs of `clear` bits that hold a seed. Adding carries a seed up to the end of its run.
fn fill(seeds: u64, clear: u64) -> u64 {
    let upward = |seeds: u64, clear: u64| (clear.wrapping_add(seeds) ^ clear) & clear | seeds;
    upward(seeds, clear) | upward(seeds.reverse_bits(), clear.reverse_bits()).reverse_bits()
}
