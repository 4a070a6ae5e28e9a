//! The real `auv-server` process, through real sockets.

mod bad_input;
mod command;
mod grpcurl;
mod limits;
mod live;
mod memory;
mod operations;
mod properties;
mod proxy;
mod security;
mod stored;
mod stream;
mod support;
mod unary;
