use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Command, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use auv_client::v1::gym_client::GymClient;
use auv_client::{Client, Code, Error, Options, PoolOptions};
use serde_json::Value;
use tonic::transport::Channel;

pub fn command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_auv-server"));
    command.env_remove("AUV_CA").env_remove("AUV_TOKEN").env_remove("AUV_TOKEN_FILE");
    command
}

/// An `auv-server` process, killed when dropped.
pub struct Running {
    pub process: Child,
    pub address: String,
    logs: Option<JoinHandle<Vec<String>>>,
}

impl Running {
    pub fn start() -> Self {
        Self::with_flags(&[])
    }

    pub fn with_flags(flags: &[&str]) -> Self {
        Self::with(command().args(["--listen", "127.0.0.1:0"]).args(flags))
    }

    pub fn with(command: &mut Command) -> Self {
        let mut process = command.stderr(Stdio::piped()).spawn().unwrap();
        let mut logs = BufReader::new(process.stderr.take().unwrap()).lines().map(Result::unwrap);
        let address = logs.find_map(|line| Some(line.split_once("listening on ")?.1.split('"').next()?.to_owned()));
        Self {
            process,
            address: address.expect("the server starts"),
            logs: Some(std::thread::spawn(|| logs.collect())),
        }
    }

    /// Stops it, and returns what it logged after it began to listen.
    pub fn stop(mut self) -> Vec<String> {
        self.signal("TERM");
        self.logs.take().unwrap().join().unwrap()
    }

    /// The status and the body of a plain HTTP request, which is given up to its last header.
    pub fn http(&self, head: &str) -> (u16, String) {
        let (mut socket, mut response) = (TcpStream::connect(&self.address).unwrap(), String::new());
        socket.write_all(format!("{head}\r\nConnection: close\r\n\r\n").as_bytes()).unwrap();
        socket.read_to_string(&mut response).unwrap();
        (response[9..12].parse().unwrap(), response.split_once("\r\n\r\n").unwrap().1.into())
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        self.http(&format!("GET {path} HTTP/1.1\r\nHost: {}", self.address))
    }

    pub fn metric(&self, name: &str) -> Option<u64> {
        self.get("/metrics").1.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' ')?.parse().ok())
    }

    pub fn client(&self) -> Client {
        Client::new(&self.address).unwrap().with_options(Options::default())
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
pub fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(30);
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(20));
    }
}

#[track_caller]
pub fn assert_refused<T>(result: Result<T, Error>, expected: Code, words: &str) {
    match result.err() {
        Some(Error::Refused { code, message }) if code == expected && message.contains(words) => {}
        other => panic!("expected {expected:?} with {words:?}, got {other:?}"),
    }
}
