//! The `Play` stream as a blocking [`Transport`].

use auv_proto::MAX_MESSAGE_BYTES;
use auv_proto::v1::{PlayReply, PlayRequest, gym_client::GymClient};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio_stream::wrappers::UnboundedReceiverStream;
use tonic::Streaming;

use crate::connection::Connection;
use crate::fork::ProcessBound;
use crate::{Error, Transport};

pub struct PlayStream(ProcessBound<Open>);

struct Open {
    requests: UnboundedSender<PlayRequest>,
    replies: Streaming<PlayReply>,
    /// More than one only after an interrupt, when all but the last are stale.
    unanswered: usize,
    lost: Option<Error>,
    connection: Connection,
}

impl PlayStream {
    pub fn open(mut connection: Connection) -> Result<Self, Error> {
        let mut gym = GymClient::with_origin(connection.channel(), connection.origin())
            .max_decoding_message_size(MAX_MESSAGE_BYTES);
        let (requests, queue) = mpsc::unbounded_channel();
        let replies = connection.first_call(gym.play(UnboundedReceiverStream::new(queue)))?.into_inner();
        Ok(Self(ProcessBound::new(Open { requests, replies, unanswered: 0, lost: None, connection })))
    }

    fn usable(&mut self) -> Result<&mut Open, Error> {
        let open = self.0.get()?;
        open.lost.clone().map_or(Ok(open), Err)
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
            let lost = match open.connection.call(open.replies.message()) {
                Ok(Some(reply)) => {
                    open.unanswered = open.unanswered.saturating_sub(1);
                    if open.unanswered == 0 {
                        return Ok(reply);
                    }
                    continue;
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Ok(None) => open.connection.lost("it closed the stream"),
                Err(Error::Refused { message, .. }) => open.connection.lost(message),
                Err(error) => error,
            };
            return Err(open.lost.insert(lost).clone());
        }
    }
}
