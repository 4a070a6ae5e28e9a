//! Controllers, and all that is done with one once it exists: evaluation, comparison, reports and export.
//!
//! It compiles no burn, and reaches environments only through the client.

pub mod baselines;
pub mod compare;
pub mod controller;
pub mod environment;
pub mod evaluate;
pub mod export;
pub mod figures;
pub mod files;
pub mod load;
pub mod nn;
pub mod policy;
pub mod report;
pub mod rows;
pub mod run_folder;
pub mod seeds;
pub mod settings;
pub mod stop;
pub mod table;
pub mod tensors;
pub mod trails;
pub mod variation;
pub mod vehicle;
