//! Logs: a vehicle's commands and measured motion, read from CSV.

mod checks;
mod columns;
mod sampling;

use std::ops::Range;

use auv_sheet::Sheet;
use nalgebra::{Rotation3, UnitQuaternion, Vector3};

use crate::state::{PITCH, ROLL, STATE_NAMES, STATE_SIZE, State, U, UNKNOWN, X, Y, YAW, Z, completed};
use columns::Columns;
pub use columns::{Assignment, CommandColumn, Layout};

const MAX_ROWS: usize = 4_000_000;
/// Velocities that a log lacks come from its poses this long before and after.
const DIFFERENCE_SECONDS: f64 = 0.1;

#[derive(Debug)]
pub struct Log {
    pub name: String,
    /// In seconds, and rising.
    pub times: Vec<f64>,
    /// In SI units. A value that its row does not give is NaN.
    pub measured: Vec<State>,
    pub has_axis_commands: bool,
    /// The runs of two rows or more between the gaps.
    pub unbroken: Vec<Range<usize>>,
    /// The median time between rows.
    pub spacing: f64,
    /// What was assumed in reading it, for the user to check.
    pub notes: Vec<String>,
    /// Row after row, from -1 to 1.
    commands: Vec<f64>,
    /// `measured`, with each sensor's readings joined by straight lines.
    interpolated: Vec<State>,
}

/// A log's rows in SI units, before any are judged.
#[derive(Default)]
struct Rows {
    lines: Vec<usize>,
    times: Vec<f64>,
    measured: Vec<State>,
    /// One list for each command.
    commands: Vec<Vec<f64>>,
}

impl Log {
    pub fn parse(name: &str, text: &str, layout: &Layout) -> Result<Self, String> {
        let sheet = layout.open(text)?;
        let columns = Columns::find(&sheet, layout)?;
        let mut notes = columns.notes(&sheet);
        let mut rows = Rows::read(&sheet, &columns)?;
        for (column, commands) in columns.commands.iter().zip(&mut rows.commands) {
            notes.extend(column.normalize(commands, &rows.lines)?);
        }
        notes.extend(rows.drop_until_commanded());
        notes.extend(sampling::forget_repeats(&mut rows.measured));
        if rows.measured.iter().all(|state| state[YAW].is_nan()) && columns.has(X) | columns.has(Y) {
            rows.measured.iter_mut().for_each(|state| state[X..=Y].fill(f64::NAN));
            notes.push("x and y are not used, because there is no yaw to steer by".into());
        }
        if rows.measured.iter().flatten().all(|value| value.is_nan()) {
            return Err(format!("has no measurement. Name its columns {}, or use --column", STATE_NAMES.join(", ")));
        }

        let spacing = sampling::spacing(&rows.times)?;
        let unbroken = sampling::unbroken(&rows.times, spacing);
        if unbroken.len() > 1 {
            notes.push(format!("gaps part it in {}, and each part starts afresh", unbroken.len()));
        }
        let each_row = 0..rows.times.len();
        let mut log = Self {
            name: name.into(),
            commands: each_row.flat_map(|row| rows.commands.iter().map(move |commands| commands[row])).collect(),
            interpolated: sampling::interpolate(&rows.times, &rows.measured, &unbroken),
            times: rows.times,
            measured: rows.measured,
            has_axis_commands: columns.are_axes,
            unbroken,
            spacing,
            notes,
        };
        checks::check_units(&log, &columns, &rows.lines)?;
        if log.measured.iter().any(|state| state[Z] <= 0.0) {
            log.notes.push("z reaches the surface, at 0, where the model's buoyancy fades".into());
        }
        Ok(log)
    }

    pub fn commands_at(&self, row: usize) -> &[f64] {
        let width = self.commands.len() / self.times.len();
        &self.commands[row * width..][..width]
    }

    /// Whether this is the other log again, under whatever name.
    pub fn has_rows_of(&self, other: &Self) -> bool {
        let bits = |state: &State| state.map(f64::to_bits);
        self.measured.iter().map(bits).eq(other.measured.iter().map(bits))
    }

