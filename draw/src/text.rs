//! Measures text in the bundled font, so that labels can be kept apart.

use skrifa::instance::{LocationRef, Size};
use skrifa::{FontRef, MetadataProvider};

/// The size of all text but titles, in pixels.
pub const TEXT_SIZE: f64 = 12.0;

/// The width of each character. One that the font lacks is taken for a square, as a viewer's other fonts may draw it.
fn advances(text: &str, size: f64) -> Vec<f64> {
    let font = FontRef::new(dejavu::sans::regular()).expect("the bundled font is sound");
    let glyphs = font.charmap();
    let metrics = font.glyph_metrics(Size::new(size as f32), LocationRef::default());
    let advance = |character| Some(f64::from(metrics.advance_width(glyphs.map(character)?)?));
    text.chars().map(|character: char| advance(character).unwrap_or(size)).collect()
}

pub fn width(text: &str, size: f64) -> f64 {
    advances(text, size).iter().sum()
}

/// Leaves out the middle of a text that is wider than `room`. Names of runs mostly differ at their ends.
pub fn fit(text: &str, size: f64, room: f64) -> String {
    let advances = advances(text, size);
    if advances.iter().sum::<f64>() <= room {
        return text.into();
    }
    let room = room - width("…", size);
    let count_within = |advances: &mut dyn Iterator<Item = &f64>, mut room: f64| {
        let fits = |advance: &&f64| {
            room -= *advance;
            room >= 0.0
        };
        advances.take_while(fits).count()
    };
    let head = count_within(&mut advances.iter(), 0.4 * room);
    let tail = count_within(&mut advances.iter().rev(), 0.6 * room);
    text.chars().take(head).chain(['…']).chain(text.chars().skip(advances.len() - tail)).collect()
}

/// One line, or two if it is wider than `room` and has a space to break at.
pub fn wrap(text: &str, room: f64) -> Vec<String> {
    let wider_half = |&at: &usize| width(&text[..at], TEXT_SIZE).max(width(&text[at + 1..], TEXT_SIZE)) as u64;
    let spaces = text.match_indices(' ').map(|(at, _)| at).filter(|_| width(text, TEXT_SIZE) > room);
    let lines = spaces.min_by_key(wider_half).map_or(vec![text], |at| vec![&text[..at], &text[at + 1..]]);
    lines.into_iter().map(|line| fit(line, TEXT_SIZE, room)).collect()
}
