//! The one drawing code: scenes and charts become SVG, and SVG becomes pixels.
//!
//! The SVG has no ids, classes or style sheets, so any number of pictures can share one HTML page.

mod axis;
mod chart;
mod plot;
mod raster;
mod scene;
mod svg;

pub use chart::{Chart, Series, Style};
pub use raster::{DrawError, Frame, png, rgb};
pub use scene::{TrailPoint, paths_svg, scene_svg};
