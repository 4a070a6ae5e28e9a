//! Reading users' files, and writing the outputs that they name.
//!
//! Every command reads through [`read`], [`read_text`] or [`inline_files`], which note the file. [`write_output`] and
//! [`fill_output`] then refuse to replace anything that this process has read, or that is a run's stored work.

mod input;
mod output;
pub mod run_files;

pub use input::{decode_text, inline_files, note_input, read, read_text};
pub use output::{check_outputs, fill_output, has_reader_left, replace_through, write_output};
