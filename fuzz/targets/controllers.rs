//! A file of gains, and the description inside a policy's file.
#![no_main]

use auv_control::baselines::GainsFile;
use auv_control::export::Export;
use auv_control::files::decode_text;
use auv_control::policy::Policy;
use auv_control::tensors::Tensors;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    _ = decode_text(bytes).and_then(|text| GainsFile::from_toml(&text));
    _ = Policy::from_bytes(bytes);

    // No mutation would pass the checksum, so the bytes also go into a sound file of one input and one action.
    let mut file = Tensors::default();
    file.insert_shaped("layers.0.weight", vec![1, 1], vec![1f32]);
    file.insert("layers.0.bias", vec![0f32]);
    file.insert("action_count", vec![1u64]);
    file.insert("interface", bytes.to_vec());
    if let Ok(policy) = Policy::from_bytes(&file.to_bytes()) {
        let export = Export::new(policy, String::from_utf8_lossy(bytes).into());
        _ = export.onboard_onnx();
        if let Ok(header) = export.c_header() {
            assert!(header.is_ascii() && header.matches("/*").count() == header.matches("*/").count());
        }
    }
});
