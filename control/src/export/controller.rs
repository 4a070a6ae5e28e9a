//! What an exported policy computes in a step. Every format is made from this.

use anyhow::{Result, ensure};

use super::program::{ACTION, Function, NEXT_STATE, Program, Value, Vector};
use crate::policy::{Actions, Interface, Memory, Policy, Sensor, Source};

/// Far above what the longest history of the most beams takes.
const MOST_REMEMBERED: usize = 1 << 20;

/// The network alone, for a caller who has the environment's whole observation.
pub fn from_observations(policy: &Policy) -> Program {
    let mut program = Program::new("obs", policy.observation_size(), policy.memory_size());
    let observation = program.input.clone();
    let memory = program.state.all();
    network(&mut program, policy, observation, memory, NEXT_STATE);
    program
}

/// The network, and around it the history, integrals and past actions that the simulator keeps during training.
pub fn from_sensors(policy: &Policy, interface: &Interface) -> Result<Program> {
    let Past { lags, integrals, action_lags } = Past::of(interface)?;
    let sensors = &interface.sensors;
    let frame_size = sensors.len();
    let action_size = policy.actions().size();

    // The last frame is always kept, to stand in for a reading that is NaN.
    let sizes = [1, lags.max(1) * frame_size, integrals.len(), action_lags * action_size, policy.memory_size()];
    let [started_at, frames_at, integrals_at, actions_at, memory_at] =
        std::array::from_fn(|part| sizes[..part].iter().sum::<usize>());
    let mut program = Program::new("sensors", frame_size, sizes.iter().sum());
    let state = program.state.clone();
    let started = state.part(started_at, 1);
    // The state starts as zeros, so adding a value times this gives it another start.
    let is_first = started.clone() * Value::Number(-1.0) + Value::Number(1.0);
    let is_first = program.join("is_first", "1 in an episode's first step, and 0 after it.", [is_first]).all();

    let each_sensor = |name, number: fn(&Sensor) -> f64| Value::constant(name, sensors.iter().map(number));
    let no_reading = each_sensor("no_reading", |sensor| if sensor.beam.is_some() { sensor.quantity.high } else { 0.0 });
    let last_frame = state.part(frames_at, frame_size) + is_first.clone() * no_reading;
    let frame = Value::UnlessNan(program.input.clone(), Box::new(last_frame)).clamp(
        each_sensor("sensor_low", |sensor| sensor.quantity.low),
        each_sensor("sensor_high", |sensor| sensor.quantity.high),
    );
    let frame = program.join("frame", "The readings within their bounds. A NaN repeats the last reading.", [frame]);

    let earlier =
        (0..lags).map(|lag| state.part(frames_at + lag * frame_size, frame_size) + is_first.clone() * frame.all());
    let earlier = program.join("earlier", "The frames before, newest first. The first stands in for them.", earlier);

    let errors = integrals.iter().map(|integral| frame.part(integral.sensor, 1));
    let errors = program.join("errors", "The readings that are integrated.", errors);
    let each_integral = |name, number: fn(&Integral) -> f64| Value::constant(name, integrals.iter().map(number));
    let errors = errors.all().clamp(
        each_integral("integrated_low", |integral| -integral.limit),
        each_integral("integrated_high", |integral| integral.limit),
    );
    let sums = state.part(integrals_at, integrals.len());
    // As an f32, the share that leaks is far more exact than the share that stays.
    let leaked = sums.clone() * each_integral("integral_leak", |integral| 1.0 - integral.retention);
    let added = errors * Value::constant("step_seconds", [interface.step_seconds]) * started.clone();
    let sums =
        program.join("integrals", "Leaking integrals, which are 0 in the first step.", [sums + (added - leaked)]);

    let mut idle_actions = vec![0.0; action_lags * action_size];
    let mut observation = Vec::new();
    let past_actions = Vector { name: "past_actions".into(), size: idle_actions.len() };
    let mut each_sum = (0..).map(|index| sums.part(index, 1));
    for feature in &interface.observation {
        observation.extend(match feature.source {
            Source::Reading { sensor, steps_ago: 0 } => Some(frame.part(sensor, 1)),
            Source::Reading { sensor, steps_ago } => Some(earlier.part((steps_ago - 1) * frame_size + sensor, 1)),
            Source::Integral { .. } => each_sum.next(),
            Source::PastAction { action, steps_ago, idle } => {
                let index = (steps_ago - 1) * action_size + action;
                idle_actions[index] = idle;
                Some(past_actions.part(index, 1))
            }
        });
    }
    let past = state.part(actions_at, past_actions.size) + is_first * Value::constant("idle_actions", idle_actions);
    program.join(&past_actions.name, "The actions before, newest first. The idle one stands in for them.", [past]);
    let observation = program.join("observation", "What the policy saw in training.", observation);

    let memory = state.part(memory_at, policy.memory_size());
    let (action, memory) = network(&mut program, policy, observation, memory, "memory");
    let next_state = [
        started.max(Value::Number(1.0)),
        frame.all(),
        earlier.part(0, earlier.size.saturating_sub(frame_size)),
        sums.all(),
        action.part(0, action_size.min(past_actions.size)),
        past_actions.part(0, past_actions.size.saturating_sub(action_size)),
        memory,
    ];
    program.join(NEXT_STATE, "What the next step needs. The oldest frame and action drop out.", next_state);
    Ok(program)
}

