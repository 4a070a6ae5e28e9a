//! The real `auv-server` process, through real sockets.

mod bad_input;
mod command;
mod grpcurl;
mod stream;
mod support;
mod unary;
