//! As much of HTTP/1.1 as a registry needs, with bodies that stream.

mod body;
mod head;
mod response;

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::{Duration, Instant};

use self::body::Body;
pub(super) use self::head::Head;
pub(super) use self::response::{Content, Response};
use super::{Event, OnEvent};

pub(super) const BUFFER_BYTES: usize = 64 << 10;
const LINGER: Duration = Duration::from_secs(2);

pub(super) struct Request<'a> {
    pub(super) head: &'a Head,
    pub(super) body: &'a mut dyn Read,
}

/// Answers requests until either side closes the connection.
pub(super) fn answer_requests(
    stream: impl Read + Write,
    answer: impl Fn(&mut Request<'_>) -> Response,
    may_stay: impl Fn() -> bool,
    events: OnEvent<'_>,
) -> io::Result<()> {
    let mut stream = BufReader::with_capacity(BUFFER_BYTES, stream);
    loop {
        let head = match Head::read(&mut stream) {
            Ok(Some(head)) => head,
            Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                return Response::new(400).write(stream.get_mut(), true, false, events);
            }
            result => return result.map(drop),
        };
        if head.header("expect").is_some_and(|it| it.eq_ignore_ascii_case("100-continue")) {
            stream.get_mut().write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
        }
        let mut body = Body::new(&mut stream, head.framing);
        let response = answer(&mut Request { head: &head, body: &mut body });
        let stays = body.finish() && head.keeps_alive && may_stay();
        events(Event::Answered {
            method: &head.method,
            path: head.path(),
            status: response.status,
        });
        response.write(stream.get_mut(), head.method != "HEAD", stays, events)?;
        if !stays {
            return Ok(());
        }
    }
}

/// Closing a socket with unread bytes resets it, and the client would lose our last answer.
pub(super) fn linger(mut socket: &TcpStream) {
    let start = Instant::now();
    let mut unread = [0; 16 << 10];
    if socket.shutdown(Shutdown::Write).and_then(|()| socket.set_read_timeout(Some(LINGER))).is_ok()
    {
        while start.elapsed() < LINGER && socket.read(&mut unread).is_ok_and(|count| count > 0) {}
    }
}

fn malformed(what: &'static str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, what)
}
