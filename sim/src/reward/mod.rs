//! The config key `reward`: an expression that takes the place of a task's own reward. docs/rewards.md specifies it.

mod operation;
mod program;
mod syntax;

use fearless_simd::{Level, prelude::*};
use serde_json::Value;

use self::program::{Operand, Program};
use crate::config::{Keys, invalid, unknown};
use crate::lanes::{LANES, Row, dispatch, splat};
use crate::layout::{Layout, Span};
use crate::{ActionSpace, Error, InfoKey};

const KEY: &str = "reward";
const PREVIOUS: &str = "previous_";

/// What a task offers to an expression.
pub struct Vocabulary<'a> {
    /// The rows that will hold the reward's terms, which have these names.
    pub terms: (Span, &'a [&'a str]),
    pub actions: &'a ActionSpace,
    pub idle_action: &'a [f64],
    pub infos: &'a [InfoKey],
    pub true_state: &'a [InfoKey],
    pub step_seconds: f64,
}

/// What a step gave, before the expression.
pub struct StepSummary<'a> {
    pub own_reward: &'a Row,
    pub terminated: u64,
    pub steps: &'a Row,
    pub actions: &'a [Row],
}

/// The rows that hold the variables. A kind that the expression does not use has none, and is not worked out.
struct Inputs {
    own_reward: Option<Span>,
    terminated: Option<Span>,
    time: Option<Span>,
    actions: Option<Span>,
    infos: Option<Span>,
    true_state: Option<Span>,
}

/// A variable whose value of the step before is used.
struct Remembered {
    row: usize,
    previous_row: usize,
}

pub struct RewardExpression {
    program: Program,
    inputs: Inputs,
    remembered: Vec<Remembered>,
    idle_action: Vec<Row>,
    step_seconds: f64,
}

impl RewardExpression {
    /// The config's expression, if it has one.
    pub fn read(keys: &mut Keys) -> Result<Option<String>, Error> {
        let text = match keys.value(KEY) {
            None => None,
            Some(Value::String(text)) => Some(text.clone()),
            Some(Value::Number(number)) => Some(number.to_string()),
            Some(_) => return Err(invalid(KEY, "expected an expression as text, such as \"-abs(true_pitch)\"")),
        };
        keys.resolve(KEY, &text);
        Ok(text)
    }

    pub fn new(text: &str, layout: &mut Layout, vocabulary: Vocabulary) -> Result<Self, Error> {
        let Vocabulary { terms: (term_rows, terms), step_seconds, .. } = vocabulary;
        let action_names = match vocabulary.actions {
            ActionSpace::Box(actions) => actions.iter().map(|action| format!("action_{}", action.name)).collect(),
            ActionSpace::Discrete(_) => vec!["action".into()],
        };
        let names_of = |keys: &[InfoKey]| keys.iter().map(|key| key.name.clone()).collect();
        let mut kinds: [(Vec<String>, Option<Span>); 7] = [
            (terms.iter().map(|&term| term.into()).collect(), Some(term_rows)),
            (vec![KEY.into()], None),
            (vec!["terminated".into()], None),
            (vec!["time".into()], None),
            (action_names, None),
            (names_of(vocabulary.infos), None),
            (names_of(vocabulary.true_state), None),
        ];
        let mut remembered: Vec<Remembered> = Vec::new();
        let mut look_up = |name: &str, layout: &mut Layout| {
            if name == "step_seconds" {
                return Ok(Operand::Number(step_seconds));
            }
            let present = name.strip_prefix(PREVIOUS).unwrap_or(name);
            let row = kinds.iter_mut().find_map(|(names, rows)| {
                let index = names.iter().position(|known| known == present)?;
                Some(rows.get_or_insert_with(|| layout.cache(names.len())).range().start + index)
            });
            let known = kinds.iter().flat_map(|(names, _)| names).map(String::as_str).chain(["step_seconds", "pi"]);
            let row = row.ok_or_else(|| unknown("variable", present, known))?;
            if present == name {
                return Ok(Operand::Row(row));
            }
            let index = remembered.iter().position(|known| known.row == row).unwrap_or_else(|| {
                remembered
                    .push(Remembered { row, previous_row: layout.section(format!("reward.{name}"), 1).range().start });
                remembered.len() - 1
            });
            Ok(Operand::Row(remembered[index].previous_row))
        };
        let program = Program::compile(text, layout, &mut look_up).map_err(|problem| invalid(KEY, problem))?;
        let [_, own_reward, terminated, time, actions, infos, true_state] = kinds.map(|(_, rows)| rows);
        Ok(Self {
            program,
            inputs: Inputs { own_reward, terminated, time, actions, infos, true_state },
            remembered,
            idle_action: vocabulary.idle_action.iter().copied().map(Row::splat).collect(),
            step_seconds,
        })
    }

    /// Roughly how many nanoseconds it takes for one environment.
    pub fn cost(&self) -> usize {
        2 + self.program.operations()
    }

    /// Where the task must put its infos and its true state, before `start` or `evaluate`.
    #[inline(always)]
    pub fn readout_rows(&self) -> [Option<Span>; 2] {
        [self.inputs.infos, self.inputs.true_state]
    }

    #[inline(always)]
    fn take(&self, block: &mut [Row], step: &StepSummary) {
        let Inputs { own_reward, terminated, time, actions, .. } = self.inputs;
        if let Some(rows) = own_reward {
            block[rows][0] = *step.own_reward;
        }
        if let Some(rows) = terminated {
            block[rows][0] = Row(std::array::from_fn(|lane| (step.terminated >> lane & 1) as f64));
        }
        if let Some(rows) = time {
            block[rows][0] = Row(step.steps.0.map(|steps| steps * self.step_seconds));
        }
        if let Some(rows) = actions {
            block[rows].copy_from_slice(step.actions);
        }
    }

    /// Gives the lanes that have not yet stepped their previous values: their start's, and the idle action.
    pub fn start(&self, block: &mut [Row], steps: &Row) {
        self.take(
            block,
            &StepSummary { own_reward: &Row::default(), terminated: 0, steps, actions: &self.idle_action },
        );
        for lane in (0..LANES).filter(|&lane| steps.0[lane] == 0.0) {
            for &Remembered { row, previous_row } in &self.remembered {
                block[previous_row].0[lane] = block[row].0[lane];
            }
        }
    }

    /// Writes the `reward`. Returns a bit for each lane where it is not finite, and leaves 0 there.
    pub fn evaluate(&self, level: Level, block: &mut [Row], step: &StepSummary, reward: &mut Row) -> u64 {
        dispatch!(level, simd => {
            self.take(block, step);
            let value = self.program.run(simd, block);
            let is_finite = value.is_finite();
            reward.store(is_finite.select(value, splat(simd, 0.0)));
            // A lane that failed keeps its previous values, for `explain`.
            for &Remembered { row, previous_row } in &self.remembered {
                let previous = is_finite.select(block[row].load(simd), block[previous_row].load(simd));
                block[previous_row].store(previous);
            }
            (!is_finite).to_bitmask()
        })
    }

    /// Says why a lane's reward was not finite.
    pub fn explain(&self, block: &[Row], lane: usize) -> String {
        format!("has a \"{KEY}\" that is not finite: {}", self.program.explain(block, lane))
    }
}
