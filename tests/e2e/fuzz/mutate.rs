//! Seeded damage to texts and to checkpoints.

use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use xxhash_rust::xxh3::xxh3_64_with_seed;

#[rustfmt::skip]
const ODD_NUMBERS: &[&str] =
    &["0", "1", "2", "12", "-1", "24", "255", "65536", "4294967296", "9223372036854775807", "18446744073709551615", "1e400"];
#[rustfmt::skip]
const ODD_TEXT: &[&str] = &[
    "\0", "\r", "\r\n", "\n", "\t", " ", "\u{c}", "\u{a0}", "\u{2028}", "\u{feff}", "é", "e\u{301}", "∀", "≜", "漢", "😀",
    "\u{e000}", "\u{10f000}", "\u{10f009}", "\u{10ffff}", "\u{1b}[0m", "\"", "\\", "\\ud800", "(*", "*)", "\\*", "(", ")", "{", "}",
    "[", "]", "<<", ">>", "'", "@", "!", ":", "_", "~", "----", "====", "null", "{}", "<<>>",
];
const ODD_WORDS: [u64; 10] = [0, 1, 2, 127, 128, 65_536, u32::MAX as u64, 1 << 32, i64::MAX as u64, u64::MAX];
/// The magic line and the version.
const PREAMBLE: usize = 22;

pub struct Mutator(Xoshiro256PlusPlus);

/// Tokens of one class can often stand for each other.
fn class(byte: u8) -> u8 {
    match byte {
        b'0'..=b'9' => b'0',
        b'a'..=b'z' | b'A'..=b'Z' | b'_' | 128.. => b'a',
        b' ' | b'\n' | b'"' | b',' | b'(' | b')' | b'[' | b']' | b'{' | b'}' => byte,
        _ => b'+',
    }
}

fn tokens(text: &[u8]) -> Vec<&[u8]> {
    text.chunk_by(|&a, &b| class(a) == class(b) && b"0a+ ".contains(&class(a))).collect()
}

impl Mutator {
    pub fn new(seed: u64) -> Mutator {
        Mutator(Xoshiro256PlusPlus::seed_from_u64(seed))
    }

    pub fn below(&mut self, limit: usize) -> usize {
        self.0.random_range(0..limit.max(1) as u32) as usize
    }

    pub fn one_of<T: Copy>(&mut self, options: &[T]) -> T {
        *options.choose(&mut self.0).unwrap()
    }

    /// Mostly one, so that what lies behind the parser is reached too.
    fn edits(&mut self) -> usize {
        self.one_of(&[1, 1, 1, 1, 2, 2, 3, 6])
    }

    pub fn text(&mut self, sample: &[u8]) -> Vec<u8> {
        let known = tokens(sample);
        (0..self.edits()).fold(sample.to_vec(), |text, _| self.edit_text(&text, &known))
    }

    fn edit_text(&mut self, text: &[u8], known: &[&[u8]]) -> Vec<u8> {
        let own = if self.below(8) == 0 { text.split_inclusive(|&byte| byte == b'\n').collect() } else { tokens(text) };
        let at = self.below(own.len());
        let Some(&old) = own.get(at) else { return Vec::new() };
        let stretch = |this: &mut Self, from: usize| from..own.len().min(from + 1 + this.below(6));
        let (replaced, new) = match self.below(20) {
            0..2 => (at..at + 1, Vec::new()),
            2 => (stretch(self, at), Vec::new()),
            3 => (at..own.len(), Vec::new()),
            4..7 => {
                let from = self.below(own.len());
                (at..at + self.below(2), own[stretch(self, from)].concat())
            }
            7 => (at..at, own[stretch(self, at)].concat().repeat(self.one_of(&[1, 2, 30, 300]))),
            8..11 => (at..at + self.below(2), self.one_of(ODD_TEXT).into()),
            11 => (at..at, self.one_of(ODD_TEXT).repeat(self.one_of(&[2, 200, 5000])).into()),
            12 => (at..at + 1, self.bytes(old)),
            13 | 14 => {
                let number = (at..own.len()).find(|&at| own[at][0].is_ascii_digit()).unwrap_or(at);
                (number..number + 1, self.one_of(ODD_NUMBERS).into())
            }
            _ => {
                let word = (at..own.len()).find(|&at| b"a+".contains(&class(own[at][0]))).unwrap_or(at);
                let alike = known.iter().filter(|token| class(token[0]) == class(own[word][0])).collect_vec();
                (word..word + 1, alike.choose(&mut self.0).map_or(Vec::new(), |token| token.to_vec()))
            }
        };
        [own[..replaced.start].concat(), new, own[replaced.end..].concat()].concat()
    }

