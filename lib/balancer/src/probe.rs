//! Checks the health of one backend.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use openssl::ssl::{Ssl, SslContext, SslMethod, SslStream};

use crate::backend::{Health, QUICK_CONNECT};
use crate::settings::Check;

const TIMEOUT: Duration = Duration::from_secs(2);
const LONGEST_ANSWER: usize = 64 << 10;

pub(crate) struct Probe {
    address: SocketAddr,
    check: Check,
    /// The connection is reused, since a TLS handshake costs an API server far more than a request.
    connection: Option<SslStream<TcpStream>>,
}

impl Probe {
    pub(crate) fn new(address: SocketAddr, check: Check) -> Self {
        Self { address, check, connection: None }
    }

    pub(crate) fn disconnect(&mut self) {
        self.connection = None;
    }

    pub(crate) fn check(&mut self) -> Health {
        // If the old connection fails, only a new one can tell whether it was closed, the server is
        // slow, or the host is down.
        if let Some(Ok(health)) = self.connection.take().map(|stream| self.ask(stream)) {
            return health;
        }
        match (TcpStream::connect_timeout(&self.address, QUICK_CONNECT), self.check) {
            (Err(error), _) => Health::after(&error),
            (Ok(_), Check::Tcp) => Health::Up,
            (Ok(socket), Check::Readyz) => {
                handshake(socket).and_then(|stream| self.ask(stream)).unwrap_or(Health::NotReady)
            }
        }
    }

    fn ask(&mut self, mut stream: SslStream<TcpStream>) -> io::Result<Health> {
        let request = format!(
            "GET /readyz HTTP/1.1\r\nHost: {}\r\nUser-Agent: caulk-balancer\r\n\r\n",
            self.address
        );
        stream.write_all(request.as_bytes())?;
        let start = Instant::now();
        let mut answer = Vec::new();
        let mut buffer = [0; 4096];
        while start.elapsed() < TIMEOUT && answer.len() < LONGEST_ANSWER {
            match stream.read(&mut buffer)? {
                0 => break,
                count => answer.extend_from_slice(&buffer[..count]),
            }
            if let Some(Answer { status, has_known_end }) = Answer::parse(&answer)? {
                self.connection = has_known_end.then_some(stream);
                // A server that refuses anonymous requests counts as up, since it is answering.
                let is_up = matches!(status, 200 | 401 | 403);
                return Ok(if is_up { Health::Up } else { Health::NotReady });
            }
        }
        Err(ErrorKind::UnexpectedEof.into())
    }
}

/// The certificate is not verified: nothing secret is sent, and clients verify it for themselves.
fn handshake(socket: TcpStream) -> io::Result<SslStream<TcpStream>> {
    socket.set_nodelay(true)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.set_write_timeout(Some(TIMEOUT))?;
    let context = SslContext::builder(SslMethod::tls_client())?.build();
    Ssl::new(&context)?.connect(socket).map_err(|error| io::Error::other(error.to_string()))
}

#[derive(Debug, PartialEq, Eq)]
struct Answer {
    status: u16,
    /// Whether the response's end is known, so that its connection can be reused.
    has_known_end: bool,
}

impl Answer {
    /// Returns `None` while the response is incomplete.
    fn parse(bytes: &[u8]) -> io::Result<Option<Self>> {
        let mut headers = [httparse::EMPTY_HEADER; 64];
        let mut head = httparse::Response::new(&mut headers);
        let httparse::Status::Complete(length) = head.parse(bytes).map_err(io::Error::other)?
        else {
            return Ok(None);
        };
        let header = |name: &str| {
            let found = head.headers.iter().find(|it| it.name.eq_ignore_ascii_case(name))?;
            str::from_utf8(found.value).ok()
        };
        let is_whole = match header("content-length").and_then(|it| it.parse::<usize>().ok()) {
            Some(expected) => Some(bytes.len() - length >= expected),
            None => header("transfer-encoding").map(|_| bytes.ends_with(b"\r\n0\r\n\r\n")),
        };
        let answer = Self { status: head.code.unwrap_or(0), has_known_end: is_whole.is_some() };
        Ok(is_whole.unwrap_or(true).then_some(answer))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_taken_only_once_it_is_whole() {
        for (text, status, has_known_end) in [
            ("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok", 200, true),
            (
                "HTTP/1.1 500 No\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nno\r\n0\r\n\r\n",
                500,
                true,
            ),
            ("HTTP/1.0 403 Forbidden\r\n\r\n", 403, false),
        ] {
            let parse = |end| Answer::parse(&text.as_bytes()[..end]).unwrap();
            assert!((0..text.len()).all(|end| parse(end).is_none()), "{text}");
            assert_eq!(parse(text.len()), Some(Answer { status, has_known_end }));
        }
        assert!(Answer::parse(b"SSH-2.0-OpenSSH\r\n").is_err());
    }
}
