//! A program as one C99 header. `c_functions.h` holds the functions that every header has.

use std::collections::BTreeSet;

use super::metadata::{Action, Metadata, TrainedSensor};
use super::program::{ACTION, Assignment, Function, Operation, Operator, Program, STATE, Value};
use crate::policy::Quantity;
use crate::table::number;

const NUMBERS_ON_A_LINE: usize = 6;

pub fn header(program: &Program, title: &str, metadata: &Metadata) -> String {
    let mut writer = Writer::default();
    let body: String = program.assignments.iter().map(|assignment| writer.assignment(assignment)).collect();
    format!(
        include_str!("c_header.h.in"),
        title = comment_text(title),
        version = env!("CARGO_PKG_VERSION"),
        step_seconds = literal(metadata.step_seconds as f32),
        sensor_count = metadata.sensors.len(),
        action_count = metadata.actions.len(),
        state_size = program.state.size,
        sensors = indices("SENSOR", metadata.sensors.iter().map(|each| (&each.sensor.quantity, about_sensor(each)))),
        actions = indices("ACTION", metadata.actions.iter().map(|each| (&each.quantity, about_action(each)))),
        functions = include_str!("c_functions.h"),
        constants = writer.constants,
        body = body,
    )
}

/// A comment and a macro for each place in an array.
fn indices<'a>(kind: &str, places: impl Iterator<Item = (&'a Quantity, String)>) -> String {
    let mut taken = BTreeSet::new();
    let define = |(index, (quantity, more)): (usize, (&Quantity, String))| {
        let Quantity { name, unit, meaning, .. } = quantity;
        let mut identifier = name.replace(|letter: char| !letter.is_ascii_alphanumeric(), "_").to_uppercase();
        while !taken.insert(identifier.clone()) {
            identifier += &format!("_{index}");
        }
        let about = comment_text(&format!("{name} [{unit}]: {meaning}."));
        format!("\n/* {about}\n * {} */\n#define AUV_{kind}_{identifier} {index}\n", comment_text(&more))
    };
    places.enumerate().map(define).collect()
}

fn about_sensor(TrainedSensor { sensor, training_range }: &TrainedSensor) -> String {
    let beam = sensor.beam.map(|angles| {
        let [port, up] = angles.map(f64::to_degrees);
        format!("Points {port:.1} deg to port of the nose, and {up:.1} deg above it. ")
    });
    let seen = training_range.map(|[low, high]| format!("In training, {}. ", span(low.into(), high.into())));
    let bounds = span(sensor.quantity.low, sensor.quantity.high);
    format!("{}{}Clipped to {bounds}.", beam.unwrap_or_default(), seen.unwrap_or_default())
}

fn about_action(Action { quantity, choices }: &Action) -> String {
    let choices: Vec<_> = choices.iter().enumerate().map(|(index, choice)| format!("{index}: {choice}.")).collect();
    if choices.is_empty() { format!("From {}.", span(quantity.low, quantity.high)) } else { choices.join(" ") }
}

fn span(low: f64, high: f64) -> String {
    format!("{} to {}", number(low), number(high))
}

/// Escapes whatever could end a comment, open one, join lines, form a trigraph or reorder what a reviewer sees.
fn comment_text(text: &str) -> String {
    let escape = |letter: char| match letter {
        ' '..='~' if !"*?\\".contains(letter) => letter.to_string(),
        _ => format!("<U+{:04X}>", u32::from(letter)),
    };
    text.chars().map(escape).collect()
}

/// The fewest digits that give the same `float` back.
fn literal(number: f32) -> String {
    format!("{:?}f", number.clamp(f32::MIN, f32::MAX))
}

/// Writes statements, and collects the arrays that they read.
#[derive(Default)]
struct Writer {
    constants: String,
    names: BTreeSet<String>,
}

impl Writer {
    fn assignment(&mut self, Assignment { target, comment, operation }: &Assignment) -> String {
        let name = &target.name;
        let mut lines = vec![format!("/* {comment} */")];
        // The caller's array takes the action.
        lines.extend((name != ACTION).then(|| format!("float {name}[{}];", target.size)));
        match operation {
            Operation::Join(values) => {
                let mut start = 0;
                for value in values {
                    let size = value.size();
                    let repeat = if size > 1 { format!("for (int i = 0; i < {size}; i++) ") } else { String::new() };
                    lines.push(format!("{repeat}{} = {};", element(name, start, size), self.value(value)));
                    start += size;
                }
            }
            Operation::Dense { input, layer, has_relu } => {
                let weight = self.constant(&format!("{name}_weight"), &layer.weight);
                let bias = self.constant(&format!("{name}_bias"), &layer.bias);
                let [inputs, outputs] = [layer.inputs, layer.outputs];
                lines.push(format!("auv_policy_dense({weight}, {bias}, {}, {inputs}, {name}, {outputs});", input.name));
                if *has_relu {
                    lines.push(format!(
                        "for (int i = 0; i < {outputs}; i++) {name}[i] = auv_policy_max({name}[i], 0.0f);"
                    ));
                }
            }
            Operation::ArgMax(input) => {
                lines.push(format!("{name}[0] = (float)auv_policy_largest({}, {});", input.name, input.size));
            }
        }
        lines.iter().map(|line| format!("    {line}\n")).collect::<String>() + "\n"
    }

    /// An expression for the value's number `i`.
    fn value(&mut self, value: &Value) -> String {
        match value {
            Value::Part(vector, range) if vector.name == STATE => element("state->values", range.start, range.len()),
            Value::Part(vector, range) => element(&vector.name, range.start, range.len()),
            Value::Constant { name, numbers } => element(&self.constant(name, numbers), 0, numbers.len()),
            Value::Number(number) => literal(*number),
            Value::Function(function, operand) => {
                let function = match function {
                    Function::Asinh => "asinh",
                    Function::Sigmoid => "sigmoid",
                    Function::Tanh => "tanh",
                };
                format!("auv_policy_{function}({})", self.value(operand))
            }
            Value::Binary(operator, operands) => {
                let [left, right] = operands.each_ref().map(|operand| self.value(operand));
                match operator {
                    Operator::Add => format!("({left} + {right})"),
                    Operator::Sub => format!("({left} - {right})"),
                    Operator::Mul => format!("({left} * {right})"),
                    Operator::Div => format!("({left} / {right})"),
                    Operator::Max => format!("auv_policy_max({left}, {right})"),
                    Operator::Min => format!("auv_policy_min({left}, {right})"),
                }
            }
            Value::UnlessNan(vector, other) => {
                format!("auv_policy_unless_nan(&{}, {})", element(&vector.name, 0, vector.size), self.value(other))
            }
        }
    }

    /// Returns the array's name in C.
    fn constant(&mut self, name: &str, numbers: &[f32]) -> String {
        let name = format!("auv_policy_{name}");
        if self.names.insert(name.clone()) {
            let line = |numbers: &[f32]| numbers.iter().map(|&number| format!(" {},", literal(number))).collect();
            let lines: Vec<String> = numbers.chunks(NUMBERS_ON_A_LINE).map(line).collect();
            let count = numbers.len();
            self.constants += &format!("static const float {name}[{count}] = {{\n   {}\n}};\n", lines.join("\n   "));
        }
        name
    }
}

/// Number `i` of the `size` numbers that begin at `start`.
fn element(array: &str, start: usize, size: usize) -> String {
    match (start, size) {
        (_, 1) => format!("{array}[{start}]"),
        (0, _) => format!("{array}[i]"),
        _ => format!("{array}[{start} + i]"),
    }
}
