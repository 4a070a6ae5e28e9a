//! The Rust client through nginx, which is set up as docs/operations.md says.

use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command};

use auv_client::{Client, Error, Options, Pool, PoolOptions};
use serde_json::json;

use crate::support::*;

struct Proxied {
    nginx: Child,
    address: String,
    server: Running,
    keys: CredentialsFolder,
}

impl Proxied {
    fn start(edit_config: fn(String) -> String) -> Self {
        let keys = CredentialsFolder::new();
        let server = keys.serve(&ANY_WORK);
        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string();
        let page = include_str!("../../../docs/operations.md");
        let site = page.split("```").find_map(|block| block.strip_prefix("nginx\n")).unwrap();
        let site = site.replace("50052", &address).replace(auv_proto::DEFAULT_ADDRESS, &server.address);
        let site = edit_config(site.replace("/etc/auv/keys", keys.path()));
        let temporary =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
        let process = "daemon off; master_process off; pid nginx.pid; events {}";
        let config = format!("{process} http {{ access_log off; {} {site} }}", temporary.concat());
        std::fs::write(keys.file("nginx.conf"), config).unwrap();
        let nginx = Command::new("nginx").args(["-p", keys.path(), "-c", "nginx.conf", "-e", "error.log"]).spawn();
        let proxied = Self { nginx: nginx.expect("tests/run installs nginx"), address, server, keys };
        eventually(|| TcpStream::connect(&proxied.address).is_ok());
        proxied
    }

    fn client(&self, options: Options) -> Client {
        let Options { token, ca, .. } = self.keys.options();
        Client::new(&self.address).unwrap().with_options(Options { token, ca, ..options })
    }
}

impl Drop for Proxied {
    fn drop(&mut self) {
        _ = self.nginx.kill();
        _ = self.nginx.wait();
    }
}

/// Sends 3 MiB of actions, and returns the pool's snapshot.
fn step_past_the_usual_limit(client: Client) -> Result<Vec<u8>, Error> {
    let mut pool: Pool = client.make("AuvDepth-v0", &options(4096, json!({})))?;
    pool.reset(Some(0))?;
    for _ in 0..96 {
        pool.step(vec![0.1; 4096])?;
    }
    pool.snapshot()
}

#[test]
fn a_long_stream_passes_and_changes_no_bit() {
    let proxied = Proxied::start(|config| config);
    let expected = step_past_the_usual_limit(Running::start().client()).unwrap();
    assert!(step_past_the_usual_limit(proxied.client(Options::default())).unwrap() == expected);
    proxied.client(Options::default()).check_health().unwrap();
}

#[test]
fn a_stream_that_the_proxy_ends_is_blamed_on_the_proxy() {
    let proxied = Proxied::start(|config| config.replace("client_max_body_size 0;", ""));
    let message = step_past_the_usual_limit(proxied.client(Options::default())).unwrap_err().to_string();
    assert!(message.contains("nginx/") && message.contains("client_max_body_size 0"), "{message}");
}

#[test]
fn a_frozen_or_killed_server_is_lost_and_then_unreachable() {
    for signal in ["STOP", "KILL"] {
        let proxied = Proxied::start(|config| config);
        let mut pool = proxied.client(impatient()).make("AuvDepth-v0", &PoolOptions::default()).unwrap();
        pool.reset(None).unwrap();
        proxied.server.signal(signal);
        let error = std::iter::repeat_with(|| pool.step([0.0])).find_map(Result::err).unwrap();
        assert!(matches!(error, Error::Lost { .. }), "{error}");
        let error = proxied.client(impatient()).list_environments().unwrap_err();
        assert!(matches!(error, Error::Unreachable { .. }), "{error}");
    }
}

#[test]
fn a_busy_server_is_not_taken_for_a_frozen_one() {
    let proxied = Proxied::start(|config| config);
    assert_a_call_can_outlast_the_timeout(&proxied.client(impatient()));
}
