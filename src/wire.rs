//! Numbers and strings as bytes that mean the same on every machine: the ground of checkpoints and messages.
//!
//! A number is an unsigned LEB128. Reading checks every bound, and gives nothing where the bytes make no sense.

pub trait Put {
    fn number(&mut self, number: u64);

    /// Its length, then the bytes.
    fn blob(&mut self, bytes: &[u8]);

    /// Their count, then the numbers.
    fn numbers(&mut self, numbers: &[u64]) {
        self.number(numbers.len() as u64);
        numbers.iter().for_each(|&number| self.number(number));
    }
}

impl Put for Vec<u8> {
    #[inline(always)]
    fn number(&mut self, mut number: u64) {
        while number >= 0x80 {
            self.push(number as u8 | 0x80);
            number >>= 7;
        }
        self.push(number as u8);
    }

    fn blob(&mut self, bytes: &[u8]) {
        self.number(bytes.len() as u64);
        self.extend_from_slice(bytes);
    }
}

/// The bytes that are left to read.
#[derive(Clone, Copy)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (array, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*array)
    }

    #[inline(always)]
    pub fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..64).step_by(7) {
            let [byte] = self.array()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        None
    }

    /// A number of items to come, each of a byte or more.
    pub fn count(&mut self) -> Option<usize> {
        self.number().filter(|&count| count <= self.0.len() as u64).map(|count| count as usize)
    }

    pub fn blob(&mut self) -> Option<&'a [u8]> {
        let count = self.count()?;
        self.0.split_off(..count)
    }

    pub fn text(&mut self) -> Option<&'a str> {
        str::from_utf8(self.blob()?).ok()
    }

    pub fn numbers(&mut self) -> Option<Vec<u64>> {
        (0..self.count()?).map(|_| self.number()).collect()
    }
}
