//! Which processor a Linux program is for.

/// ELF's number for each architecture.
const MACHINES: [(&str, u16); 8] = [
    ("386", 3),
    ("ppc64le", 21),
    ("s390x", 22),
    ("arm", 40),
    ("amd64", 62),
    ("arm64", 183),
    ("riscv64", 243),
    ("loong64", 258),
];
pub const HEADER_BYTES: usize = 20;

/// The architecture of an ELF file, given its first [`HEADER_BYTES`].
pub fn architecture(start: &[u8]) -> Option<&'static str> {
    let machine = match *start {
        // ppc64 and ppc64le have the same machine number, so the byte order tells them apart.
        [0x7f, b'E', b'L', b'F', _, 2, .., 0, 21] => return Some("ppc64"),
        [0x7f, b'E', b'L', b'F', _, 1, .., low, high]
        | [0x7f, b'E', b'L', b'F', _, 2, .., high, low] => u16::from_le_bytes([low, high]),
        _ => return None,
    };
    MACHINES.iter().find(|(_, number)| *number == machine).map(|(name, _)| *name)
}
