//! A program as an ONNX model, whose tensors have a row for each vehicle.

use prost::Message;

use super::metadata::Metadata;
use super::onnx_messages::{
    Attribute, Constant, Dimension, Entry, Graph, Model, Node, OperatorSet, Shape, TensorType, Type, ValueInfo,
};
use super::program::{ACTION, Assignment, Function, NEXT_STATE, Operation, Operator, Program, Value, Vector};

/// Both versions are old enough for any runtime that is still kept up.
const IR_VERSION: i64 = 7;
const OPSET_VERSION: i64 = 13;
const FLOAT: i32 = 1;
const INT64: i32 = 7;
const INT_ATTRIBUTE: i32 = 2;

pub fn model(program: &Program, title: &str, metadata: Option<&Metadata>) -> Vec<u8> {
    let mut builder = Builder { graph: Graph { name: "policy".into(), ..Graph::default() }, choice: None };
    program.assignments.iter().for_each(|assignment| builder.assign(assignment));

    let Builder { mut graph, choice } = builder;
    let floats = |vector: &Vector| value_info(&vector.name, FLOAT, Some(vector.size));
    let result = |name: &str| program.assignments.iter().map(|each| &each.target).find(|target| target.name == name);
    graph.inputs.push(floats(&program.input));
    graph.inputs.extend((program.state.size > 0).then(|| floats(&program.state)));
    graph.outputs.extend(if choice.is_some() {
        Some(value_info(ACTION, INT64, None))
    } else {
        result(ACTION).map(floats)
    });
    graph.outputs.extend(result(NEXT_STATE).map(floats));

    let entry =
        |metadata| Entry { key: "auv".into(), value: serde_json::to_string(metadata).expect("it is plain data") };
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "auv-agent".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: title.into(),
        graph: Some(graph),
        opset_imports: vec![OperatorSet { version: OPSET_VERSION }],
        metadata: metadata.map(entry).into_iter().collect(),
    };
    model.encode_to_vec()
}

/// Each method adds what it needs to the graph, and returns the name of the tensor that holds its result.
struct Builder {
    graph: Graph,
    /// The integers `[batch, 1]` of a discrete action, once it is chosen.
    choice: Option<String>,
}

impl Builder {
    fn assign(&mut self, Assignment { target, operation, .. }: &Assignment) {
        let nodes_before = self.graph.nodes.len();
        match operation {
            Operation::Join(values) => {
                let parts: Vec<_> = values.iter().map(|value| self.value(value)).collect();
                if parts.len() > 1 {
                    self.node("Concat", parts, &[("axis", 1)]);
                } else if self.graph.nodes.len() == nodes_before {
                    self.node("Identity", parts, &[]);
                }
            }
            Operation::Dense { input, layer, has_relu } => {
                let weight =
                    self.floats(format!("{}_weight", target.name), &[layer.outputs, layer.inputs], &layer.weight);
                let bias = self.floats(format!("{}_bias", target.name), &[layer.outputs], &layer.bias);
                let sums = self.node("Gemm", [input.name.clone(), weight, bias], &[("transB", 1)]);
                if *has_relu {
                    self.node("Relu", [sums], &[]);
                }
            }
            Operation::ArgMax(input) => {
                // OpenCV 4 gets ArgMax wrong with keepdims = 0, so the axis is dropped in a step of its own.
                let choice = self.node("ArgMax", [input.name.clone()], &[("axis", 1), ("keepdims", 1)]);
                let axis = self.integer(1);
                self.node("Squeeze", [choice.clone(), axis], &[]);
                self.choice = Some(choice);
            }
        }
        self.graph.nodes.last_mut().expect("each operation adds a node").outputs = vec![target.name.clone()];
    }

    fn value(&mut self, value: &Value) -> String {
        match value {
            Value::Part(vector, range) => match self.choice.clone() {
                Some(choice) if vector.name == ACTION => self.node("Cast", [choice], &[("to", FLOAT.into())]),
                _ if range.len() == vector.size => vector.name.clone(),
                _ => {
                    let [start, end, axis] = [range.start, range.end, 1].map(|number| self.integer(number));
                    self.node("Slice", [vector.name.clone(), start, end, axis], &[])
                }
            },
            Value::Constant { name, numbers } => self.floats(name.to_string(), &[1, numbers.len()], numbers),
            Value::Number(number) => {
                self.floats(format!("number_{number}").replace('-', "minus_"), &[1, 1], &[*number])
            }
            Value::Function(function, operand) => {
                let operand = self.value(operand);
                let operator = match function {
                    Function::Asinh => "Asinh",
                    Function::Sigmoid => "Sigmoid",
                    Function::Tanh => "Tanh",
                };
                self.node(operator, [operand], &[])
            }
            Value::Binary(operator, operands) => {
                let operands = operands.each_ref().map(|operand| self.value(operand));
                let operator = match operator {
                    Operator::Add => "Add",
                    Operator::Sub => "Sub",
                    Operator::Mul => "Mul",
                    Operator::Div => "Div",
                    Operator::Max => "Max",
                    Operator::Min => "Min",
                };
                self.node(operator, operands, &[])
            }
            Value::UnlessNan(Vector { name, .. }, other) => {
                // Only NaN fails this test, and OpenCV 4 has no IsNaN.
                let is_number = self.node("LessOrEqual", [name.clone(), name.clone()], &[]);
                let other = self.value(other);
                self.node("Where", [is_number, name.clone(), other], &[])
            }
        }
    }

    fn node(&mut self, operator: &str, inputs: impl Into<Vec<String>>, attributes: &[(&str, i64)]) -> String {
        let output = format!("{}_{}", operator.to_lowercase(), self.graph.nodes.len());
        let attribute =
            |&(name, int): &(&str, i64)| Attribute { name: name.into(), int: Some(int), kind: INT_ATTRIBUTE };
        self.graph.nodes.push(Node {
            inputs: inputs.into(),
            outputs: vec![output.clone()],
            op_type: operator.into(),
            attributes: attributes.iter().map(attribute).collect(),
        });
        output
    }

    fn floats(&mut self, name: String, shape: &[usize], numbers: &[f32]) -> String {
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.constant(Constant { dims, data_type: FLOAT, float_data: numbers.into(), name, ..Constant::default() })
    }

    fn integer(&mut self, number: usize) -> String {
        let name = format!("integer_{number}");
        let int64_data = vec![number as i64];
        self.constant(Constant { dims: vec![1], data_type: INT64, int64_data, name, ..Constant::default() })
    }

    fn constant(&mut self, constant: Constant) -> String {
        let name = constant.name.clone();
        if self.graph.initializers.iter().all(|known| known.name != name) {
            self.graph.initializers.push(constant);
        }
        name
    }
}

fn value_info(name: &str, elem_type: i32, width: Option<usize>) -> ValueInfo {
    let mut dims = vec![Dimension { value: None, name: Some("batch".into()) }];
    dims.extend(width.map(|width| Dimension { value: Some(width as i64), name: None }));
    let tensor = Some(TensorType { elem_type, shape: Some(Shape { dims }) });
    ValueInfo { name: name.into(), kind: Some(Type { tensor }) }
}
