//! One step of a controller, as a short list of assignments to vectors of `f32`.

use std::ops::{Add, Div, Mul, Range, Sub};

use crate::policy::Layer;

/// The names of a program's inputs and outputs, which users' code relies on.
pub const STATE: &str = "state";
pub const ACTION: &str = "action";
pub const NEXT_STATE: &str = "next_state";

pub struct Program {
    pub input: Vector,
    /// It is all zeros at an episode's start, and empty if nothing is remembered.
    pub state: Vector,
    /// One assigns [`ACTION`], and one [`NEXT_STATE`] if there is a state.
    pub assignments: Vec<Assignment>,
}

/// A vector that has a name: an input, or the result of an assignment.
#[derive(Clone, PartialEq)]
pub struct Vector {
    pub name: String,
    pub size: usize,
}

pub struct Assignment {
    pub target: Vector,
    /// A sentence for whoever reads the exported code.
    pub comment: String,
    pub operation: Operation,
}

pub enum Operation {
    /// The values end to end.
    Join(Vec<Value>),
    Dense {
        input: Vector,
        layer: Layer,
        has_relu: bool,
    },
    /// The index of the first largest number. It is only ever the action.
    ArgMax(Vector),
}

/// An expression that is worked out number by number. An operand of one number goes with each of the other's.
#[derive(Clone)]
pub enum Value {
    Part(Vector, Range<usize>),
    Constant {
        name: &'static str,
        numbers: Vec<f32>,
    },
    Number(f32),
    Function(Function, Box<Value>),
    Binary(Operator, Box<[Value; 2]>),
    /// The vector, with the other value's numbers wherever it has a NaN.
    UnlessNan(Vector, Box<Value>),
}

#[derive(Clone, Copy)]
pub enum Function {
    Asinh,
    Sigmoid,
    Tanh,
}

#[derive(Clone, Copy)]
pub enum Operator {
    Add,
    Sub,
    Mul,
    Div,
    Max,
    Min,
}

impl Program {
    pub fn new(input_name: &str, input_size: usize, state_size: usize) -> Self {
        Self {
            input: Vector { name: input_name.into(), size: input_size },
            state: Vector { name: STATE.into(), size: state_size },
            assignments: Vec::new(),
        }
    }

    /// Empty values are left out, so a controller that lacks an integral or a history needs no case of its own.
    pub fn join(&mut self, name: &str, comment: &str, values: impl IntoIterator<Item = Value>) -> Vector {
        let mut joined: Vec<Value> = Vec::new();
        for value in values.into_iter().filter(|value| value.size() > 0) {
            match (joined.last_mut(), &value) {
                (Some(Value::Part(vector, range)), Value::Part(next_vector, next))
                    if vector == next_vector && range.end == next.start =>
                {
                    range.end = next.end;
                }
                _ => joined.push(value),
            }
        }
        self.assign(name, comment, joined.iter().map(Value::size).sum(), Operation::Join(joined))
    }

    pub fn dense(&mut self, name: &str, comment: &str, input: Vector, layer: Layer, has_relu: bool) -> Vector {
        self.assign(name, comment, layer.outputs, Operation::Dense { input, layer, has_relu })
    }

    pub fn choose_largest(&mut self, comment: &str, input: Vector) -> Vector {
        self.assign(ACTION, comment, 1, Operation::ArgMax(input))
    }

    fn assign(&mut self, name: &str, comment: &str, size: usize, operation: Operation) -> Vector {
        let target = Vector { name: name.into(), size };
        if size > 0 {
            self.assignments.push(Assignment { target: target.clone(), comment: comment.into(), operation });
        }
        target
    }
}

impl Vector {
    pub fn part(&self, start: usize, size: usize) -> Value {
        Value::Part(self.clone(), start..start + size)
    }

    pub fn all(&self) -> Value {
        self.part(0, self.size)
    }
}

impl Value {
    pub fn constant(name: &'static str, numbers: impl IntoIterator<Item = impl Into<f64>>) -> Self {
        let finite = |number: f64| (number as f32).clamp(f32::MIN, f32::MAX);
        Self::Constant { name, numbers: numbers.into_iter().map(|number| finite(number.into())).collect() }
    }

    pub fn size(&self) -> usize {
        match self {
            Self::Part(_, range) => range.len(),
            Self::Constant { numbers, .. } => numbers.len(),
            Self::Number(_) => 1,
            Self::Function(_, operand) => operand.size(),
            Self::Binary(_, operands) => match [operands[0].size(), operands[1].size()] {
                [1, size] | [size, _] => size,
            },
            Self::UnlessNan(vector, _) => vector.size,
        }
    }

    pub fn through(self, function: Function) -> Self {
        Self::Function(function, Box::new(self))
    }

    pub fn max(self, other: Self) -> Self {
        self.with(Operator::Max, other)
    }

    pub fn clamp(self, low: Self, high: Self) -> Self {
        self.max(low).with(Operator::Min, high)
    }

    fn with(self, operator: Operator, other: Self) -> Self {
        Self::Binary(operator, Box::new([self, other]))
    }
}

macro_rules! arithmetic {
    ($($operator:ident $method:ident),*) => {$(
        impl $operator for Value {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.with(Operator::$operator, other)
            }
        }
    )*};
}

arithmetic!(Add add, Sub sub, Mul mul, Div div);
