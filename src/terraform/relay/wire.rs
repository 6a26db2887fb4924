//! The little of protobuf and gRPC that the relay must understand. Everything else passes as bytes.

use std::convert::Infallible;

use anyhow::{Context, bail, ensure};
use bytes::{BufMut, Bytes};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, encode_key, encode_varint, skip_field};

const GRPC: HeaderValue = HeaderValue::from_static("application/grpc");
const STATUS: &str = "grpc-status";
/// A compression flag and a 32-bit length come before each message.
const FRAME_HEADER: usize = 5;

pub(super) struct Field<'a> {
    pub number: u32,
    /// Without the key, and without the length if there is one.
    pub value: &'a [u8],
    /// As it stood in the message.
    pub encoded: &'a [u8],
}

/// The top-level fields of a message, in order.
pub(super) fn fields(mut message: &[u8]) -> anyhow::Result<Vec<Field<'_>>> {
    let mut found = Vec::new();
    while !message.is_empty() {
        let start = message;
        let (number, wire_type) = decode_key(&mut message)?;
        let mut value = message;
        skip_field(wire_type, number, &mut message, DecodeContext::default())?;
        if wire_type == WireType::LengthDelimited {
            decode_varint(&mut value)?;
        }
        let (value, encoded) = (&value[..value.len() - message.len()], &start[..start.len() - message.len()]);
        found.push(Field { number, value, encoded });
    }
    Ok(found)
}

/// The value of a field that occurs at most once.
pub(super) fn field(message: &[u8], number: u32) -> anyhow::Result<Option<&[u8]>> {
    Ok(fields(message)?.into_iter().find(|field| field.number == number).map(|field| field.value))
}

pub(super) fn put_field(message: &mut Vec<u8>, number: u32, value: &[u8]) {
    encode_key(number, WireType::LengthDelimited, message);
    encode_varint(value.len() as u64, message);
    message.extend_from_slice(value);
}

fn frame(message: &[u8]) -> Bytes {
    let mut framed = Vec::with_capacity(FRAME_HEADER + message.len());
    framed.put_u8(0);
    framed.put_u32(message.len() as u32);
    framed.extend_from_slice(message);
    framed.into()
}

pub(super) type Call = Request<Full<Bytes>>;

/// A call whose request has no fields.
pub(super) fn empty_call(path: &str) -> anyhow::Result<Call> {
    let request = Request::post(format!("http://provider{path}")).header(CONTENT_TYPE, GRPC).header("te", "trailers");
    Ok(request.body(Full::new(frame(&[])))?)
}

#[derive(Clone, Copy)]
pub(super) enum Status {
    Ok = 0,
    Unimplemented = 12,
    Unavailable = 14,
}

/// A whole answer. Nothing is passed on until all of it has come, so a provider's death never goes unnoticed.
#[derive(Clone)]
pub(super) struct Reply {
    frames: Bytes,
    trailers: HeaderMap,
}

impl Reply {
    pub fn message(message: &[u8]) -> Self {
        Self { frames: frame(message), ..Self::status(Status::Ok) }
    }

    pub fn status(status: Status) -> Self {
        let mut trailers = HeaderMap::new();
        trailers.insert(STATUS, HeaderValue::from(status as u16));
        Self { frames: Bytes::new(), trailers }
    }

    pub async fn receive(response: Response<Incoming>) -> anyhow::Result<Self> {
        let (head, body) = response.into_parts();
        let body = body.collect().await?;
        // A refusal may be headers alone.
        let trailers = body.trailers().cloned().unwrap_or(head.headers);
        ensure!(trailers.contains_key(STATUS), "the provider's answer was cut short");
        Ok(Self { frames: body.to_bytes(), trailers })
    }

    /// The one message of the answer, or `None` if the provider does not know the call.
    pub fn into_message(self) -> anyhow::Result<Option<Bytes>> {
        let status: u16 = self.trailers.get(STATUS).context("the answer has no status")?.to_str()?.parse()?;
        if status == Status::Unimplemented as u16 {
            return Ok(None);
        }
        if status != Status::Ok as u16 || self.frames.len() < FRAME_HEADER {
            bail!("the provider answered with gRPC status {status} and no message");
        }
        Ok(Some(self.frames.slice(FRAME_HEADER..)))
    }

    pub fn into_response(self) -> Response<impl Body<Data = Bytes, Error = Infallible> + use<>> {
        let body = Full::new(self.frames).with_trailers(std::future::ready(Some(Ok(self.trailers))));
        let mut response = Response::new(body);
        response.headers_mut().insert(CONTENT_TYPE, GRPC);
        response
    }
}