/// Returns the action, and the network's new memory, which gets the name `memory_name`.
fn network(
    program: &mut Program,
    policy: &Policy,
    observation: Vector,
    memory: Value,
    memory_name: &str,
) -> (Vector, Value) {
    let mut latest = observation;
    if let Some(scales) = policy.input_scales() {
        let scaled = (latest.all() / Value::constant("input_scales", scales.iter().copied())).through(Function::Asinh);
        latest = program.join("scaled", "Inputs of about 1.", [scaled]);
    }
    let layers = policy.layers();
    let last = layers.len() - 1;
    for (index, layer) in layers.into_iter().enumerate() {
        let comment = if index < last { "A hidden layer, with ReLU." } else { "The last dense layer." };
        latest = program.dense(&format!("layer_{index}"), comment, latest, layer, index < last);
    }
    let (outputs, memory) = match policy.memory() {
        Some(gru) => remember(program, gru, &latest, memory, memory_name),
        None => (latest, memory),
    };

    let action = match policy.actions() {
        Actions::Discrete(_) => program.choose_largest("The index of the best choice.", outputs),
        Actions::Box { low, high } => {
            let each = |name, number: fn(f32, f32) -> f32| {
                Value::constant(name, low.iter().zip(high).map(|(&low, &high)| number(low, high)))
            };
            let middle = each("action_middle", |low, high| (high + low) / 2.0);
            let half_range = each("action_half_range", |low, high| (high - low) / 2.0);
            let action = outputs.all().through(Function::Tanh) * half_range + middle;
            let action = action.clamp(each("action_low", |low, _| low), each("action_high", |_, high| high));
            program.join(ACTION, "The commands, within their bounds.", [action])
        }
    };
    (action, memory)
}

/// One step of the GRU, by the equations of [`Memory`]. Returns the network's outputs and the new memory.
fn remember(program: &mut Program, gru: Memory, dense: &Vector, memory: Value, name: &str) -> (Vector, Value) {
    let memory = program.join("last_memory", "The GRU's state.", [memory]);
    let size = memory.size;
    let recurrent = program.dense("recurrent", "The state's part in the gates.", memory.clone(), gru.recurrent, false);
    let gate = |start| (dense.part(start, size) + recurrent.part(start, size)).through(Function::Sigmoid);
    let candidate = (dense.part(2 * size, size) + gate(0) * recurrent.part(2 * size, size)).through(Function::Tanh);
    let candidate = program.join("candidate", "A new state, through the reset gate.", [candidate]).all();
    let mixed = candidate.clone() + gate(size) * (memory.all() - candidate);
    let memory = program.join(name, "The update gate mixes the two.", [mixed]);
    let recalled = program.dense("recalled", "The state's part in the outputs.", memory.clone(), gru.output, false);
    let outputs = dense.part(3 * size, recalled.size) + recalled.all();
    (program.join("outputs", "The network's outputs.", [outputs]), memory.all())
}

/// What an observation holds besides the newest frame.
#[derive(Default)]
struct Past {
    /// How many steps the readings reach back.
    lags: usize,
    integrals: Vec<Integral>,
    action_lags: usize,
}

struct Integral {
    sensor: usize,
    retention: f64,
    limit: f64,
}

impl Past {
    fn of(interface: &Interface) -> Result<Self> {
        let mut past = Self::default();
        for feature in &interface.observation {
            match feature.source {
                Source::Reading { steps_ago, .. } => past.lags = past.lags.max(steps_ago),
                Source::Integral { sensor, retention, limit } => {
                    past.integrals.push(Integral { sensor, retention, limit })
                }
                Source::PastAction { steps_ago, .. } => past.action_lags = past.action_lags.max(steps_ago),
            }
        }
        ensure!(!interface.sensors.is_empty(), "the policy has no sensor");
        let remembered =
            past.lags.max(past.action_lags).saturating_mul(interface.sensors.len() + interface.actions.len());
        ensure!(remembered <= MOST_REMEMBERED, "the policy's history is over the limit of {MOST_REMEMBERED} numbers");
        Ok(past)
    }
}
