//! The files that grow during a run. A checkpoint holds their lengths, and resuming cuts them back to those.

use std::fs::{File, OpenOptions};
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use auv_control::evaluate::Metrics;
use auv_control::files::run_files::{EPISODES, EVENTS, VALIDATION};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Run, tensorboard};

const FILES: [&str; 3] = [EPISODES, VALIDATION, EVENTS];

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

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct LogLengths([u64; 3]);

pub struct Logs {
    folder: PathBuf,
    episodes: csv::Writer<File>,
    validation: csv::Writer<File>,
    validation_columns: Vec<&'static str>,
    events: BufWriter<File>,
}

impl Logs {
    pub fn open(run: &Run, LogLengths(lengths): LogLengths, metric_names: &[&'static str]) -> Result<Self> {
        let open = |name: &str, length: u64| {
            let file =
                OpenOptions::new().write(true).create(length == 0).truncate(false).open(run.folder.file(name))?;
            ensure!(file.metadata()?.len() >= length, "it is shorter than when the checkpoint was taken");
            Ok(file)
        };
        let opened = FILES.into_iter().zip(lengths).map(|(name, length)| {
            open(name, length).with_context(|| format!("cannot continue {}", run.folder.file(name).display()))
        });
        // All three are checked before any is cut.
        let mut files = opened.collect::<Result<Vec<_>>>()?;
        for (file, length) in files.iter_mut().zip(lengths) {
            file.set_len(length)?;
            file.seek(SeekFrom::End(0))?;
        }
        let [episodes, validation, events] = files.try_into().expect("three were opened");
        let csv = |file| csv::WriterBuilder::new().has_headers(false).from_writer(file);
        let mut logs = Self {
            folder: run.folder.path().into(),
            episodes: csv(episodes),
            validation: csv(validation),
            validation_columns: [&["env_steps", "wall_s", "score"], metric_names].concat(),
            events: BufWriter::new(events),
        };
        if lengths == [0; 3] {
            logs.writing(|logs| {
                logs.episodes.write_record(["episode", "env_steps", "steps", "return", "success", "terminated"])?;
                logs.validation.write_record(&logs.validation_columns)?;
                tensorboard::write_header(&mut logs.events)
            })?;
        }
        Ok(logs)
    }

    fn writing<T>(&mut self, write: impl FnOnce(&mut Self) -> io::Result<T>) -> Result<T> {
        write(self).with_context(|| format!("cannot write the logs in {}", self.folder.display()))
    }

    pub fn episode(&mut self, row: &EpisodeRow) -> Result<()> {
        self.writing(|logs| Ok(logs.episodes.serialize(row)?))
    }

    pub fn validation(&mut self, env_steps: u64, wall_s: f64, score: f64, metrics: &Metrics) -> Result<()> {
        let measured = self.validation_columns[3..].iter().map(|&name| metrics.get(name).copied());
        let row = (env_steps, format!("{wall_s:.3}"), score, measured.collect::<Vec<_>>());
        let scalars = metrics.iter().map(|(name, value)| (name.as_str(), *value)).chain([("score", score)]);
        self.scalars("validation", env_steps, scalars)?;
        self.writing(|logs| logs.validation.serialize(row).map_err(io::Error::from).and_then(|()| logs.flush()))
    }

    /// For TensorBoard alone.
    pub fn scalars<'a>(&mut self, group: &str, step: u64, values: impl Iterator<Item = (&'a str, f64)>) -> Result<()> {
        let tagged = values.map(|(name, value)| (format!("{group}/{name}"), value));
        self.writing(|logs| tensorboard::write_scalars(&mut logs.events, step, tagged))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.episodes.flush().and(self.validation.flush()).and(self.events.flush())
    }

    /// Puts every row so far on the disk.
    pub fn sync(&mut self) -> Result<LogLengths> {
        self.writing(|logs| {
            logs.flush()?;
            let length = |file: &File| file.sync_data().and(file.metadata()).map(|metadata| metadata.len());
            let (episodes, validation) = (logs.episodes.get_ref(), logs.validation.get_ref());
            Ok(LogLengths([length(episodes)?, length(validation)?, length(logs.events.get_ref())?]))
        })
    }
}

impl Run {
    pub fn has_logs(&self) -> bool {
        self.folder.file(EPISODES).exists()
    }

    pub fn episode_log(&self) -> Result<Vec<EpisodeRow>> {
        self.rows(EPISODES)
    }

    /// Each row's columns by name, without its empty cells.
    pub fn validation_log(&self) -> Result<Vec<Metrics>> {
        let rows = self.rows::<std::collections::BTreeMap<String, Option<f64>>>(VALIDATION)?.into_iter();
        Ok(rows.map(|row| row.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()).collect())
    }

    fn rows<T: DeserializeOwned>(&self, name: &str) -> Result<Vec<T>> {
        let parse = |bytes: Vec<u8>| Ok(csv::Reader::from_reader(&*bytes).deserialize().collect::<Result<_, _>>()?);
        Ok(self.folder.read(name, parse)?.unwrap_or_default())
    }
}
