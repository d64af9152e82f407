//! Downloads that resume after a broken connection.

use std::io::{self, Read, Write};
use std::ops::Range;

use caulk_base::Diagnostic;

use crate::client::BUFFER_BYTES;
use crate::{Client, FetchError, Method, Request, Response, Url};

impl Client {
    /// Writes what `url` holds to `output`, and fails rather than write more than `most` bytes.
    pub fn download(&self, url: &Url, most: u64, output: impl Write) -> Result<u64, Diagnostic> {
        let mut first_version = None;
        let send = |request: Request<'_>| {
            let response = self.send(&request)?;
            if !response.is_success() {
                return Err(response.refusal());
            }
            let version =
                ["etag", "last-modified"].map(|name| response.header(name).map(str::to_owned));
            if *first_version.get_or_insert_with(|| version.clone()) != version {
                let changed = Diagnostic::error(format!("{url} changed while it was downloaded"));
                return Err(changed.help("try again").into());
            }
            Ok(response)
        };
        Ok(self.download_with(&Request::new(Method::GET, url.clone()), send, 0..most, output)?)
    }

    /// As [`Self::download`], with `send` turning each attempt into a successful response. The
    /// range runs from the number of bytes that the caller has already to the most that there may be.
    ///
    /// An attempt that gets further than the one before it does not count against the retries.
    pub fn download_with(
        &self,
        request: &Request<'_>,
        mut send: impl FnMut(Request<'_>) -> Result<Response, FetchError>,
        Range { start, end: most }: Range<u64>,
        output: impl Write,
    ) -> Result<u64, FetchError> {
        let mut download = Download { output, written: start, most };
        let mut failures = 0;
        loop {
            let start = download.written;
            let request = match start {
                0 => request.clone(),
                _ => request.clone().header("range", format!("bytes={start}-")),
            };
            let Err(error) = send(request).and_then(|response| download.append(response)) else {
                return Ok(download.written);
            };
            if download.written > start {
                failures = 0;
            }
            self.wait_to_retry(error, failures)?;
            failures += 1;
        }
    }
}

struct Download<W> {
    output: W,
    written: u64,
    most: u64,
}

impl<W: Write> Download<W> {
    fn append(&mut self, response: Response) -> Result<(), FetchError> {
        let (start, total) = extent(&response);
        let Response { url, inner } = response;
        // A server without range support sends the whole body again.
        let repeated =
            start.and_then(|start| self.written.checked_sub(start)).ok_or_else(|| {
                Diagnostic::error(format!("{url} sent another range than the one asked for"))
            })?;
        let broke = |error: io::Error| FetchError::of_body(&url, error);
        let mut body = inner.into_body().into_reader();
        if io::copy(&mut (&mut body).take(repeated), &mut io::sink()).map_err(broke)? < repeated {
            return Err(broke(io::ErrorKind::UnexpectedEof.into()));
        }
        let mut buffer = vec![0; BUFFER_BYTES];
        loop {
            let count = body.read(&mut buffer).map_err(broke)?;
            if count == 0 {
                let is_short = total.is_some_and(|total| self.written < total);
                return if is_short {
                    Err(broke(io::ErrorKind::UnexpectedEof.into()))
                } else {
                    Ok(())
                };
            }
            self.written += count as u64;
            if self.written > self.most {
                let long = format!("{url} holds more than {} bytes", self.most);
                return Err(Diagnostic::error(long).into());
            }
            let written = self.output.write_all(&buffer[..count]);
            written.map_err(Diagnostic::from_io)?;
        }
    }
}

/// Returns the offset at which the body starts and the file's total size, where the server gives
/// them.
fn extent(response: &Response) -> (Option<u64>, Option<u64>) {
    if response.status() != 206 {
        return (Some(0), None);
    }
    let range = response.header("content-range").and_then(|range| range.strip_prefix("bytes "));
    let mut numbers = range.unwrap_or_default().split(['-', '/']).map(|text| text.parse().ok());
    (numbers.next().flatten(), numbers.nth(1).flatten())
}
