//! The files that a comparison can be written to.

use std::path::PathBuf;

use anyhow::{Context, Result};
use auv_control::compare::{Comparison, episodes_csv, latex, page, table_csv};
use auv_control::figures::Figure;
use auv_control::files::{check_outputs, fill_output, has_reader_left, write_output};

#[derive(clap::Args)]
pub struct Outputs {
    /// Also write a self-contained HTML report, with figures
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Also write the means, intervals and differences as CSV, with a row for each controller and metric
    #[arg(long, value_name = "FILE")]
    pub csv: Option<PathBuf>,
    /// Also write them as LaTeX tables
    #[arg(long, value_name = "FILE")]
    pub latex: Option<PathBuf>,
    /// Also write each episode's metrics as CSV
    #[arg(long, value_name = "FILE")]
    pub episodes_csv: Option<PathBuf>,
    /// Also write the report's figures into this folder, as SVG and as PNG
    #[arg(long, value_name = "DIR")]
    pub figures: Option<PathBuf>,
}

impl Outputs {
    /// All but the figures.
    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        [&self.report, &self.csv, &self.latex, &self.episodes_csv].into_iter().flatten()
    }

    pub fn needs_figures(&self) -> bool {
        self.report.is_some() || self.figures.is_some()
    }

    /// Makes the figures' folder, and refuses now what writing would refuse after the work.
    pub fn prepare(&self) -> Result<()> {
        if let Some(folder) = &self.figures {
            std::fs::create_dir_all(folder).with_context(|| format!("cannot make the folder {}", folder.display()))?;
        }
        check_outputs(self.files())
    }

    pub fn write(
        &self,
        comparisons: &[Comparison],
        figures: &[Figure],
        warnings: &[String],
        command: &str,
    ) -> Result<()> {
        if let Some(path) = &self.csv {
            write_output(path, &table_csv(comparisons)?)?;
        }
        if let Some(path) = &self.latex {
            write_output(path, latex(comparisons).as_bytes())?;
        }
        if let Some(path) = &self.report {
            write_output(path, page(comparisons, figures, warnings, command).html().as_bytes())?;
        }
        if let Some(folder) = &self.figures {
            for figure in figures {
                figure.files()?.iter().try_for_each(|(name, bytes)| write_output(&folder.join(name), bytes))?;
            }
        }
        match self.episodes_csv.as_ref().map(|path| (path, fill_output(path, |file| episodes_csv(comparisons, file)))) {
            Some((path, Err(error))) if !has_reader_left(&error) => {
                Err(error.context(format!("{} was not written", path.display())))
            }
            _ => Ok(()),
        }
    }
}
