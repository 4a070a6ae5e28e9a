use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use auv_client::v1::gym_client::GymClient;
use auv_client::{Client, Code, Error, Options, PoolOptions, Token};
use serde_json::{Value, json};
use tempfile::TempDir;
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
        let mut socket = TcpStream::connect(&self.address).unwrap();
        let mut response = String::new();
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

/// A temporary folder for `auv-server credentials`.
pub struct CredentialsFolder(TempDir);

impl CredentialsFolder {
    pub fn new() -> Self {
        let folder = Self::empty();
        assert!(folder.make(&["--host", "lab.example,192.0.2.7"]).status.success());
        folder
    }

    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn make(&self, flags: &[&str]) -> Output {
        command().arg("credentials").arg(self.0.path()).args(flags).output().unwrap()
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn token(&self) -> String {
        std::fs::read_to_string(self.file("token")).unwrap().trim().into()
    }

    pub fn serve(&self, flags: &[&str]) -> Running {
        Running::with_flags(&[&["--credentials", self.path()], flags].concat())
    }

    pub fn options(&self) -> Options {
        Options {
            token: Some(Token::in_file(self.file("token"))),
            ca: Some(self.file("cert.pem")),
            ..Options::default()
        }
    }

    /// The response's headers and body, from a client that shares no code with ours.
    pub fn curl(&self, server: &Running, path: &str, flags: &[&str]) -> String {
        let mut curl = Command::new("curl");
        curl.args(["-si", "--noproxy", "*", "--max-time", "20", "--cacert"]).arg(self.file("cert.pem")).args(flags);
        String::from_utf8_lossy(&curl.arg(format!("https://{}{path}", server.address)).output().unwrap().stdout).into()
    }
}

pub fn options(num_envs: u32, config: Value) -> PoolOptions {
    PoolOptions { num_envs, config: config.as_object().unwrap().clone(), ..PoolOptions::default() }
}

pub fn impatient() -> Options {
    let timeout = Duration::from_millis(500);
    Options { connect_timeout: timeout, silence_timeout: timeout, ..Options::default() }
}

/// Makes `AuvSonar-v0` slow but not large: a thousand beams, each with thousands of obstacles in range.
pub fn slow_config() -> Value {
    let crowd: Vec<_> =
        (0..3000).map(|index| [f64::from(index % 50) / 10.0, 5.0 + f64::from(index / 50) / 30.0, 0.1]).collect();
    json!({"beams": 1024, "obstacles": crowd})
}

pub const ANY_WORK: [&str; 2] = ["--max-step-work", "1000000"];

/// `client` has the options of [`impatient`], and its server has [`ANY_WORK`].
pub fn assert_a_call_can_outlast_the_timeout(client: &Client) {
    // The work doubles until one call outlasts the client's patience on this machine.
    let outlasted = (4..14).any(|doublings| {
        let mut pool = client.make("AuvSonar-v0", &options(1 << doublings, slow_config())).unwrap();
        let began = Instant::now();
        pool.reset(None).unwrap();
        began.elapsed() > 2 * impatient().silence_timeout
    });
    assert!(outlasted);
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
