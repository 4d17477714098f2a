//! Assembles a [`Program`] that does no needless work: constants are folded, a repeated
//! instruction is computed once, and an unused one is dropped.

use std::collections::HashMap;

use super::op::{Binary, MAX_OPERANDS, Op, Unary};
use super::program::{Instruction, Program, Typed, Value};

#[derive(Default)]
pub(super) struct Builder {
    instructions: Vec<Instruction>,
    known: HashMap<Instruction, Value>,
}

impl Builder {
    pub(super) fn instruction_count(&self) -> usize {
        self.instructions.len()
    }

    pub(super) fn constant(&mut self, number: f32) -> Value {
        self.emit(Op::Constant(number.to_bits()), &[])
    }

    pub(super) fn setting(&mut self, number: f32) -> Value {
        self.emit(Op::Setting(number.to_bits()), &[])
    }

    pub(super) fn unary(&mut self, function: Unary, x: Value) -> Value {
        self.emit(Op::Unary(function), &[x])
    }

    pub(super) fn binary(&mut self, function: Binary, a: Value, b: Value) -> Value {
        self.emit(Op::Binary(function), &[a, b])
    }

    pub(super) fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Value {
        self.emit(Op::Select, &[condition, if_true, if_false])
    }

    pub(super) fn as_constant(&self, value: Value) -> Option<f32> {
        match self.instructions[value.index()].op {
            Op::Constant(bits) => Some(f32::from_bits(bits)),
            _ => None,
        }
    }

    pub(super) fn emit(&mut self, op: Op, operands: &[Value]) -> Value {
        if let Some(value) = self.simplify(op, operands) {
            return value;
        }
        let instruction = Instruction::new(op, operands);
        let next = Value(self.instructions.len() as u32);
        let value = match op {
            // Two settings that agree in this step may differ in the next.
            Op::Setting(_) => next,
            _ => *self.known.entry(instruction).or_insert(next),
        };
        if value == next {
            self.instructions.push(instruction);
        }
        value
    }

    /// Copies in a program, but for the operations that `substitute` has a value for.
    pub(super) fn import(
        &mut self,
        program: &Program,
        substitute: &dyn Fn(&mut Self, Op) -> Option<Value>,
    ) -> Typed {
        let mut values = Vec::with_capacity(program.instructions.len());
        for instruction in &program.instructions {
            let instruction = instruction.renumbered(&values);
            let value = substitute(self, instruction.op);
            values.push(value.unwrap_or_else(|| self.emit(instruction.op, instruction.operands())));
        }
        renumbered(program.result, &values)
    }

    pub(super) fn finish(self, result: Typed) -> Program {
        let mut is_needed = vec![false; self.instructions.len()];
        result.components.iter().for_each(|value| is_needed[value.index()] = true);
        for (index, instruction) in self.instructions.iter().enumerate().rev() {
            if is_needed[index] {
                instruction.operands().iter().for_each(|value| is_needed[value.index()] = true);
            }
        }
        let mut instructions = Vec::new();
        let mut values = Vec::with_capacity(is_needed.len());
        for (instruction, is_needed) in self.instructions.into_iter().zip(is_needed) {
            values.push(Value(instructions.len() as u32));
            if is_needed {
                instructions.push(instruction.renumbered(&values));
            }
        }
        Program { instructions, result: renumbered(result, &values) }
    }

    fn simplify(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        let numbers: [_; MAX_OPERANDS] =
            std::array::from_fn(|index| self.as_constant(*operands.get(index)?));
        if !operands.is_empty() && numbers[..operands.len()].iter().all(Option::is_some) {
            return Some(self.constant(op.apply(numbers.map(Option::unwrap_or_default))));
        }
        match (op, operands) {
            (Op::Select, &[_, a, b]) if a == b => Some(a),
            (Op::Select, &[_, a, b]) => numbers[0].map(|test| if test != 0.0 { a } else { b }),
            (Op::Binary(function), &[a, b]) => match (function, numbers[0], numbers[1]) {
                (Binary::Add | Binary::Subtract, _, Some(0.0))
                | (Binary::Multiply | Binary::Divide, _, Some(1.0))
                | (Binary::Weigh, Some(0.0), _) => Some(a),
                (Binary::Add, Some(0.0), _) | (Binary::Multiply | Binary::Weigh, Some(1.0), _) => {
                    Some(b)
                }
                (Binary::Multiply, Some(0.0), _) if self.is_input(b) => Some(a),
                (Binary::Multiply, _, Some(0.0)) if self.is_input(a) => Some(b),
                (Binary::Power, _, Some(exponent)) => self.simple_power(a, exponent),
                _ => None,
            },
            _ => None,
        }
    }

    /// An input is finite, so zero times it is zero.
    fn is_input(&self, value: Value) -> bool {
        matches!(self.instructions[value.index()].op, Op::Input(..))
    }

    /// Small whole and half powers are a few products and a root.
    fn simple_power(&mut self, base: Value, exponent: f32) -> Option<Value> {
        if exponent.abs() > 8.0 || (2.0 * exponent).fract() != 0.0 {
            return None;
        }
        let one = self.constant(1.0);
        let mut power = if exponent.fract() == 0.0 { one } else { self.unary(Unary::Sqrt, base) };
        for _ in 0..exponent.abs() as usize {
            power = self.binary(Binary::Multiply, power, base);
        }
        Some(if exponent < 0.0 { self.binary(Binary::Divide, one, power) } else { power })
    }
}

fn renumbered(typed: Typed, new_values: &[Value]) -> Typed {
    Typed { components: typed.components.map(|value| new_values[value.index()]), ..typed }
}
