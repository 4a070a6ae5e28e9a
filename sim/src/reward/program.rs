//! An expression as a list of operations on rows, each of which writes a row of its own.

use std::f64::consts::PI;
use std::ops::Range;

use fearless_simd::prelude::*;

use super::operation::{FUNCTIONS, Operation};
use super::syntax::{Kind, Node, parse};
use crate::config::unknown;
use crate::lanes::{Lanes, Row, splat};
use crate::layout::Layout;

const MAX_OPERATIONS: usize = 512;
/// A message quotes no more of an expression than this many characters and variables.
const QUOTED_LENGTH: usize = 100;
const QUOTED_VARIABLES: usize = 8;

#[derive(Clone, Copy)]
pub enum Operand {
    Number(f64),
    /// Of the block.
    Row(usize),
}

impl Operand {
    #[inline(always)]
    fn load<S: Simd>(self, simd: S, block: &[Row]) -> Lanes<S> {
        match self {
            Self::Number(number) => splat(simd, number),
            Self::Row(row) => block[row].load(simd),
        }
    }

    #[inline(always)]
    fn row(self, block: &[Row]) -> Row {
        match self {
            Self::Number(number) => Row::splat(number),
            Self::Row(row) => block[row],
        }
    }
}

struct Instruction {
    operation: Operation,
    operands: [Operand; 3],
    row: usize,
}

/// The part of the expression that an instruction computes.
struct Source {
    text: String,
    /// Of [`Program::variables`].
    variables: Range<usize>,
}

/// Gives a variable's value by its name, or else fails with a message. It may claim rows.
pub type LookUp<'a> = dyn FnMut(&str, &mut Layout) -> Result<Operand, String> + 'a;

pub struct Program {
    instructions: Vec<Instruction>,
    sources: Vec<Source>,
    /// In the order in which they are written, with repeats.
    variables: Vec<(String, Operand)>,
    result: Operand,
}

impl Program {
    /// Fails with what is wrong with the text.
    pub fn compile(text: &str, layout: &mut Layout, look_up: &mut LookUp) -> Result<Self, String> {
        let mut program =
            Self { instructions: Vec::new(), sources: Vec::new(), variables: Vec::new(), result: Operand::Number(0.0) };
        program.result = program.add(&parse(text)?, layout, look_up)?;
        Ok(program)
    }

    /// Adds the instructions of one node. Returns where they leave its value.
    fn add(&mut self, node: &Node, layout: &mut Layout, look_up: &mut LookUp) -> Result<Operand, String> {
        let first_variable = self.variables.len();
        let emit = |program: &mut Self, layout: &mut Layout, operation, operands: &[Operand]| {
            if program.instructions.len() == MAX_OPERATIONS {
                return Err(format!("has more than {MAX_OPERATIONS} operations"));
            }
            let row = layout.cache(1).range().start;
            let operands = std::array::from_fn(|index| *operands.get(index).unwrap_or(&Operand::Number(0.0)));
            program.instructions.push(Instruction { operation, operands, row });
            let text = node.text.chars().take(QUOTED_LENGTH).collect();
            program.sources.push(Source { text, variables: first_variable..program.variables.len() });
            Ok(Operand::Row(row))
        };
        match &node.kind {
            Kind::Number(number) if number.is_finite() => Ok(Operand::Number(*number)),
            Kind::Number(_) => Err(format!("the number {:.QUOTED_LENGTH$} is too large", node.text)),
            Kind::Variable("pi") => Ok(Operand::Number(PI)),
            Kind::Variable(name) => {
                let operand = look_up(name, layout)?;
                self.variables.push((name.to_string(), operand));
                Ok(operand)
            }
            Kind::Negative(inner) => match self.add(inner, layout, look_up)? {
                Operand::Number(number) => Ok(Operand::Number(-number)),
                operand => emit(self, layout, Operation::Negate, &[operand]),
            },
            Kind::Call(name, arguments) => {
                let operation = function(name, arguments.len())?;
                let operands = arguments.iter().map(|argument| self.add(argument, layout, look_up));
                let operands = operands.collect::<Result<Vec<_>, _>>()?;
                emit(self, layout, operation, &operands)
            }
            Kind::Chain(head, links) => {
                let mut left = self.add(head, layout, look_up)?;
                for (operation, link) in links {
                    left = match (*operation, self.add(link, layout, look_up)?) {
                        (Operation::Power, Operand::Number(2.0)) => emit(self, layout, Operation::Multiply, &[left; 2]),
                        (operation, right) => emit(self, layout, operation, &[left, right]),
                    }?;
                }
                Ok(left)
            }
        }
    }

    pub fn operations(&self) -> usize {
        self.instructions.len()
    }

    #[inline(always)]
    pub fn run<S: Simd>(&self, simd: S, block: &mut [Row]) -> Lanes<S> {
        for Instruction { operation, operands: [a, b, c], row } in &self.instructions {
            let value = operation.apply([a.load(simd, block), b.load(simd, block)], || c.row(block));
            block[*row].store(value);
        }
        self.result.load(simd, block)
    }

    /// Says where a lane's result stopped being finite, in the last `run`.
    pub fn explain(&self, block: &[Row], lane: usize) -> String {
        let writer_of = |operand: &Operand| match *operand {
            Operand::Row(row) if !block[row].0[lane].is_finite() => {
                self.instructions.iter().position(|it| it.row == row)
            }
            _ => None,
        };
        let culprit_behind = |&index: &usize| {
            let Instruction { operation, operands, .. } = &self.instructions[index];
            let is_otherwise = operands[0].row(block).0[lane] == 0.0;
            let taken =
                if *operation == Operation::Where { &operands[1 + usize::from(is_otherwise)..][..1] } else { operands };
            taken.iter().find_map(writer_of)
        };
        let Some(index) = std::iter::successors(writer_of(&self.result), culprit_behind).last() else {
            return format!("it is {}", self.result.row(block).0[lane]);
        };
        let Source { text, variables } = &self.sources[index];
        let mut values = Vec::new();
        for (name, operand) in &self.variables[variables.clone()] {
            let value = format!("{name} is {}", operand.row(block).0[lane] as f32);
            if values.len() < QUOTED_VARIABLES && !values.contains(&value) {
                values.push(value);
            }
        }
        let given = if values.is_empty() { String::new() } else { format!(", where {}", values.join(" and ")) };
        format!("{text:?} gives {}{given}", block[self.instructions[index].row].0[lane])
    }
}

fn function(name: &str, arguments: usize) -> Result<Operation, String> {
    match FUNCTIONS.iter().find(|function| function.0 == name) {
        None => Err(unknown("function", name, FUNCTIONS.map(|function| function.0))),
        Some(&(_, operation, count)) if count == arguments => Ok(operation),
        Some((.., 1)) => Err(format!("{name} takes 1 argument, and not {arguments}")),
        Some((.., count)) => Err(format!("{name} takes {count} arguments, and not {arguments}")),
    }
}
