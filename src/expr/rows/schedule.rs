//! Turns a program into sweeps over registers, which are reused so that they stay in the cache.

use std::collections::HashMap;

use super::{BLOCK_POINTS, Block};
use crate::expr::op::{Binary, MAX_OPERANDS, Op};
use crate::expr::program::{Program, Value};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot {
    Constant(u32),
    Register(u32),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Sweep {
    Single(Op),
    /// a·b + c, with both roundings of the two instructions that it stands for.
    MultiplyAdd,
    /// a·b − c, likewise.
    MultiplySubtract,
    /// All three components, which share their hashes, into successive registers.
    Curl,
}

#[derive(Debug)]
pub(super) struct Step {
    pub sweep: Sweep,
    /// Those past the last repeat the first.
    pub operands: [Slot; MAX_OPERANDS],
    /// A register that is none of the operands.
    pub result: u32,
}

/// A program, ready to run on rows.
#[derive(Debug)]
pub(in super::super) struct Kernel {
    pub(super) steps: Vec<Step>,
    /// Filled once, so that a sweep reads a constant as it does any other operand.
    pub(super) constants: Vec<Block>,
    pub(super) register_count: u32,
    pub(super) results: [Slot; 3],
}

impl Kernel {
    pub(in super::super) fn new(program: &Program) -> Self {
        let sweeps = sweeps(program);
        let mut reads_left = count_reads(program, &sweeps);
        let (mut steps, mut constants) = (Vec::new(), Vec::new());
        let mut slots = vec![Slot::Constant(0); sweeps.len()];
        let mut registers = Registers::default();
        let mut curls = HashMap::new();
        for (index, (sweep, values)) in sweeps.iter().enumerate() {
            let mut step = |sweep, result| {
                let operand = |place| values.get(place).or(values.first());
                let operands = std::array::from_fn(|place| {
                    operand(place).map_or(Slot::Constant(0), |value| slots[value.index()])
                });
                steps.push(Step { sweep, operands, result });
                result
            };
            slots[index] = match *sweep {
                None => continue,
                Some(Sweep::Single(Op::Constant(bits) | Op::Setting(bits))) => {
                    constants.push(Block([f32::from_bits(bits); BLOCK_POINTS]));
                    Slot::Constant(constants.len() as u32 - 1)
                }
                Some(Sweep::Single(Op::Curl(axis))) => {
                    let all_three = || step(Sweep::Curl, registers.add(3));
                    Slot::Register(*curls.entry(values).or_insert_with(all_three) + u32::from(axis))
                }
                Some(sweep) => Slot::Register(step(sweep, registers.take())),
            };
            for value in values {
                reads_left[value.index()] -= 1;
                if let (0, Slot::Register(register)) =
                    (reads_left[value.index()], slots[value.index()])
                {
                    registers.free.push(register);
                }
            }
        }
        let results = program.result.components.map(|value| slots[value.index()]);
        Self { steps, constants, register_count: registers.count, results }
    }
}

#[derive(Default)]
struct Registers {
    count: u32,
    free: Vec<u32>,
}

impl Registers {
    fn take(&mut self) -> u32 {
        self.free.pop().unwrap_or_else(|| self.add(1))
    }

    /// The first of so many new ones.
    fn add(&mut self, count: u32) -> u32 {
        self.count += count;
        self.count - count
    }
}

/// A sweep with its operands for each instruction, and none for one that another has absorbed.
type Sweeps = Vec<(Option<Sweep>, Vec<Value>)>;

/// A sum absorbs a product that nothing else reads, which saves storing it.
fn sweeps(program: &Program) -> Sweeps {
    let mut sweeps: Sweeps = (program.instructions.iter())
        .map(|instruction| (Some(Sweep::Single(instruction.op)), instruction.operands().to_vec()))
        .collect();
    let reads = count_reads(program, &sweeps);
    let is_lone_product = |value: Value| {
        let op = program.instructions[value.index()].op;
        reads[value.index()] == 1 && matches!(op, Op::Binary(Binary::Multiply | Binary::Weigh))
    };
    for (index, instruction) in program.instructions.iter().enumerate() {
        let (sweep, product, term) = match (instruction.op, instruction.operands()) {
            (Op::Binary(Binary::Add), &[a, b] | &[b, a]) if is_lone_product(a) => {
                (Sweep::MultiplyAdd, a, b)
            }
            (Op::Binary(Binary::Subtract), &[a, b]) if is_lone_product(a) => {
                (Sweep::MultiplySubtract, a, b)
            }
            _ => continue,
        };
        let (_, factors) = std::mem::take(&mut sweeps[product.index()]);
        sweeps[index] = (Some(sweep), vec![factors[0], factors[1], term]);
    }
    sweeps
}

/// How often each value is read. Being a result counts, so those are never freed.
fn count_reads(program: &Program, sweeps: &Sweeps) -> Vec<usize> {
    let mut reads = vec![0; sweeps.len()];
    for value in sweeps.iter().flat_map(|(_, values)| values).chain(&program.result.components) {
        reads[value.index()] += 1;
    }
    reads
}
