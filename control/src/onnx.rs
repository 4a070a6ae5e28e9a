//! A policy as an ONNX model. The messages are those of `onnx.proto`, with only the fields that we fill.

use prost::Message;

use crate::policy::{Actions, Policy};

/// Both versions are old enough for any runtime that is still kept up.
const IR_VERSION: i64 = 7;
const OPSET_VERSION: i64 = 13;
const FLOAT: i32 = 1;
const INT64: i32 = 7;
const INT_ATTRIBUTE: i32 = 2;

/// Takes `obs`, float32 `[batch, n]`, and gives `action`: float32 `[batch, m]`, or int64 `[batch]` if discrete.
pub fn export(policy: &Policy, description: &str) -> Vec<u8> {
    let mut graph = Graph { name: "policy".into(), ..Graph::default() };
    graph.inputs.push(value_info("obs", FLOAT, Some(policy.observation_size())));
    if let Some(scales) = policy.input_scales() {
        let scales = graph.constant("input_scales", &[scales.len()], scales.to_vec());
        graph.then("Div", &[scales], &[]);
        graph.then("Asinh", &[], &[]);
    }
    for (index, layer) in policy.layers().into_iter().enumerate() {
        if index > 0 {
            graph.then("Relu", &[], &[]);
        }
        let weight = graph.constant(&format!("layers.{index}.weight"), &[layer.outputs, layer.inputs], layer.weight);
        let bias = graph.constant(&format!("layers.{index}.bias"), &[layer.outputs], layer.bias);
        graph.then("Gemm", &[weight, bias], &[("transB", 1)]);
    }
    let output = match policy.actions() {
        Actions::Discrete(_) => {
            // OpenCV 4 gets ArgMax wrong with keepdims = 0, so the axis is dropped in a step of its own.
            graph.then("ArgMax", &[], &[("axis", 1), ("keepdims", 1)]);
            let axis = graph.integer_constant("action_axis", 1);
            graph.then("Squeeze", &[axis], &[]);
            value_info("action", INT64, None)
        }
        Actions::Box { low, high } => {
            let halved = |sign: f32| low.iter().zip(high).map(|(low, high)| (high + sign * low) / 2.0).collect();
            graph.then("Tanh", &[], &[]);
            for (operator, name, values) in [
                ("Mul", "action_half_range", halved(-1.0)),
                ("Add", "action_middle", halved(1.0)),
                ("Max", "action_low", low.clone()),
                ("Min", "action_high", high.clone()),
            ] {
                let operand = graph.constant(name, &[low.len()], values);
                graph.then(operator, &[operand], &[]);
            }
            value_info("action", FLOAT, Some(low.len()))
        }
    };
    graph.nodes.last_mut().expect("a policy has a layer").outputs = vec![output.name.clone()];
    graph.outputs.push(output);
    let model = Model {
        ir_version: IR_VERSION,
        producer_name: "auv-agent".into(),
        producer_version: env!("CARGO_PKG_VERSION").into(),
        doc_string: description.into(),
        graph: Some(graph),
        opset_imports: vec![OperatorSet { version: OPSET_VERSION }],
    };
    model.encode_to_vec()
}

impl Graph {
    fn constant(&mut self, name: &str, shape: &[usize], float_data: Vec<f32>) -> String {
        let dims = shape.iter().map(|&size| size as i64).collect();
        self.initializers.push(Constant {
            dims,
            data_type: FLOAT,
            float_data,
            name: name.into(),
            ..Constant::default()
        });
        name.into()
    }

    fn integer_constant(&mut self, name: &str, value: i64) -> String {
        let int64_data = vec![value];
        self.initializers.push(Constant {
            dims: vec![1],
            data_type: INT64,
            int64_data,
            name: name.into(),
            ..Constant::default()
        });
        name.into()
    }

    /// Applies an operator to the latest result.
    fn then(&mut self, operator: &str, operands: &[String], attributes: &[(&str, i64)]) {
        let latest = self.nodes.last().map_or(&self.inputs[0].name, |node| &node.outputs[0]).clone();
        let attribute =
            |&(name, int): &(&str, i64)| Attribute { name: name.into(), int: Some(int), kind: INT_ATTRIBUTE };
        self.nodes.push(Node {
            inputs: [&[latest], operands].concat(),
            outputs: vec![format!("{}_{}", operator.to_lowercase(), self.nodes.len())],
            op_type: operator.into(),
            attributes: attributes.iter().map(attribute).collect(),
        });
    }
}

fn value_info(name: &str, elem_type: i32, width: Option<usize>) -> ValueInfo {
    let mut dims = vec![Dimension { value: None, name: Some("batch".into()) }];
    dims.extend(width.map(|width| Dimension { value: Some(width as i64), name: None }));
    let tensor = Some(TensorType { elem_type, shape: Some(Shape { dims }) });
    ValueInfo { name: name.into(), kind: Some(Type { tensor }) }
}

#[derive(Message)]
struct Model {
    #[prost(int64, tag = "1")]
    ir_version: i64,
    #[prost(string, tag = "2")]
    producer_name: String,
    #[prost(string, tag = "3")]
    producer_version: String,
    #[prost(string, tag = "6")]
    doc_string: String,
    #[prost(message, optional, tag = "7")]
    graph: Option<Graph>,
    #[prost(message, repeated, tag = "8")]
    opset_imports: Vec<OperatorSet>,
}

#[derive(Message)]
struct OperatorSet {
    #[prost(int64, tag = "2")]
    version: i64,
}

#[derive(Message)]
struct Graph {
    #[prost(message, repeated, tag = "1")]
    nodes: Vec<Node>,
    #[prost(string, tag = "2")]
    name: String,
    #[prost(message, repeated, tag = "5")]
    initializers: Vec<Constant>,
    #[prost(message, repeated, tag = "11")]
    inputs: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    outputs: Vec<ValueInfo>,
}

#[derive(Message)]
struct Node {
    #[prost(string, repeated, tag = "1")]
    inputs: Vec<String>,
    #[prost(string, repeated, tag = "2")]
    outputs: Vec<String>,
    #[prost(string, tag = "4")]
    op_type: String,
    #[prost(message, repeated, tag = "5")]
    attributes: Vec<Attribute>,
}

#[derive(Message)]
struct Attribute {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(int64, optional, tag = "3")]
    int: Option<i64>,
    #[prost(int32, tag = "20")]
    kind: i32,
}

#[derive(Message)]
struct Constant {
    #[prost(int64, repeated, packed = "false", tag = "1")]
    dims: Vec<i64>,
    #[prost(int32, tag = "2")]
    data_type: i32,
    #[prost(float, repeated, tag = "4")]
    float_data: Vec<f32>,
    #[prost(int64, repeated, tag = "7")]
    int64_data: Vec<i64>,
    #[prost(string, tag = "8")]
    name: String,
}

#[derive(Message)]
struct ValueInfo {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(message, optional, tag = "2")]
    kind: Option<Type>,
}

#[derive(Message)]
struct Type {
    #[prost(message, optional, tag = "1")]
    tensor: Option<TensorType>,
}

#[derive(Message)]
struct TensorType {
    #[prost(int32, tag = "1")]
    elem_type: i32,
    #[prost(message, optional, tag = "2")]
    shape: Option<Shape>,
}

#[derive(Message)]
struct Shape {
    #[prost(message, repeated, tag = "1")]
    dims: Vec<Dimension>,
}

#[derive(Message)]
struct Dimension {
    #[prost(int64, optional, tag = "1")]
    value: Option<i64>,
    #[prost(string, optional, tag = "2")]
    name: Option<String>,
}