    /// All that the log tells of the state at a row.
    pub fn estimate(&self, row: usize) -> State {
        completed(&self.interpolated[row], &self.velocities_from_poses(row))
    }

    fn velocities_from_poses(&self, row: usize) -> State {
        let part = self.unbroken.partition_point(|rows| rows.end <= row);
        let Some(rows) = self.unbroken.get(part) else { return UNKNOWN };
        let row_at = |time: f64| self.times.partition_point(|&earlier| earlier < time);
        let before = row_at(self.times[row] - DIFFERENCE_SECONDS).min(row.saturating_sub(1)).max(rows.start);
        let after = row_at(self.times[row] + DIFFERENCE_SECONDS - 1e-6).min(rows.end - 1);
        let seconds = self.times[after] - self.times[before];

        let position = |row: usize| Vector3::from_column_slice(&self.interpolated[row][X..=Z]);
        let attitude = |row: usize| attitude(&self.interpolated[row]);
        let velocity = attitude(row).inverse() * (position(after) - position(before)) / seconds;
        let turn = UnitQuaternion::from_rotation_matrix(&(attitude(before).inverse() * attitude(after)));
        let mut state = UNKNOWN;
        state[U..U + 3].copy_from_slice(velocity.as_slice());
        if turn.coords.iter().all(|part| part.is_finite()) {
            state[U + 3..].copy_from_slice((turn.scaled_axis() / seconds).as_slice());
        }
        state
    }
}

/// From the body's axes to north, east and down.
pub(crate) fn attitude(state: &State) -> Rotation3<f64> {
    Rotation3::from_euler_angles(state[ROLL], state[PITCH], state[YAW])
}

impl Rows {
    /// Rows of one time are merged, as when each sensor writes its own.
    fn read(sheet: &Sheet, columns: &Columns) -> Result<Self, String> {
        let mut rows = Self { commands: vec![Vec::new(); columns.commands.len()], ..Self::default() };
        let sources = columns.sources();
        let places: Vec<_> = sources.iter().map(|source| source.place()).collect();
        let mut values = vec![0.0; sources.len()];
        sheet.read(&places, |line, cells, _| {
            for ((value, source), &cell) in values.iter_mut().zip(&sources).zip(cells) {
                *value = source.value(cell);
            }
            let time = values[0];
            let state: State = std::array::from_fn(|column| values[1 + column]);
            let commands = &values[1 + STATE_SIZE..];
            match rows.times.last() {
                _ if time.is_nan() => return Err("has no time".into()),
                Some(&last) if time < last => {
                    return Err(format!(
                        "the time goes back, from {last} s to {time} s. Sort the rows, or split the log"
                    ));
                }
                Some(&last) if time == last => {}
                _ if rows.times.len() == MAX_ROWS => return Err(format!("is past the limit of {MAX_ROWS} rows")),
                _ => rows.begin_row(line, time),
            }
            let row = rows.times.len() - 1;
            rows.measured[row] = completed(&state, &rows.measured[row]);
            for (held, &command) in rows.commands.iter_mut().zip(commands).filter(|(_, command)| !command.is_nan()) {
                held[row] = command;
            }
            Ok(())
        })?;
        if rows.times.len() < 2 { Err("needs two rows or more, of different times".into()) } else { Ok(rows) }
    }

    fn begin_row(&mut self, line: usize, time: f64) {
        self.lines.push(line);
        self.times.push(time);
        self.measured.push(UNKNOWN);
        self.commands.iter_mut().for_each(|held| held.push(held.last().copied().unwrap_or(f64::NAN)));
    }

    /// Nothing can be predicted until every command is known.
    fn drop_until_commanded(&mut self) -> Option<String> {
        let unknown = |commands: &Vec<f64>| commands.iter().take_while(|command| command.is_nan()).count();
        let count = self.commands.iter().map(unknown).max().filter(|&count| count > 0)?;
        self.lines.drain(..count);
        self.times.drain(..count);
        self.measured.drain(..count);
        self.commands.iter_mut().for_each(|commands| drop(commands.drain(..count)));
        Some(format!("it is read from line {}, where every command has had a value", self.lines[0]))
    }
}
