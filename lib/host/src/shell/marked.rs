//! Finds the line that ends a reply in a stream that arrives in pieces.

/// A stream of output, then a mark, then a trailer that ends with a newline.
pub(crate) struct MarkedStream {
    mark: Vec<u8>,
    /// The bytes that may be the start of the mark or, once that is found, the bytes after it.
    held: Vec<u8>,
    found: bool,
}

impl MarkedStream {
    pub(crate) fn new(mark: &str) -> Self {
        Self { mark: mark.into(), held: Vec::new(), found: false }
    }

    /// Returns the bytes that are now known to be output.
    pub(crate) fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        if !self.is_complete() {
            self.held.extend_from_slice(bytes);
        }
        if self.found {
            return Vec::new();
        }
        let may_start_mark =
            |&at: &usize| self.held[at..].iter().zip(&self.mark).all(|(a, b)| a == b);
        let start = (0..self.held.len()).find(may_start_mark).unwrap_or(self.held.len());
        let output = self.held.drain(..start).collect();
        if self.held.len() >= self.mark.len() {
            self.held.drain(..self.mark.len());
            self.found = true;
        }
        output
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.found && self.held.contains(&b'\n')
    }

    pub(crate) fn trailer(&self) -> Option<String> {
        let end = self.held.iter().position(|&byte| byte == b'\n').filter(|_| self.found)?;
        Some(String::from_utf8_lossy(&self.held[..end]).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded(500))]

        #[test]
        fn where_the_stream_is_cut_changes_nothing(output in "(<|<m|<mar|k|\n){0,9}", piece in 1..9usize) {
            let mut marked = MarkedStream::new("<mark>");
            let stream = format!("{output}<mark>0 a\nlate");
            let seen: Vec<_> = stream.as_bytes().chunks(piece).flat_map(|it| marked.push(it)).collect();
            prop_assert_eq!(seen, output.as_bytes());
            prop_assert_eq!(marked.trailer(), Some("0 a".to_owned()));
        }
    }
}
