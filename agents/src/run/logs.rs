//! The files that grow during a run. Resuming takes back the rows that were written after the checkpoint.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use auv_control::evaluate::Metrics;
use auv_control::files::run_files::{EPISODES, VALIDATION};
use csv::ByteRecord;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::folder::Run;
use super::tensorboard;

const EPISODE_COLUMNS: [&str; 6] = ["episode", "env_steps", "steps", "return", "success", "terminated"];
/// The metrics follow these.
const VALIDATION_COLUMNS: [&str; 3] = ["env_steps", "wall_s", "score"];
const TOO_SHORT: &str = "it is shorter than when the checkpoint was taken";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EpisodeRow {
    pub episode: u64,
    /// The run's steps when the episode ended.
    pub env_steps: u64,
    pub steps: u64,
    #[serde(rename = "return")]
    pub total_reward: f64,
    pub success: u8,
    pub terminated: u8,
}

/// A row of the validation log by column. An empty cell is a metric that no episode had.
type ValidationRow = BTreeMap<String, Option<f64>>;

/// How far the logs had come at a checkpoint. It counts rows and not bytes, which an editor may change.
pub struct LogPosition {
    pub env_steps: u64,
    pub episodes: u64,
    /// The validations up to this step are in the log.
    pub validated_steps: u64,
    /// The step of a validation that the log must hold, if there has been any.
    pub best_steps: Option<u64>,
}

pub struct Logs {
    folder: PathBuf,
    episodes: csv::Writer<File>,
    validation: csv::Writer<File>,
    /// Those of the file, which an earlier release may have begun with other metrics.
    validation_metrics: Vec<String>,
    events: BufWriter<File>,
}

impl Logs {
    pub fn open(run: &Run, position: &LogPosition, metric_names: &[&str]) -> Result<Self> {
        let read = |name: &str, keep: fn(&[u8], &LogPosition) -> Result<Vec<ByteRecord>>| {
            let rows = run.folder.read(name, |bytes| keep(&bytes, position))?;
            rows.with_context(|| format!("cannot continue without {}", run.folder.file(name).display()))
        };
        // Both are checked before either is cut.
        let mut episodes = vec![ByteRecord::from(&EPISODE_COLUMNS[..])];
        if position.episodes > 0 {
            episodes = read(EPISODES, episodes_until)?;
        }
        let mut validation = vec![ByteRecord::from([&VALIDATION_COLUMNS, metric_names].concat())];
        if position.best_steps.is_some() {
            validation = read(VALIDATION, validations_until)?;
        }

        let metrics = validation[0].iter().skip(VALIDATION_COLUMNS.len());
        let events = tensorboard::create(run.folder.path(), position.env_steps);
        Ok(Self {
            folder: run.folder.path().into(),
            events: events.with_context(|| format!("cannot write the logs in {}", run.folder.path().display()))?,
            episodes: continue_after(run, EPISODES, &episodes)?,
            validation: continue_after(run, VALIDATION, &validation)?,
            validation_metrics: metrics.map(|name| String::from_utf8_lossy(name).into()).collect(),
        })
    }

    fn writing<T>(&mut self, write: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        write(self).with_context(|| format!("cannot write the logs in {}", self.folder.display()))
    }

    pub fn episode(&mut self, row: &EpisodeRow) -> Result<()> {
        self.writing(|logs| Ok(logs.episodes.serialize(row)?))
    }

    pub fn validation(&mut self, env_steps: u64, wall_s: f64, score: f64, metrics: &Metrics) -> Result<()> {
        let measured = self.validation_metrics.iter().map(|name| metrics.get(name).copied());
        let row = (env_steps, format!("{wall_s:.3}"), score, measured.collect::<Vec<_>>());
        let scalars = metrics.iter().map(|(name, value)| (name.as_str(), *value)).chain([("score", score)]);
        self.scalars("validation", env_steps, scalars)?;
        self.writing(|logs| logs.validation.serialize(row).map_err(io::Error::from).and_then(|()| logs.flush()))
    }

