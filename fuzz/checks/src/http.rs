//! The registry's server, on bytes in memory.
//!
//! The input is all that one client sends. In it, `<id>` stands for the latest upload.

use std::io::{self, Read, Write};
use std::sync::Mutex;

use caulk_registry::server::{Api, Event, Options};

use crate::scratch::Scratch;

const UPLOAD: &[u8] = b"<id>";

/// Whether a request's method was `HEAD`, and the status that the log has for it.
type Logged = (bool, u16);

pub fn check(input: &[u8]) -> bool {
    let answers = answer_requests(input, usize::MAX);
    assert_eq!(
        answer_requests(input, 1 + input.len() % 64),
        answers,
        "the size of packets matters"
    );
    !answers.is_empty() && answers.iter().all(|&(_, status)| status < 400)
}

fn answer_requests(input: &[u8], packet_bytes: usize) -> Vec<Logged> {
    let scratch = Scratch::new();
    let log = Mutex::new(Vec::new());
    let api = Api::new(Options {
        store: scratch.store.clone(),
        folder: None,
        tls: None,
        passwords: None,
        read_only: false,
        most_connections: 1,
    });
    let events = |event: Event<'_>| match event {
        Event::Answered { method, status, .. } => {
            log.lock().expect("the log").push((method == "HEAD", status));
        }
        Event::Failed(error) => panic!("a client made the server fail: {error}"),
    };
    let mut client = Client { unsent: input, upload: Vec::new(), packet_bytes, heard: Vec::new() };
    api.answer_requests(&mut client, || true, &events).expect("every answer is written");
    scratch.assert_sound();
    let log = log.into_inner().expect("the log");
    check_answers(&client.heard, &log);
    log
}

/// Each request has one answer, of the length that it states. Only a refusal may follow them.
fn check_answers(mut heard: &[u8], log: &[Logged]) {
    for &(is_head, status) in log {
        heard = heard.strip_prefix(b"HTTP/1.1 100 Continue\r\n\r\n").unwrap_or(heard);
        let (heard_status, head_bytes, body_bytes) = read_head(heard);
        assert_eq!(heard_status, status);
        heard = &heard[head_bytes + if is_head { 0 } else { body_bytes }..];
    }
    if !heard.is_empty() {
        assert_eq!(read_head(heard), (400, heard.len(), 0));
    }
}

fn read_head(bytes: &[u8]) -> (u16, usize, usize) {
    let mut headers = [httparse::EMPTY_HEADER; 16];
    let mut response = httparse::Response::new(&mut headers);
    let Ok(httparse::Status::Complete(head_bytes)) = response.parse(bytes) else {
        panic!("an answer is not HTTP: {}", bytes.escape_ascii());
    };
    let lengths = response.headers.iter().filter(|header| header.name == "Content-Length");
    let [length] = lengths.collect::<Vec<_>>()[..] else { panic!("an answer has no one length") };
    let body_bytes = String::from_utf8_lossy(length.value).parse().expect("a length");
    (response.code.expect("a status"), head_bytes, body_bytes)
}

struct Client<'a> {
    unsent: &'a [u8],
    /// What is still to be sent of an upload's id.
    upload: Vec<u8>,
    packet_bytes: usize,
    heard: Vec<u8>,
}

impl Client<'_> {
    fn latest_upload(&self) -> Vec<u8> {
        let mut lines = self.heard.rsplit(|&byte| byte == b'\n');
        let id = lines.find_map(|line| line.strip_prefix(b"Docker-Upload-UUID: "));
        id.unwrap_or(b"none").trim_ascii_end().to_vec()
    }
}

impl Read for Client<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(rest) = self.unsent.strip_prefix(UPLOAD).filter(|_| self.upload.is_empty()) {
            (self.upload, self.unsent) = (self.latest_upload(), rest);
        }
        if !self.upload.is_empty() {
            let count = self.upload.as_slice().read(buffer)?;
            self.upload.drain(..count);
            return Ok(count);
        }
        // A packet ends before an id, which the answers so far must give.
        let most = self.packet_bytes.min(self.unsent.len());
        let end = (0..most).find(|&at| self.unsent[at..].starts_with(UPLOAD)).unwrap_or(most);
        (&mut self.unsent).take(end as u64).read(buffer)
    }
}

impl Write for Client<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.heard.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
