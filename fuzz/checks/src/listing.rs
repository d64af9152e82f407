//! Makes tar archives with the checksums and digests that a fuzzer cannot guess.
//!
//! | Line | Makes |
//! |---|---|
//! | `TYPE PATH TEXT` | a member with tar's type flag TYPE; TEXT is a link's target, or the content |
//! | `blob TEXT` | a file that is named by its digest |
//! | `layer` | such a file, holding the members since the last layer |
//!
//! In a TEXT, `$3` and `%3` are the digest and size of the fourth content, and `\n` is a newline.

use caulk_image::Digest;

const BLOCK: usize = 512;
const LONGEST_NAME: usize = 100;
const CHECKSUM: std::ops::Range<usize> = 148..156;

pub(crate) fn to_tar(listing: &str) -> Vec<u8> {
    let mut layers = Vec::new();
    let mut members = Vec::new();
    let mut contents: Vec<(Digest, usize)> = Vec::new();
    for line in listing.lines().filter(|line| !line.starts_with('#')) {
        let mut line = line.replace("\\n", "\n");
        for (number, (digest, size)) in contents.iter().enumerate().take(10) {
            line = line.replace(&format!("${number}"), digest.hex());
            line = line.replace(&format!("%{number}"), &size.to_string());
        }
        let (kind, rest) = line.split_once(' ').unwrap_or((&line, ""));
        let (path, text) = rest.split_once(' ').unwrap_or((rest, ""));
        let content = match kind.as_bytes() {
            b"layer" => push_blob(&mut layers, closed(std::mem::take(&mut members))),
            b"blob" => push_blob(&mut members, rest.into()),
            &[kind @ (b'1' | b'2')] => {
                push(&mut members, kind, path, text, b"");
                continue;
            }
            &[kind] => {
                push(&mut members, kind, path, "", text.as_bytes());
                text.into()
            }
            _ => continue,
        };
        contents.push((Digest::of(&content), content.len()));
    }
    closed([layers, members].concat())
}

/// The bytes, with the right checksum in each block that calls itself a header.
pub(crate) fn with_checksums(bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes
        .chunks_exact_mut(BLOCK)
        .filter(|it| it[257..].starts_with(b"ustar"))
        .for_each(set_checksum);
    bytes
}

fn push_blob(tar: &mut Vec<u8>, content: Vec<u8>) -> Vec<u8> {
    push(tar, b'0', &format!("blobs/sha256/{}", Digest::of(&content).hex()), "", &content);
    content
}

/// No library writes the paths that are wanted here. The form is the one that bundles have.
fn push(tar: &mut Vec<u8>, kind: u8, path: &str, target: &str, content: &[u8]) {
    for (extension, text) in [(b'L', path), (b'K', target)] {
        if text.len() > LONGEST_NAME {
            push(tar, extension, "long", "", text.as_bytes());
        }
    }
    let mut header = [0; BLOCK];
    let numbers = format!("0000644\0{0:07}\0{0:07}\0{1:011o}\0{0:011}", 0, content.len());
    for (offset, text) in [(0, path), (100, &numbers), (157, target), (257, "ustar  ")] {
        let length = text.len().min(LONGEST_NAME);
        header[offset..][..length].copy_from_slice(&text.as_bytes()[..length]);
    }
    header[156] = kind;
    set_checksum(&mut header);
    tar.extend([&header, content].concat());
    tar.resize(tar.len().next_multiple_of(BLOCK), 0);
}

fn set_checksum(header: &mut [u8]) {
    header[CHECKSUM].fill(b' ');
    let sum: u32 = header.iter().copied().map(u32::from).sum();
    header[CHECKSUM].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
}

fn closed(mut tar: Vec<u8>) -> Vec<u8> {
    tar.extend([0; 2 * BLOCK]);
    tar
}