    /// Writes values that only TensorBoard's log holds.
    pub fn scalars<'a>(&mut self, group: &str, step: u64, values: impl Iterator<Item = (&'a str, f64)>) -> Result<()> {
        let tagged = values.map(|(name, value)| (format!("{group}/{name}"), value));
        self.writing(|logs| tensorboard::write_scalars(&mut logs.events, step, tagged))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.episodes.flush().and(self.validation.flush()).and(self.events.flush())
    }

    /// Puts every row so far on the disk.
    pub fn sync(&mut self) -> Result<()> {
        self.writing(|logs| {
            logs.flush()?;
            [logs.episodes.get_ref(), logs.validation.get_ref(), logs.events.get_ref()]
                .into_iter()
                .try_for_each(File::sync_data)
        })
    }
}

/// Every row, the header included. The last may have been torn by a kill.
fn records(bytes: &[u8]) -> Result<Vec<ByteRecord>> {
    let reader = csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(bytes);
    Ok(reader.into_byte_records().collect::<Result<_, _>>()?)
}

fn parse_row<T: DeserializeOwned>(row: &ByteRecord, header: &ByteRecord) -> Option<T> {
    row.deserialize(Some(header)).ok().filter(|_| row.len() == header.len())
}

fn episodes_until(bytes: &[u8], position: &LogPosition) -> Result<Vec<ByteRecord>> {
    let mut rows = records(bytes)?;
    ensure!(rows.len() as u64 > position.episodes, TOO_SHORT);
    rows.truncate(position.episodes as usize + 1);
    ensure!(rows[0] == EPISODE_COLUMNS[..], "its header is no longer {}", EPISODE_COLUMNS.join(","));
    for (episode, row) in rows.iter().enumerate().skip(1) {
        let is_in_place = parse_row(row, &rows[0]).is_some_and(|row: EpisodeRow| row.episode == episode as u64);
        ensure!(is_in_place, "row {} no longer holds episode {episode}", episode + 1);
    }
    Ok(rows)
}

fn validations_until(bytes: &[u8], position: &LogPosition) -> Result<Vec<ByteRecord>> {
    let mut rows = records(bytes)?;
    ensure!(rows.len() > 1, TOO_SHORT);
    let header = &rows[0];
    let starts_right = header.iter().take(VALIDATION_COLUMNS.len()).eq(VALIDATION_COLUMNS.map(str::as_bytes));
    ensure!(starts_right, "its header no longer starts with {}", VALIDATION_COLUMNS.join(","));

    let mut steps: Vec<u64> = Vec::new();
    for (index, row) in rows.iter().enumerate().skip(1) {
        // The learning curve needs the step and the return of every row.
        let step = parse_row(row, header).and_then(|row: ValidationRow| (*row.get("return")?).and(row["env_steps"]));
        ensure!(step.is_some() || index + 1 == rows.len(), "row {} no longer holds a validation", index + 1);
        let Some(step) = step.map(|step| step as u64).filter(|&step| step <= position.validated_steps) else { break };
        ensure!(steps.last() < Some(&step), "row {} is out of order", index + 1);
        steps.push(step);
    }
    ensure!(position.best_steps.is_none_or(|best| steps.contains(&best)), TOO_SHORT);
    rows.truncate(steps.len() + 1);
    Ok(rows)
}

/// Makes these rows the whole log, and opens it for more.
fn continue_after(run: &Run, name: &str, rows: &[ByteRecord]) -> Result<csv::Writer<File>> {
    run.fill(name, |file| {
        let mut writer = csv::Writer::from_writer(file);
        rows.iter().try_for_each(|row| writer.write_byte_record(row))?;
        writer.flush()
    })?;
    let path = run.folder.file(name);
    let file = File::options().append(true).open(&path).with_context(|| format!("cannot write {}", path.display()))?;
    Ok(csv::WriterBuilder::new().has_headers(false).from_writer(file))
}

impl Run {
    pub fn episode_log(&self) -> Result<Vec<EpisodeRow>> {
        let parse = |bytes: Vec<u8>| Ok(csv::Reader::from_reader(&*bytes).deserialize().collect::<Result<_, _>>()?);
        Ok(self.folder.read(EPISODES, parse)?.unwrap_or_default())
    }
}
