//! The list of values after `--vary`.
#![no_main]

use auv_control::variation::Variation;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(variation) = text.parse::<Variation>() else { return };
    // A value means the same as it would after `--set`.
    for variant in variation.values {
        assert_eq!(variant.label().parse(), Ok(variant.setting));
    }
});
