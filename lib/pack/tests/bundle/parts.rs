//! Bundles in parts, cut at any place.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limits};
use caulk_oci::Compression;
use caulk_pack::bundle::{Bundle, PartSize, PartWriter, Parts};

use crate::GOLDEN;

fn part(folder: &Path, number: usize) -> PathBuf {
    folder.join(format!("site.tar.{number:03}"))
}

fn verify(folder: &Path) -> Result<(), Diagnostic> {
    let parts = Parts::open(&part(folder, 1)).expect("a first part").expect("the name of one");
    Bundle::open_parts(parts.clone(), parts, Limits::default())?.verify()
}

fn write(folder: &Path, bytes: &[u8], size: &str) -> Result<usize, Diagnostic> {
    let mut writer = PartWriter::create(&folder.join("site.tar"), size.parse()?)?;
    writer.write_all(bytes).map_err(Diagnostic::from_io)?;
    writer.finish()
}

fn in_each_form() -> [Vec<u8>; 3] {
    [Compression::None, Compression::Gzip, Compression::Zstd].map(|compression| {
        let mut bytes = Vec::new();
        compression.encode(&mut bytes, |output| output.write_all(GOLDEN)).expect("compression");
        bytes
    })
}

#[test]
fn a_bundle_ends_where_it_ends_whatever_parts_follow() {
    let folder = tempfile::tempdir().unwrap();
    for bytes in in_each_form() {
        // The last cuts go through a compressor's checksum, or leave the first part whole.
        for cut in (1..bytes.len()).step_by(251).chain(bytes.len() - 24..=bytes.len()) {
            let (first, second) = bytes.split_at(cut);
            let pieces = [first, second, &bytes, &bytes].into_iter().filter(|it| !it.is_empty());
            for (number, piece) in (1..).zip(pieces) {
                fs::write(part(folder.path(), number), piece).unwrap();
            }
            verify(folder.path()).unwrap_or_else(|error| panic!("cut at {cut}: {error}"));
        }
    }
}

#[test]
fn the_part_that_is_missing_or_damaged_is_named_with_or_without_the_list() {
    for bytes in in_each_form() {
        let folder = tempfile::tempdir().unwrap();
        let count = write(folder.path(), &bytes, &(bytes.len() / 4 + 20).to_string()).unwrap();
        assert_eq!(count, 4);
        for has_list in [true, false] {
            if !has_list {
                fs::remove_file(folder.path().join("site.tar.parts.sha256")).unwrap();
            }
            for number in 2..=count {
                let file = part(folder.path(), number);
                let (name, whole) = (file.display().to_string(), fs::read(&file).unwrap());
                let mut flipped = whole.clone();
                flipped[whole.len() / 2] ^= 1;
                for faulty in [Some(&flipped[..]), Some(&whole[..100]), None] {
                    faulty
                        .map_or_else(|| fs::remove_file(&file), |it| fs::write(&file, it))
                        .unwrap();
                    let message = verify(folder.path()).unwrap_err().message;
                    assert!(message.contains(&name), "{name}: {message}");
                    assert_eq!(message.contains("is missing"), faulty.is_none(), "{message}");
                    assert!(!has_list || message.matches("site.tar.").count() == 1, "{message}");
                }
                fs::write(&file, whole).unwrap();
            }
            verify(folder.path()).unwrap();
        }
    }
}

#[test]
fn only_the_parts_of_an_earlier_bundle_are_replaced_or_removed() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    assert_eq!(write(folder, GOLDEN, "4KiB").unwrap(), 6);
    fs::write(part(folder, 5), "mine").unwrap();
    assert_eq!(write(folder, GOLDEN, "8KiB").unwrap(), 3);
    assert_eq!([4, 5, 6].map(|number| part(folder, number).exists()), [false, true, false]);

    let refusal = write(folder, GOLDEN, "4KiB").unwrap_err().message;
    assert!(refusal.contains("site.tar.005 is in the way"), "{refusal}");
    assert_eq!(fs::read(part(folder, 5)).unwrap(), b"mine");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 5);
    verify(folder).unwrap();

    fs::write(folder.join("site.tar.parts.sha256"), "my notes").unwrap();
    let refusal = write(folder, GOLDEN, "8KiB").unwrap_err().message;
    assert!(refusal.contains("parts.sha256 is in the way"), "{refusal}");
}

#[test]
fn sizes_are_read_as_split_reads_them_and_fit_fat32() {
    let size = |text: &str| text.parse::<PartSize>().ok();
    for (text, bytes) in [
        ("4MiB", 4_u64 << 20),
        ("700m", 700 << 20),
        ("1.5 Gi", 3 << 29),
        ("4.7GB", 4_700_000_000),
        ("4GiB", (4 << 30) - 1),
        ("4096M", (4 << 30) - 1),
    ] {
        assert!(size(text).is_some() && size(text) == size(&bytes.to_string()), "{text}");
    }
    for wrong in
        ["", "4", "0GiB", "GiB", "-1G", "4,7GB", "4XB", "1e9", "1.2.3G", "99999999999T", "4é"]
    {
        assert_eq!(size(wrong), None, "{wrong}");
    }
}
