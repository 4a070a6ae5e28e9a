//! The one drawing code: scenes and charts become SVG, and SVG becomes pixels.
//!
//! The SVG has no ids, classes or style sheets, so any number of pictures can share one HTML page.

mod axis;
mod chart;
mod legend;
mod plot;
mod raster;
mod scene;
mod series;
mod svg;
mod text;

pub use axis::Scale;
pub use chart::{Chart, panels_svg};
pub use raster::{DrawError, Frame, png, png_scaled, rgb};
pub use scene::{TrailPoint, paths_svg, scene_svg};
pub use series::{Series, Style};
