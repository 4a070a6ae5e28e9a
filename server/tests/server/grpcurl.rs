//! What docs/protocol.md promises to clients in other languages, with its grpcurl session as it is printed there.

use std::process::Command;

use prost::Message;

use crate::support::Running;

#[test]
fn each_proto_file_names_the_same_go_package() {
    let files = prost_types::FileDescriptorSet::decode(auv_proto::FILE_DESCRIPTOR_SET).unwrap().file;
    let own = files.iter().filter(|file| file.package() == "auv.v1");
    let packages: Vec<_> = own.map(|file| file.options.as_ref().unwrap().go_package()).collect();
    assert_eq!(packages, ["auv-gym/auv/v1;auvv1"; 2]);
}

#[test]
fn the_documented_session_works() {
    let page = include_str!("../../../docs/protocol.md");
    let script =
        page.split("```").find(|block| block.starts_with("sh\ngrpcurl")).unwrap().strip_prefix("sh\n").unwrap();
    let server = Running::start();
    let script = script.replace(auv_proto::DEFAULT_ADDRESS, &server.address);
    let output = Command::new("bash").args(["-euo", "pipefail", "-c", &script]).output().unwrap();
    assert!(output.status.success(), "tests/run installs grpcurl and jq: {}", String::from_utf8_lossy(&output.stderr));
    let printed = String::from_utf8(output.stdout).unwrap();
    for expected in ["auv.v1.Gym", "grpc.health.v1.Health", "AuvSonarTen-v0", "\"rewards\"", "\"stern_plane\""] {
        assert!(printed.contains(expected), "{expected} is not in {printed}");
    }
}
