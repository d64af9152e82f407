//! The one source of random bytes for caulk's own code: the kernel's generator.

use crate::Diagnostic;

/// Bytes that are fit for keys and tokens.
pub fn bytes<const COUNT: usize>() -> Result<[u8; COUNT], Diagnostic> {
    let mut bytes = [0; COUNT];
    fill(&mut bytes).map(|()| bytes)
}

/// `byte_count` random bytes, written as twice as many hexadecimal digits.
pub fn hex(byte_count: usize) -> Result<String, Diagnostic> {
    let mut bytes = vec![0; byte_count];
    fill(&mut bytes).map(|()| hex::encode(bytes))
}

fn fill(bytes: &mut [u8]) -> Result<(), Diagnostic> {
    getrandom::fill(bytes).map_err(|error| {
        Diagnostic::error(format!("cannot get random bytes from the kernel: {error}"))
            .help("allow the getrandom system call, or make /dev/urandom readable")
    })
}
