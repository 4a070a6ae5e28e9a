//! The `auv.v1.Gym` service's messages as bytes. A unary call carries bare what a stream wraps in `PlayRequest` and
//! `PlayReply`.

use auv_proto::v1::{self, PlayReply, PlayRequest, play_reply::Reply, play_request::Request};
use prost::Message;
use tonic::Status;

use crate::framing::frame_message;

/// A kind of request, with its field's number in `PlayRequest`.
#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Make = 1,
    Reset = 2,
    Step = 3,
    RenderState = 4,
    Snapshot = 5,
    Restore = 6,
    Close = 7,
    ListEnvironments = 8,
}

const UNARY_METHODS: [(&str, Kind); 8] = [
    ("Make", Kind::Make),
    ("Reset", Kind::Reset),
    ("Step", Kind::Step),
    ("RenderState", Kind::RenderState),
    ("Snapshot", Kind::Snapshot),
    ("Restore", Kind::Restore),
    ("Close", Kind::Close),
    ("ListEnvironments", Kind::ListEnvironments),
];

impl Kind {
    pub fn of_method(method: &str) -> Option<Self> {
        UNARY_METHODS.into_iter().find(|&(name, _)| name == method).map(|(_, kind)| kind)
    }

    pub fn in_field(number: u32) -> Option<Self> {
        UNARY_METHODS.into_iter().map(|(_, kind)| kind).find(|&kind| kind as u32 == number)
    }
}

/// `kind` is None for a `PlayRequest`, which may be empty.
pub fn decode(kind: Option<Kind>, encoded: &[u8]) -> Result<Option<Request>, Status> {
    let decoded = match kind {
        None => PlayRequest::decode(encoded).map(|envelope| envelope.request),
        Some(Kind::Make) => Message::decode(encoded).map(Request::Make).map(Some),
        Some(Kind::Reset) => Message::decode(encoded).map(Request::Reset).map(Some),
        Some(Kind::Step) => Message::decode(encoded).map(Request::Step).map(Some),
        Some(Kind::RenderState) => Message::decode(encoded).map(Request::RenderState).map(Some),
        Some(Kind::Snapshot) => Message::decode(encoded).map(Request::Snapshot).map(Some),
        Some(Kind::Restore) => Message::decode(encoded).map(Request::Restore).map(Some),
        Some(Kind::Close) => Message::decode(encoded).map(Request::Close).map(Some),
        Some(Kind::ListEnvironments) => Message::decode(encoded).map(Request::ListEnvironments).map(Some),
    };
    // prost's text names every message on the way down, which can outgrow the headers that carry a status.
    decoded.map_err(|error| match error.to_string() {
        text if text.ends_with("recursion limit reached") => auv_proto::too_deep("config"),
        text => Status::internal(text),
    })
}

/// The id of the unary pool that a request is for, if it is for one.
pub fn pool_id(request: &Request) -> Option<&str> {
    match request {
        Request::Reset(v1::ResetRequest { pool_id, .. })
        | Request::Step(v1::StepRequest { pool_id, .. })
        | Request::RenderState(v1::RenderStateRequest { pool_id, .. })
        | Request::Snapshot(v1::SnapshotRequest { pool_id })
        | Request::Restore(v1::RestoreRequest { pool_id, .. })
        | Request::Close(v1::CloseRequest { pool_id }) => Some(pool_id),
        Request::Make(_) | Request::ListEnvironments(_) => None,
    }
}

/// The same from the start of a unary request's encoding, where every protobuf library puts it.
pub fn leading_pool_id(start: &[u8]) -> Option<&str> {
    const FIRST_FIELD_AS_TEXT: u8 = 1 << 3 | 2;
    let [FIRST_FIELD_AS_TEXT, length, rest @ ..] = start else { return None };
    str::from_utf8(rest.get(..usize::from(*length))?).ok()
}

/// A stream's reply, in which a refusal is an `Error`.
pub fn play_reply(answer: Result<Reply, Status>) -> PlayReply {
    let refusal =
        |status: Status| Reply::Error(v1::Error { code: status.code().into(), message: status.message().into() });
    PlayReply { reply: Some(answer.unwrap_or_else(refusal)) }
}

pub fn frame_unary_reply(reply: &Reply) -> Vec<u8> {
    match reply {
        Reply::Make(reply) => frame_message(reply),
        Reply::Reset(reply) | Reply::Restore(reply) => frame_message(reply),
        Reply::Step(reply) => frame_message(reply),
        Reply::RenderState(reply) => frame_message(reply),
        Reply::Snapshot(reply) => frame_message(reply),
        Reply::Close(reply) => frame_message(reply),
        Reply::ListEnvironments(reply) => frame_message(reply),
        Reply::Error(reply) => frame_message(reply),
    }
}
