//! A TCP proxy that holds each direction back by half of a round trip. `benches/run slow-link` calls it.

use std::io::{Read, Result, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use clap::Parser;

#[derive(Parser)]
struct Arguments {
    #[arg(long)]
    listen: String,
    #[arg(long)]
    server: String,
    /// Added to each round trip
    #[arg(long)]
    milliseconds: u64,
}

fn main() -> Result<()> {
    let Arguments { listen, server, milliseconds } = Arguments::parse();
    let delay = Duration::from_millis(milliseconds) / 2;
    for client in TcpListener::bind(listen)?.incoming() {
        let client = client?;
        let server = TcpStream::connect(&server)?;
        carry(client.try_clone()?, server.try_clone()?, delay)?;
        carry(server, client, delay)?;
    }
    Ok(())
}

/// Reading goes on while earlier bytes wait, as on a long cable.
fn carry(mut source: TcpStream, mut sink: TcpStream, delay: Duration) -> Result<()> {
    sink.set_nodelay(true)?;
    let (cable, arrivals) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = source.read(&mut buffer)
            && cable.send((Instant::now() + delay, buffer[..count].to_vec())).is_ok()
        {}
    });
    thread::spawn(move || {
        for (due, bytes) in arrivals {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            sink.write_all(&bytes)?;
        }
        sink.shutdown(Shutdown::Write)
    });
    Ok(())
}
