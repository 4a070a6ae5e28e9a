//! Any text, with every column read as numbers.
#![no_main]

use auv_sheet::Sheet;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(sheet) = Sheet::new(text, &[&["x", "distance"]]) else { return };
    let columns: Vec<_> = (0..sheet.headings.len()).map(Some).collect();
    let mut last_line = 1;
    let result = sheet.read(&columns, |line, numbers, _| {
        assert!(line > last_line && numbers.iter().flatten().all(|number| number.is_finite()));
        last_line = line;
        Ok(())
    });
    assert!(result.err().is_none_or(|message| message.starts_with("line ")));
});
