use crate::support::{Running, command};

#[test]
fn a_busy_port_is_named_and_its_owner_keeps_serving() {
    let server = Running::start();
    let second = command().args(["--listen", &server.address]).output().unwrap();
    let message = String::from_utf8(second.stderr).unwrap();
    assert!(!second.status.success() && message.contains(&server.address) && message.contains("in use"), "{message}");
    assert!(command().args(["check", "--server", &server.address]).output().unwrap().status.success());
}

#[test]
fn the_default_address_is_loopback() {
    let help = String::from_utf8(command().arg("--help").output().unwrap().stdout).unwrap();
    assert!(help.contains("[default: 127.0.0.1:50051]"), "{help}");
}

#[test]
fn after_sigterm_the_server_has_exited_and_the_check_fails() {
    let mut server = Running::start();
    let _pool = server.client().make("AuvDepth-v0", &Default::default()).unwrap();
    server.signal("TERM");
    assert!(server.process.wait().unwrap().success());
    assert!(!command().arg("check").env("AUV_SERVER", &server.address).output().unwrap().status.success());
}
