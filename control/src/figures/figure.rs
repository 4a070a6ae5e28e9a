//! A finished figure.

use anyhow::Result;

/// A figure is then 1,440 pixels wide, which is 200 to the inch across a page and 400 across a column.
const PNG_SCALE: u8 = 2;

pub struct Figure {
    /// The name of its files, with no extension.
    pub name: String,
    pub caption: String,
    pub svg: String,
}

impl Figure {
    pub fn new(name: &str, caption: &str, svg: String) -> Self {
        Self { name: name.into(), caption: caption.into(), svg }
    }

    /// The name and the content of its SVG file and of its PNG file.
    pub fn files(&self) -> Result<[(String, Vec<u8>); 2]> {
        Ok([
            (format!("{}.svg", self.name), self.svg.clone().into()),
            (format!("{}.png", self.name), auv_draw::png_scaled(&self.svg, PNG_SCALE)?),
        ])
    }
}
