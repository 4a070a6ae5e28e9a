//! Generates the protocol's types with protox, so that building needs no protoc.

use std::{env, error::Error, fs, path::PathBuf};

const SCENE_TYPES: [&str; 15] = [
    "Scene",
    "Pose",
    "Velocity",
    "Actuator",
    "DepthTarget",
    "AltitudeTarget",
    "Vector",
    "Polygon",
    "Patrol",
    "Sphere",
    "Rectangle",
    "Circle",
    "Beam",
    "Marker",
    "Polyline",
];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=auv");
    let mut compiler = protox::Compiler::new(["."])?;
    compiler.include_imports(true).include_source_info(true).open_file("auv/v1/gym.proto")?;
    fs::write(PathBuf::from(env::var("OUT_DIR")?).join("descriptors.bin"), compiler.encode_file_descriptor_set())?;

    let builder = tonic_prost_build::configure().boxed(".auv.v1.PlayReply.reply.make");
    let builder = builder.boxed(".auv.v1.PlayReply.reply.render_state");
    let mut messages = tonic_prost_build::Config::new();
    messages.prost_path("crate::packed");
    SCENE_TYPES
        .iter()
        .fold(builder, |builder, name| {
            builder.message_attribute(format!(".auv.v1.{name}"), "#[derive(serde::Serialize)]")
        })
        .compile_fds_with_config(compiler.file_descriptor_set(), messages)?;
    Ok(())
}
