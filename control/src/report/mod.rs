//! Reports: one HTML file with no script and no link to another. All text is escaped.

mod claims;
mod page;

pub use claims::{Claim, Finding, Outcome, claims_text};
pub use page::{Cell, Page, environment_label, metric_label};
