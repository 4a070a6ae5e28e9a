//! Flies several controllers on the same episodes, groups the seeds of one setting, and sets each against the first.

mod comparison;
mod csv_files;
mod entrants;
mod flights;
mod groups;
mod intervals;
mod latex_table;
mod page;
mod pictures;
mod sample;
mod tables;

pub use comparison::{Comparison, Estimates, Measured};
pub use csv_files::{episodes_csv, table_csv};
pub use entrants::{Entrant, first_difference, open_baseline, open_entrants, open_together, runs_in};
pub use flights::Columns;
pub use groups::Group;
pub use intervals::Estimate;
pub use latex_table::latex;
pub use page::{page, report};
pub use pictures::{figures, robustness_figures};