    pub fn bytes(&mut self, sample: &[u8]) -> Vec<u8> {
        let mut bytes = sample.to_vec();
        for _ in 0..self.edits() {
            // Counts and tags lie near the start.
            let reach = self.one_of(&[8, 64, usize::MAX]).min(bytes.len());
            let at = self.below(reach);
            let Some(&old) = bytes.get(at) else { return vec![self.0.random()] };
            let (length, new) = match self.below(10) {
                0..3 => (1, vec![old ^ 1 << self.below(8)]),
                3 => (1, vec![old.wrapping_add(self.one_of(&[1, 2, 4, 252, 254, 255]))]),
                4 => (self.below(2), vec![self.below(40) as u8]),
                5 => (self.one_of(&[1, 2, 10, usize::MAX]), Vec::new()),
                6 => (0, bytes[at..bytes.len().min(at + 1 + self.below(12))].repeat(self.one_of(&[1, 2, 3000]))),
                7 => (8, self.one_of(&ODD_WORDS).to_le_bytes().into()),
                _ => (1, leb128(self.one_of(&ODD_WORDS))),
            };
            bytes.splice(at..bytes.len().min(at.saturating_add(length)), new);
        }
        bytes
    }

    /// Damages the frames of a checkpoint, and then gives them the right lengths and checksums.
    pub fn frames(&mut self, sample: &[u8]) -> Vec<u8> {
        let (mut frames, mut rest) = (Vec::new(), &sample[PREAMBLE..]);
        while let [kind, after @ ..] = rest {
            let length = u64::from_le_bytes(*after.first_chunk().unwrap()) as usize;
            frames.push((*kind, after[8..8 + length].to_vec()));
            rest = &after[length + 16..];
        }
        // Most frames are of the seen-set, so the kind is drawn first.
        let kinds = frames.iter().map(|frame| frame.0).unique().collect_vec();
        let kind = self.one_of(&kinds[..kinds.len() - 1]);
        let at = self.one_of(&frames.iter().positions(|frame| frame.0 == kind).collect_vec());
        let other = self.below(frames.len());
        match self.below(20) {
            0 => _ = frames.remove(at),
            1 => frames.insert(self.one_of(&[at, other]), frames[at].clone()),
            2 => frames.swap(at, other),
            3 => frames[at].0 = self.one_of(&kinds),
            _ if kind == b'H' => frames[at].1 = self.text(&frames[at].1),
            _ => frames[at].1 = self.bytes(&frames[at].1),
        }
        let (mut bytes, mut checksum) = (sample[..PREAMBLE].to_vec(), 0u64);
        for (kind, payload) in frames {
            checksum = xxh3_64_with_seed(&payload, checksum.wrapping_add(kind.into()));
            bytes.extend(
                [&[kind][..], &(payload.len() as u64).to_le_bytes(), &payload, &checksum.to_le_bytes()].concat(),
            );
        }
        bytes
    }
}

fn leb128(number: u64) -> Vec<u8> {
    let rests = std::iter::successors(Some(number), |rest| (*rest >= 0x80).then_some(rest >> 7));
    rests.map(|rest| rest as u8 & 0x7f | u8::from(rest >= 0x80) << 7).collect()
}
