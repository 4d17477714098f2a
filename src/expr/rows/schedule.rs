//! Gives each value of a program a register, reusing them so that they stay in the cache.

use super::{BLOCK_POINTS, Block};
use crate::expr::op::{MAX_OPERANDS, Op};
use crate::expr::program::Program;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Slot {
    Constant(usize),
    Register(usize),
}

#[derive(Debug)]
pub(super) struct Step {
    pub op: Op,
    pub operands: [Slot; MAX_OPERANDS],
    /// A register that is none of the operands.
    pub result: usize,
}

/// A program, ready to run on rows.
#[derive(Debug)]
pub(in crate::expr) struct Kernel {
    pub(super) steps: Vec<Step>,
    /// Filled once, so that an instruction reads a constant as it does any other operand.
    pub(super) constants: Vec<Block>,
    pub(super) register_count: usize,
    pub(super) results: [Slot; 3],
}

impl Kernel {
    pub(in crate::expr) fn new(program: &Program) -> Self {
        let last_reader = last_readers(program);
        let (mut steps, mut constants, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        let (mut free, mut register_count) = (Vec::new(), 0);
        for (index, instruction) in program.instructions.iter().enumerate() {
            if let Op::Constant(bits) | Op::Setting(bits) = instruction.op {
                slots.push(Slot::Constant(constants.len()));
                constants.push(Block([f32::from_bits(bits); BLOCK_POINTS]));
                continue;
            }
            let result = free.pop().unwrap_or(register_count);
            register_count = register_count.max(result + 1);
            let mut operands = [Slot::Constant(0); MAX_OPERANDS];
            for (operand, value) in operands.iter_mut().zip(instruction.operands()) {
                *operand = slots[value.index()];
                if let Slot::Register(register) = *operand
                    && last_reader[value.index()] == index
                    && !free.contains(&register)
                {
                    free.push(register);
                }
            }
            slots.push(Slot::Register(result));
            steps.push(Step { op: instruction.op, operands, result });
        }
        let results = program.result.components.map(|value| slots[value.index()]);
        Self { steps, constants, register_count, results }
    }
}

/// For each value, the last instruction that needs it. The results outlive them all.
fn last_readers(program: &Program) -> Vec<usize> {
    let mut last_reader = vec![0; program.instructions.len()];
    for (index, instruction) in program.instructions.iter().enumerate() {
        instruction.operands().iter().for_each(|value| last_reader[value.index()] = index);
    }
    program.result.components.iter().for_each(|value| last_reader[value.index()] = usize::MAX);
    last_reader
}
