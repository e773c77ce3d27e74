//! Running gates on many states at once, one state to a bit lane.

use std::ops::{BitAnd, BitOr, BitXor, Not};

use fearless_simd::{Level, dispatch};

use super::{Gate, Gates, Lit};

/// How many states one run takes.
pub const LANES: usize = 512;
const WORDS: usize = LANES / 64;

/// One bit of each of [`LANES`] states.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(C, align(64))]
pub struct Lanes(pub [u64; WORDS]);

impl Lanes {
    pub const NONE: Lanes = Lanes([0; WORDS]);
    pub const ALL: Lanes = Lanes([!0; WORDS]);

    /// The first `count` lanes.
    pub fn first(count: usize) -> Lanes {
        Lanes(std::array::from_fn(|word| !u64::MAX.unbounded_shl(count.saturating_sub(word * 64).min(64) as u32)))
    }

    #[inline(always)]
    pub fn get(&self, lane: usize) -> bool {
        self.0[lane / 64] >> (lane % 64) & 1 == 1
    }

    #[inline(always)]
    pub fn set(&mut self, lane: usize) {
        self.0[lane / 64] |= 1 << (lane % 64);
    }

    #[inline(always)]
    pub fn any(&self) -> bool {
        self.0.iter().fold(0, |all, word| all | word) != 0
    }

    #[inline(always)]
    pub fn count(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// The lanes that are set, in ascending order.
    #[inline(always)]
    pub fn ones(self) -> impl Iterator<Item = usize> {
        self.0.into_iter().enumerate().flat_map(|(index, word)| ones(word).map(move |bit| index * 64 + bit))
    }
}

/// The bits that are set, in ascending order.
#[inline(always)]
pub fn ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (word != 0).then(|| word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

macro_rules! lane_by_lane {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Lanes {
            type Output = Lanes;

            #[inline(always)]
            fn $method(mut self, other: Lanes) -> Lanes {
                for word in 0..WORDS {
                    self.0[word] = self.0[word].$method(other.0[word]);
                }
                self
            }
        }
    )*};
}
lane_by_lane!(BitAnd bitand, BitOr bitor, BitXor bitxor);

impl Not for Lanes {
    type Output = Lanes;

    #[inline(always)]
    fn not(self) -> Lanes {
        self ^ Lanes::ALL
    }
}

/// Turns up to [`LANES`] rows of `words` words each into one column for each bit. Lanes past the last row are 0.
pub fn transpose(rows: &[u64], words: usize, columns: &mut Vec<Lanes>) {
    columns.resize(words * 64, Lanes::NONE);
    dispatch!(Level::new(), _ => transpose_blocks(rows, words, columns, |_| true));
}

/// Like [`transpose`], but only for the words that are `wanted`. The other columns mean nothing.
pub fn transpose_some(rows: &[u64], words: usize, columns: &mut Vec<Lanes>, wanted: &[bool]) {
    columns.resize(words * 64, Lanes::NONE);
    dispatch!(Level::new(), _ => transpose_blocks(rows, words, columns, |word| wanted[word]));
}

#[inline(always)]
fn transpose_blocks(rows: &[u64], words: usize, columns: &mut [Lanes], wanted: impl Fn(usize) -> bool) {
    for (word, block) in columns.as_chunks_mut::<64>().0.iter_mut().enumerate().filter(|block| wanted(block.0)) {
        if rows.len() < LANES * words {
            block.fill(Lanes::NONE);
        }
        for (lane, row) in rows.chunks_exact(words).enumerate() {
            block[lane % 64].0[lane / 64] = row[word];
        }
        transpose_block(block);
    }
}

/// The reverse of [`transpose`]. It overwrites all of `rows`, and spoils `columns`.
pub fn untranspose(columns: &mut [Lanes], words: usize, rows: &mut [u64]) {
    for (word, block) in columns.as_chunks_mut::<64>().0.iter_mut().enumerate() {
        dispatch!(Level::new(), _ => transpose_block(block));
        for (lane, row) in rows.chunks_exact_mut(words).enumerate() {
            row[word] = block[lane % 64].0[lane / 64];
        }
    }
}

/// Eight 64 by 64 matrices side by side: swaps the off-diagonal quarters, then the quarters of those.
#[inline(always)]
fn transpose_block(block: &mut [Lanes; 64]) {
    swap_quarters::<32>(block);
    swap_quarters::<16>(block);
    swap_quarters::<8>(block);
    swap_quarters::<4>(block);
    swap_quarters::<2>(block);
    swap_quarters::<1>(block);
}

