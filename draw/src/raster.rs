//! SVG to pixels.

use resvg::tiny_skia::{Color, Pixmap, Transform};
use resvg::usvg::{self, Font, FontData, FontKey, FontResolver};

/// Rows from the top, with three bytes (red, green, blue) to a pixel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Frame {
    pub width: usize,
    pub height: usize,
    pub pixels: Vec<u8>,
}

#[derive(Debug, thiserror::Error)]
pub enum DrawError {
    #[error("cannot read the SVG: {0}")]
    Svg(#[from] usvg::Error),
    #[error("a picture of {0} by {1} pixels is too large")]
    Size(u32, u32),
    #[error("cannot encode the PNG: {0}")]
    Png(String),
}

pub fn png(svg: &str) -> Result<Vec<u8>, DrawError> {
    png_scaled(svg, 1)
}

/// With `scale` times as many pixels each way, for print.
pub fn png_scaled(svg: &str, scale: u8) -> Result<Vec<u8>, DrawError> {
    paint(svg, scale)?.encode_png().map_err(|error| DrawError::Png(error.to_string()))
}

pub fn rgb(svg: &str) -> Result<Frame, DrawError> {
    let pixmap = paint(svg, 1)?;
    let pixels: Vec<[u8; 3]> = pixmap.data().as_chunks().0.iter().map(|&[r, g, b, _]| [r, g, b]).collect();
    Ok(Frame { width: pixmap.width() as usize, height: pixmap.height() as usize, pixels: pixels.into_flattened() })
}

pub(crate) fn parse(svg: &str) -> Result<usvg::Tree, DrawError> {
    let resolvers = usvg::Resolvers { font: &BundledFont, ..Default::default() };
    Ok(usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers)?)
}

fn paint(svg: &str, scale: u8) -> Result<Pixmap, DrawError> {
    let tree = parse(svg)?;
    let (width, height) = tree.size().to_int_size().dimensions();
    let [width, height] = [width, height].map(|side| side.saturating_mul(scale.into()));
    let mut pixmap = Pixmap::new(width, height).ok_or(DrawError::Size(width, height))?;
    pixmap.fill(Color::WHITE);
    resvg::render(&tree, Transform::from_scale(scale.into(), scale.into()), &mut pixmap.as_mut());
    Ok(pixmap)
}

/// Sets all text in DejaVu Sans, so that pictures are the same on every machine.
struct BundledFont;

impl FontResolver for BundledFont {
    fn select_font(&self, _: &Font) -> Option<FontKey> {
        Some(FontKey(0))
    }

    fn select_fallback(&self, _: char, _: &Font, _: &[FontKey]) -> Option<FontKey> {
        None
    }

    fn load(&self, _: FontKey) -> Option<FontData> {
        Some(FontData::new(dejavu::sans::regular(), 0))
    }
}
