//! An answer, and how it is written.

use std::fmt::Display;
use std::io::{self, Cursor, Read, Write};

use caulk_base::Diagnostic;

use super::BUFFER_BYTES;
use crate::server::{Event, OnEvent};

pub(in crate::server) type Content = Box<dyn Read>;

pub(in crate::server) struct Response {
    pub(super) status: u16,
    headers: String,
    size: u64,
    content: Content,
}

impl Response {
    pub(in crate::server) fn new(status: u16) -> Self {
        Self { status, headers: String::new(), size: 0, content: Box::new(io::empty()) }
    }

    pub(in crate::server) fn header(mut self, name: &str, value: impl Display) -> Self {
        // A value may come from a pushed manifest, and must stay on its line.
        let value = value.to_string().replace(char::is_control, " ");
        self.headers += &format!("{name}: {value}\r\n");
        self
    }

    pub(in crate::server) fn stream(self, media_type: &str, size: u64, content: Content) -> Self {
        Self { size, content, ..self.header("Content-Type", media_type) }
    }

    pub(in crate::server) fn bytes(self, media_type: &str, bytes: Vec<u8>) -> Self {
        self.stream(media_type, bytes.len() as u64, Box::new(Cursor::new(bytes)))
    }

    pub(in crate::server) fn json(self, value: &serde_json::Value) -> Self {
        self.bytes("application/json", value.to_string().into_bytes())
    }

    /// Writes the response. If reading the content fails, the connection is closed so that the
    /// client notices.
    pub(super) fn write(
        self,
        stream: &mut impl Write,
        with_content: bool,
        stays: bool,
        events: OnEvent<'_>,
    ) -> io::Result<()> {
        let Self { status, headers, size, content } = self;
        let connection = if stays { "keep-alive" } else { "close" };
        let head = format!(
            "HTTP/1.1 {status} {}\r\n{headers}Content-Length: {size}\r\nConnection: {connection}\r\n\
             Docker-Distribution-API-Version: registry/2.0\r\n\r\n",
            reason(status)
        );
        stream.write_all(head.as_bytes())?;
        let mut content = content.take(if with_content { size } else { 0 });
        let mut buffer = vec![0; content.limit().min(BUFFER_BYTES as u64) as usize];
        while content.limit() > 0 {
            match content.read(&mut buffer) {
                Ok(0) => return Err(io::ErrorKind::UnexpectedEof.into()),
                Ok(count) => stream.write_all(&buffer[..count])?,
                Err(error) => {
                    events(Event::Failed(&Diagnostic::error(error.to_string())));
                    return Err(error);
                }
            }
        }
        stream.flush()
    }
}

fn reason(status: u16) -> &'static str {
    let known = caulk_fetch::StatusCode::from_u16(status).ok();
    known.and_then(|status| status.canonical_reason()).unwrap_or("Unknown")
}
