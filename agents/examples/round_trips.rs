//! Round trips a second from Rust, to one environment or to a tonic stream that does nothing. `benches/run` calls it.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use auv_client::{Client, PoolOptions};
use auv_proto::v1::{MakeRequest, ResetRequest, StepRequest, gym_client::GymClient};
use clap::{Parser, ValueEnum};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::codegen::{BoxFuture, Service, http};
use tonic::transport::{Channel, Endpoint, Server};
use tonic::{Request, Response, Status, Streaming, body::Body};
use tonic_prost::ProstCodec;

const ENV_ID: &str = "AuvDepth-v0";

#[derive(Parser)]
enum Command {
    /// Answer each empty message of a stream with another
    ServeEmpty {
        #[arg(long)]
        listen: SocketAddr,
    },
    /// Print the round trips a second of all clients together
    Time { kind: Kind, address: String, seconds: f64, clients: usize },
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    /// Empty messages, to serve-empty
    Empty,
    /// Steps through our client, to auv-server
    Stream,
    /// Steps as unary calls through tonic's own client, to auv-server
    Unary,
}

fn main() -> Result<()> {
    match Command::parse() {
        Command::ServeEmpty { listen } => serve_empty(listen),
        Command::Time { kind, address, seconds, clients } => {
            let client = || time(kind, &address, Duration::from_secs_f64(seconds));
            let all: Vec<Laps> = std::thread::scope(|scope| {
                let threads: Vec<_> = (0..clients).map(|_| scope.spawn(client)).collect();
                threads.into_iter().map(|thread| thread.join().expect("a client does not panic")).collect::<Result<_>>()
            })?;
            let start = all.iter().map(|laps| laps.start).min().context("there is no client")?;
            let length = all.iter().map(|laps| laps.end - start).max().unwrap_or_default();
            println!("{}", all.iter().map(|laps| f64::from(laps.count)).sum::<f64>() / length.as_secs_f64());
            Ok(())
        }
    }
}

fn time(kind: Kind, address: &str, length: Duration) -> Result<Laps> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    match kind {
        Kind::Empty => runtime.block_on(empty(address, length)),
        Kind::Unary => runtime.block_on(unary(address, length)),
        Kind::Stream => {
            let mut pool = Client::new(address)?.make(ENV_ID, &PoolOptions::default())?;
            pool.reset(Some(0))?;
            let mut laps = Laps::new(length);
            while laps.another() {
                pool.step([0.1])?;
            }
            Ok(laps)
        }
    }
}

async fn empty(address: &str, length: Duration) -> Result<Laps> {
    let mut client = tonic::client::Grpc::new(connect(address).await?);
    client.ready().await?;
    let (requests, queue) = tokio::sync::mpsc::unbounded_channel();
    let stream = Request::new(UnboundedReceiverStream::new(queue));
    let path = "/empty.Empty/Echo".parse()?;
    let mut replies = client.streaming(stream, path, ProstCodec::<(), ()>::default()).await?.into_inner();
    let mut laps = Laps::new(length);
    while laps.another() {
        requests.send(())?;
        anyhow::ensure!(replies.message().await?.is_some(), "the stream ended");
    }
    Ok(laps)
}

async fn unary(address: &str, length: Duration) -> Result<Laps> {
    let mut gym = GymClient::new(connect(address).await?);
    let pool_id = gym.make(MakeRequest { env_id: ENV_ID.into(), ..MakeRequest::default() }).await?.into_inner().pool_id;
    gym.reset(ResetRequest { pool_id: pool_id.clone(), ..ResetRequest::default() }).await?;
    let mut laps = Laps::new(length);
    while laps.another() {
        gym.step(StepRequest { pool_id: pool_id.clone(), actions: vec![0.1] }).await?;
    }
    Ok(laps)
}

/// Gives a server that has just been started a moment to listen.
async fn connect(address: &str) -> Result<Channel> {
    let endpoint = Endpoint::from_shared(format!("http://{address}"))?;
    for _ in 0..100 {
        if let Ok(channel) = endpoint.connect().await {
            return Ok(channel);
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(endpoint.connect().await?)
}

struct Laps {
    start: Instant,
    end: Instant,
    length: Duration,
    count: u32,
}

impl Laps {
    fn new(length: Duration) -> Self {
        let start = Instant::now();
        Self { start, end: start, length, count: 0 }
    }

    fn another(&mut self) -> bool {
        self.end = Instant::now();
        let is_early = self.end - self.start < self.length;
        self.count += u32::from(is_early);
        is_early
    }
}

/// One thread on each side is tonic's fastest setting.
#[tokio::main(flavor = "current_thread")]
async fn serve_empty(address: SocketAddr) -> Result<()> {
    Ok(Server::builder().tcp_nodelay(true).serve(address, Echo).await?)
}

#[derive(Clone)]
struct Echo;

impl Service<http::Request<Body>> for Echo {
    type Response = http::Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<Self::Response, Infallible>;

    fn poll_ready(&mut self, _: &mut Context) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: http::Request<Body>) -> Self::Future {
        Box::pin(async { Ok(tonic::server::Grpc::new(ProstCodec::<(), ()>::default()).streaming(Echo, request).await) })
    }
}

impl tonic::server::StreamingService<()> for Echo {
    type Response = ();
    type ResponseStream = Streaming<()>;
    type Future = std::future::Ready<Result<Response<Streaming<()>>, Status>>;

    fn call(&mut self, request: Request<Streaming<()>>) -> Self::Future {
        std::future::ready(Ok(Response::new(request.into_inner())))
    }
}
