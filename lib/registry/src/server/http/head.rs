//! A request's first line and headers.

use std::io::{self, BufRead};

use caulk_fetch::percent_decode;

use super::body::Framing;
use super::malformed;

const MOST_BYTES: usize = 32 << 10;
const MOST_HEADERS: usize = 100;

pub(in crate::server) struct Head {
    pub(in crate::server) method: String,
    target: String,
    /// Names are in lower case.
    headers: Vec<(String, String)>,
    pub(super) framing: Framing,
    pub(super) keeps_alive: bool,
}

impl Head {
    /// Returns `None` if the client has disconnected.
    pub(super) fn read(stream: &mut impl BufRead) -> io::Result<Option<Self>> {
        let mut bytes = Vec::new();
        loop {
            let available = stream.fill_buf()?;
            let known = bytes.len();
            if available.is_empty() {
                return Ok(None);
            }
            bytes.extend(available.iter().take(MOST_BYTES - known));
            let mut headers = [httparse::EMPTY_HEADER; MOST_HEADERS];
            let mut request = httparse::Request::new(&mut headers);
            match request.parse(&bytes).map_err(|_| malformed("the request is not HTTP"))? {
                httparse::Status::Complete(length) => {
                    stream.consume(length - known);
                    return Self::of(&request).map(Some);
                }
                _ if bytes.len() == MOST_BYTES => {
                    return Err(malformed("the headers are too long"));
                }
                _ => stream.consume(bytes.len() - known),
            }
        }
    }

    pub(in crate::server) fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    pub(in crate::server) fn parameter(&self, name: &str) -> Option<String> {
        let mut pairs = self.target.split_once('?')?.1.split('&');
        pairs.find_map(|pair| pair.strip_prefix(name)?.strip_prefix('=')).map(percent_decode)
    }

    pub(in crate::server) fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    fn of(request: &httparse::Request<'_, '_>) -> io::Result<Self> {
        let header = |header: &httparse::Header<'_>| {
            (header.name.to_ascii_lowercase(), String::from_utf8_lossy(header.value).into_owned())
        };
        let headers: Vec<_> = request.headers.iter().map(header).collect();
        let closes = |(name, value): &(String, String)| {
            name == "connection" && value.to_ascii_lowercase().contains("close")
        };
        Ok(Self {
            method: request.method.unwrap_or_default().to_owned(),
            target: request.path.unwrap_or_default().to_owned(),
            framing: framing(&headers)?,
            keeps_alive: request.version == Some(1) && !headers.iter().any(closes),
            headers,
        })
    }
}

/// Anything that a proxy in front of us could read in another way is refused.
fn framing(headers: &[(String, String)]) -> io::Result<Framing> {
    let frames =
        |(name, _): &&(String, String)| name == "content-length" || name == "transfer-encoding";
    let unclear = || malformed("the length of the body is unclear");
    match &headers.iter().filter(frames).collect::<Vec<_>>()[..] {
        [] => Ok(Framing::Length(0)),
        [(name, value)] if name == "content-length" && !value.starts_with('+') => {
            value.parse().map(Framing::Length).map_err(|_| unclear())
        }
        [(name, value)] if name == "transfer-encoding" && value.eq_ignore_ascii_case("chunked") => {
            Ok(Framing::Chunked)
        }
        _ => Err(unclear()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(headers: &str) -> io::Result<Option<Head>> {
        let request = format!("PUT /a?x=1&digest=sha256%3Ab HTTP/1.1\r\n{headers}\r\nbody");
        Head::read(&mut io::BufReader::with_capacity(7, request.as_bytes()))
    }

    #[test]
    fn a_head_is_read_across_packets() {
        let head = read("Content-Length: 4\r\n").unwrap().unwrap();
        assert_eq!((head.path(), head.framing), ("/a", Framing::Length(4)));
        assert_eq!(head.parameter("digest").as_deref(), Some("sha256:b"));
    }

    #[test]
    fn a_body_with_no_single_length_is_refused() {
        for headers in [
            "Content-Length: 4\r\nTransfer-Encoding: chunked\r\n",
            "Content-Length: 4\r\nContent-Length: 5\r\n",
            "Content-Length: +4\r\n",
            "Content-Length: -1\r\n",
            "Transfer-Encoding: gzip, chunked\r\n",
        ] {
            assert!(read(headers).is_err(), "{headers}");
        }
    }
}