#[inline(always)]
fn swap_quarters<const SIZE: usize>(block: &mut [Lanes; 64]) {
    let low_halves = u64::MAX / ((1 << SIZE) + 1);
    for pair in 0..32 {
        let upper = pair / SIZE * 2 * SIZE + pair % SIZE;
        let (mut a, mut b) = (block[upper], block[upper + SIZE]);
        for word in 0..WORDS {
            let differing = ((a.0[word] >> SIZE) ^ b.0[word]) & low_halves;
            a.0[word] ^= differing << SIZE;
            b.0[word] ^= differing;
        }
        (block[upper], block[upper + SIZE]) = (a, b);
    }
}

/// A register, shifted left by one, and whether to negate it.
#[derive(Clone, Copy)]
struct Operand(u32);

impl Operand {
    #[inline(always)]
    fn read(self, registers: &[Lanes]) -> Lanes {
        registers[(self.0 >> 1) as usize] ^ Lanes([u64::from(self.0 & 1).wrapping_neg(); WORDS])
    }
}

/// The gates that some outputs need, as straight-line code. Registers are reused, so that they stay in cache.
#[derive(Clone)]
pub struct Program {
    /// An input, and the register that gets it. Register 0 is false.
    loads: Vec<(u32, u32)>,
    steps: Vec<(u32, Operand, Operand)>,
    outputs: Vec<Operand>,
    registers: usize,
}

/// The results of a run, and the space for the next. One serves any number of programs.
#[derive(Default)]
pub struct Registers(Vec<Lanes>);

impl Program {
    pub fn new(gates: &Gates, outputs: &[Lit]) -> Program {
        let end = outputs.iter().map(|output| output.node() + 1).max().unwrap_or(1);
        // The last node that reads each node; 0 if none does.
        let mut last_use = vec![0; end];
        outputs.iter().for_each(|output| last_use[output.node()] = u32::MAX);
        for node in (1..end).rev() {
            if let (1.., Gate::And(a, b)) = (last_use[node], gates.gate(node)) {
                [a, b].iter().for_each(|lit| last_use[lit.node()] = last_use[lit.node()].max(node as u32));
            }
        }
        let mut program = Program { loads: Vec::new(), steps: Vec::new(), outputs: Vec::new(), registers: 1 };
        let mut register_of = vec![0; end];
        let operand = |register_of: &[u32], lit: Lit| Operand(register_of[lit.node()] << 1 | lit.is_negated() as u32);
        let mut free = Vec::new();
        for node in (1..end).filter(|&node| last_use[node] != 0) {
            let gate = gates.gate(node);
            let mut reused = None;
            if let Gate::And(a, b) = gate {
                let spent = [a, b].into_iter().filter(|lit| last_use[lit.node()] == node as u32);
                free.extend(spent.map(|lit| register_of[lit.node()]));
                reused = free.pop();
            }
            register_of[node] = reused.unwrap_or(program.registers as u32);
            program.registers += usize::from(reused.is_none());
            match gate {
                Gate::And(a, b) => {
                    program.steps.push((register_of[node], operand(&register_of, a), operand(&register_of, b)));
                }
                Gate::Input(input) => program.loads.push((input as u32, register_of[node])),
                Gate::False => {}
            }
        }
        program.outputs = outputs.iter().map(|&output| operand(&register_of, output)).collect();
        program
    }

    pub fn inputs_read(&self) -> impl Iterator<Item = usize> {
        self.loads.iter().map(|load| load.0 as usize)
    }

    pub fn gate_count(&self) -> usize {
        self.steps.len()
    }

    /// `inputs` is indexed by input number. Read the results with [`Program::output`].
    pub fn run(&self, inputs: &[Lanes], registers: &mut Registers) {
        let registers = &mut registers.0;
        registers.resize(registers.len().max(self.registers), Lanes::NONE);
        dispatch!(Level::new(), _ => self.run_steps(inputs, registers));
    }

    #[inline(always)]
    fn run_steps(&self, inputs: &[Lanes], registers: &mut [Lanes]) {
        for &(input, register) in &self.loads {
            registers[register as usize] = inputs[input as usize];
        }
        for &(target, a, b) in &self.steps {
            registers[target as usize] = a.read(registers) & b.read(registers);
        }
    }

    /// The output at `index`, after a run.
    #[inline(always)]
    pub fn output(&self, index: usize, registers: &Registers) -> Lanes {
        self.outputs[index].read(&registers.0)
    }
}
