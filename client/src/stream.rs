//! The `Play` stream as a blocking [`Transport`].

use std::error::Error as _;

use auv_proto::v1::{PlayReply, PlayRequest, gym_client::GymClient};
use auv_proto::{HEARTBEAT_METADATA, MAX_MESSAGE_BYTES};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::{Request, Status, Streaming};

use crate::connection::Connection;
use crate::error::{Error, root_cause};
use crate::fork::ProcessBound;
use crate::pool::Transport;

/// A busy server sends this many heartbeats in the time after which a silent one is given up.
const HEARTBEATS_IN_A_TIMEOUT: u32 = 12;

pub struct PlayStream(ProcessBound<OpenStream>);

struct OpenStream {
    requests: UnboundedSender<PlayRequest>,
    replies: Streaming<PlayReply>,
    /// More than one only after an interrupt, when all but the last are stale.
    unanswered: usize,
    lost: Option<Error>,
    /// What a proxy in front of the server calls itself.
    proxy: Option<String>,
    connection: Connection,
}

impl PlayStream {
    pub fn open(mut connection: Connection) -> Result<Self, Error> {
        let mut gym = GymClient::with_origin(connection.channel(), connection.origin())
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (requests, queue) = mpsc::unbounded_channel();
        let mut call = Request::new(UnboundedReceiverStream::new(queue));
        let heartbeat_period = connection.endpoint.options.silence_timeout / HEARTBEATS_IN_A_TIMEOUT;
        call.metadata_mut().insert(HEARTBEAT_METADATA, (heartbeat_period.as_millis() as u64).into());
        let response = connection.first_call(gym.play(call))?;
        // auv-server itself sends no such header.
        let proxy = response.metadata().get("server").and_then(|name| name.to_str().ok()).map(String::from);
        let replies = response.into_inner();
        Ok(Self(ProcessBound::new(OpenStream { requests, replies, unanswered: 0, lost: None, proxy, connection })))
    }

    fn usable(&mut self) -> Result<&mut OpenStream, Error> {
        let open = self.0.get()?;
        open.lost.clone().map_or(Ok(open), Err)
    }
}

impl OpenStream {
    fn next_reply(&mut self) -> Result<PlayReply, Error> {
        loop {
            match self.connection.wait(self.replies.message())? {
                Ok(Some(PlayReply { reply: None })) => continue, // A heartbeat.
                Ok(Some(reply)) => return Ok(reply),
                Ok(None) => return Err(self.connection.endpoint.lost("it closed the stream")),
                Err(status) => return Err(self.connection.endpoint.lost(self.cause_of(&status))),
            }
        }
    }

    fn cause_of(&self, status: &Status) -> String {
        // A status with no source is the server's own word, and one with a source is a broken stream.
        match (status.source(), &self.proxy) {
            (None, _) => status.message().into(),
            (Some(source), None) => root_cause(source),
            (Some(source), Some(proxy)) => format!(
                "the proxy in front of it, {proxy:.64}, ended the stream ({}). Either the proxy lost the server, or the \
                 stream passed the proxy's limit on a request's size or time: nginx needs `client_max_body_size 0` and \
                 long timeouts",
                root_cause(source)
            ),
        }
    }
}

impl Transport for PlayStream {
    fn send(&mut self, request: PlayRequest) -> Result<(), Error> {
        let open = self.usable()?;
        // The server could only refuse this by ending the stream.
        request
            .check_limits()
            .map_err(|status| Error::Refused { code: status.code(), message: status.message().into() })?;
        // If the stream has ended, `receive` finds out why.
        _ = open.requests.send(request);
        open.unanswered += 1;
        Ok(())
    }

    fn flush(&mut self) -> Result<(), Error> {
        self.usable()?.connection.flush();
        Ok(())
    }

    fn receive(&mut self) -> Result<PlayReply, Error> {
        let open = self.usable()?;
        loop {
            match open.next_reply() {
                Ok(reply) => {
                    open.unanswered = open.unanswered.saturating_sub(1);
                    if open.unanswered == 0 {
                        return Ok(reply);
                    }
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(lost) => return Err(open.lost.insert(lost).clone()),
            }
        }
    }
}
