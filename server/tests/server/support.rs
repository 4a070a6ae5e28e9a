use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use auv_client::v1::gym_client::GymClient;
use auv_client::{Client, Code, Error, Options, PoolOptions};
use serde_json::Value;
use tonic::transport::Channel;

pub fn command() -> Command {
    Command::new(env!("CARGO_BIN_EXE_auv-server"))
}

/// An `auv-server` process, killed when dropped.
pub struct Running {
    pub process: Child,
    pub address: String,
}

impl Running {
    pub fn start() -> Self {
        Self::with(command().args(["--listen", "127.0.0.1:0"]))
    }

    pub fn with(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut logs = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = logs.find_map(|line| Some(line.split_once("listening on ")?.1.to_owned()));
        std::thread::spawn(move || logs.count());
        Self { process, address: address.expect("the server starts") }
    }

    pub fn client(&self) -> Client {
        Client::new(&self.address).unwrap()
    }

    /// tonic's stock client, which shares no code with ours.
    pub async fn unary(&self) -> GymClient<Channel> {
        GymClient::connect(format!("http://{}", self.address)).await.unwrap()
    }

    pub fn signal(&self, name: &str) {
        assert!(Command::new("kill").args(["-s", name, &self.process.id().to_string()]).status().unwrap().success());
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

pub fn options(num_envs: u32, config: Value) -> PoolOptions {
    PoolOptions { num_envs, config: config.as_object().unwrap().clone(), ..PoolOptions::default() }
}

pub fn impatient() -> Options {
    let timeout = Duration::from_millis(500);
    Options { connect_timeout: timeout, silence_timeout: timeout, ..Options::default() }
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, expected: Code, words: &str) {
    match result.err() {
        Some(Error::Refused { code, message }) if code == expected && message.contains(words) => {}
        other => panic!("expected {expected:?} with {words:?}, got {other:?}"),
    }
}
