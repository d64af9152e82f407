//! A request's body, of a known length or in chunks.

use std::io::{self, BufRead, Read};

use super::malformed;

const LONGEST_LINE: u64 = 4 << 10;
const MOST_TRAILERS: usize = 32;
/// Reading this much of a body that nobody wanted is cheaper than a new connection.
const MOST_SKIPPED: u64 = 256 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    Length(u64),
    Chunked,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    End,
    FirstChunk,
    AnotherChunk,
    Broken,
}

pub(super) struct Body<R> {
    stream: R,
    remaining: u64,
    next: Next,
}

impl<R: BufRead> Body<R> {
    pub(super) fn new(stream: R, framing: Framing) -> Self {
        match framing {
            Framing::Length(remaining) => Self { stream, remaining, next: Next::End },
            Framing::Chunked => Self { stream, remaining: 0, next: Next::FirstChunk },
        }
    }

    /// Skips the rest of the body, and returns whether the connection can take another request.
    pub(super) fn finish(mut self) -> bool {
        let skipped = io::copy(&mut (&mut self).take(MOST_SKIPPED), &mut io::sink());
        skipped.is_ok() && self.remaining == 0 && self.next == Next::End
    }

    fn advance(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match self.next {
            Next::Broken => return Err(malformed("the body broke off")),
            Next::FirstChunk | Next::AnotherChunk if self.remaining == 0 => self.start_chunk()?,
            _ => {}
        }
        if self.remaining == 0 || buffer.is_empty() {
            return Ok(0);
        }
        let count = (&mut self.stream).take(self.remaining).read(buffer)?;
        self.remaining -= count as u64;
        if count == 0 { Err(io::ErrorKind::UnexpectedEof.into()) } else { Ok(count) }
    }

    fn start_chunk(&mut self) -> io::Result<()> {
        if self.next == Next::AnotherChunk && self.line()? != b"\r\n" {
            return Err(malformed("a chunk is longer than it says"));
        }
        let line = self.line()?;
        // httparse takes a line with no digit for the last chunk, which would cut the body short.
        let size = httparse::parse_chunk_size(&line).ok().filter(|_| line[0].is_ascii_hexdigit());
        let Some(httparse::Status::Complete((_, size))) = size else {
            return Err(malformed("a chunk has no size"));
        };
        (self.remaining, self.next) = (size, Next::AnotherChunk);
        if size > 0 {
            return Ok(());
        }
        for _ in 0..=MOST_TRAILERS {
            if self.line()? == b"\r\n" {
                self.next = Next::End;
                return Ok(());
            }
        }
        Err(malformed("the body has too many trailers"))
    }

    fn line(&mut self) -> io::Result<Vec<u8>> {
        let mut line = Vec::new();
        (&mut self.stream).take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        if line.ends_with(b"\r\n") { Ok(line) } else { Err(malformed("a chunk's line has no end")) }
    }
}

impl<R: BufRead> Read for Body<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.advance(buffer).inspect_err(|_| self.next = Next::Broken)
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn a_chunk_with_no_size_does_not_end_the_body() {
        for size in ["", " ", ";a"] {
            let wire = format!("1\r\na\r\n{size}\r\n\r\n");
            assert!(io::read_to_string(Body::new(wire.as_bytes(), Framing::Chunked)).is_err());
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn chunks_read_back_and_a_cut_one_fails(chunks in vec("[a0\r\n]{1,20}", 0..4), cut: prop::sample::Index) {
            let framed = chunks.iter().map(|chunk| format!("{:x}\r\n{chunk}\r\n", chunk.len()));
            let wire = framed.collect::<String>() + "0\r\nTrailer: x\r\n\r\n";

            let followed = format!("{wire}NEXT");
            let mut stream = followed.as_bytes();
            let text = io::read_to_string(Body::new(&mut stream, Framing::Chunked)).unwrap();
            prop_assert_eq!((text, stream), (chunks.concat(), &b"NEXT"[..]));

            let mut body = Body::new(&wire.as_bytes()[..cut.index(wire.len())], Framing::Chunked);
            prop_assert!(io::read_to_string(&mut body).is_err());
            prop_assert!(!body.finish());
        }
    }
}
