//! Compresses a transfer in chunks, each of them once for all hosts.
//!
//! Chunks are known by their digests, so hosts share what they have in common even if they lack
//! different files.

use std::collections::{HashMap, VecDeque};
use std::fs::File;
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use caulk_image::Digest;
use nix::sys::statvfs::fstatvfs;

use super::archive::now;
use super::codec::Codec;
use super::worker::Worker;

/// Each host that is at work holds one chunk in memory, and so does each worker.
const CHUNK_BYTES: usize = 512 << 10;

/// One run's hosts share one of these. See [`Host::set_compressor`](crate::Host::set_compressor).
pub struct Compressor {
    /// The time in all tar headers, which would otherwise make each host's chunks differ.
    pub(super) mtime: u64,
    spool: Option<Spool>,
}

/// Where a chunk lies in the spool, once its first user has compressed it.
type Slot = Arc<OnceLock<Option<Range<u64>>>>;

struct Spool {
    file: File,
    length: AtomicU64,
    /// It takes no more than half of the free space, which the journal needs too.
    most_bytes: u64,
    slots: Mutex<HashMap<(Codec, Digest), Slot>>,
}

impl Compressor {
    /// `spool` is an empty file for the compressed chunks. With none, or once it is full, each host
    /// has its chunks compressed anew.
    pub fn new(spool: Option<File>) -> Arc<Self> {
        Arc::new(Self { mtime: now(), spool: spool.map(Spool::new) })
    }

    /// A flush of the writer ends a chunk, and must follow the last write.
    pub(super) fn writer<'a>(
        self: &'a Arc<Self>,
        codec: Codec,
        output: &'a mut dyn Write,
    ) -> impl Write + 'a {
        Chunks { compressor: self, codec, chunk: Vec::new(), ahead: VecDeque::new(), output }
    }

    fn compress(&self, codec: Codec, plain: &[u8]) -> io::Result<Vec<u8>> {
        let Some(spool) = &self.spool else { return codec.compress(plain) };
        let mut made = None;
        let slot = spool.slot(codec, plain);
        let place =
            slot.get_or_init(|| spool.keep(made.insert(codec.compress(plain)).as_ref().ok()?));
        made.or_else(|| spool.read(place.as_ref()?).map(Ok))
            .unwrap_or_else(|| codec.compress(plain))
    }
}

impl Spool {
    fn new(file: File) -> Self {
        let free = fstatvfs(&file).map_or(0, |disk| disk.blocks_available() * disk.fragment_size());
        Self { file, length: AtomicU64::new(0), most_bytes: free / 2, slots: Mutex::default() }
    }

    fn slot(&self, codec: Codec, plain: &[u8]) -> Slot {
        let key = (codec, Digest::of(plain));
        Arc::clone(
            self.slots.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default(),
        )
    }

    fn keep(&self, bytes: &[u8]) -> Option<Range<u64>> {
        let start = self.length.fetch_add(bytes.len() as u64, Ordering::Relaxed);
        let place = start..start + bytes.len() as u64;
        (place.end <= self.most_bytes && self.file.write_all_at(bytes, start).is_ok())
            .then_some(place)
    }

    fn read(&self, place: &Range<u64>) -> Option<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(place.end - place.start).ok()?];
        self.file.read_exact_at(&mut bytes, place.start).ok().map(|()| bytes)
    }
}

struct Chunks<'a> {
    compressor: &'a Arc<Compressor>,
    codec: Codec,
    chunk: Vec<u8>,
    /// The chunks that other cores are compressing, oldest first.
    ahead: VecDeque<Worker<io::Result<Vec<u8>>>>,
    output: &'a mut dyn Write,
}

impl Chunks<'_> {
    /// One core cannot keep a fast link busy, and a seed is sent its files while no other host is.
    fn end_chunk(&mut self) -> io::Result<()> {
        if self.chunk.is_empty() {
            return Ok(());
        }
        let chunk = Arc::new(std::mem::take(&mut self.chunk));
        loop {
            let (compressor, codec, plain) =
                (Arc::clone(self.compressor), self.codec, Arc::clone(&chunk));
            if let Some(worker) = Worker::start(move || compressor.compress(codec, &plain)) {
                self.ahead.push_back(worker);
                return Ok(());
            }
            if !self.send_oldest()? {
                return self.output.write_all(&self.compressor.compress(codec, &chunk)?);
            }
        }
    }

    /// Returns false if no chunk was waiting.
    fn send_oldest(&mut self) -> io::Result<bool> {
        let Some(worker) = self.ahead.pop_front() else { return Ok(false) };
        self.output.write_all(&worker.join()?).map(|()| true)
    }
}

impl Write for Chunks<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.chunk.len() == CHUNK_BYTES {
            self.end_chunk()?;
        }
        let count = bytes.len().min(CHUNK_BYTES - self.chunk.len());
        self.chunk.reserve_exact(CHUNK_BYTES - self.chunk.len());
        self.chunk.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.end_chunk()?;
        while self.send_oldest()? {}
        self.output.flush()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn compressed(compressor: &Arc<Compressor>, codec: Codec, pieces: &[Vec<u8>]) -> Vec<u8> {
        let mut output = Vec::new();
        let mut writer = compressor.writer(codec, &mut output);
        for piece in pieces {
            writer.write_all(piece).unwrap();
            writer.flush().unwrap();
        }
        drop(writer);
        output
    }

    fn unpacked(codec: Codec, bytes: Vec<u8>) -> Vec<u8> {
        let run = duct::cmd(codec.program(), &codec.unpacker()[1..]).stdin_bytes(bytes);
        let output = run.stdout_capture().run();
        output.unwrap_or_else(|error| panic!("{} is needed: {error}", codec.program())).stdout
    }

    fn spooled(compressor: &Compressor) -> u64 {
        compressor.spool.as_ref().unwrap().file.metadata().unwrap().len()
    }

    #[test]
    fn what_two_hosts_have_in_common_is_compressed_once() {
        let compressor = Compressor::new(Some(tempfile::tempfile().unwrap()));
        let common: Vec<u8> = (0..400_000_u32).flat_map(|it| (it / 3).to_le_bytes()).collect();
        let first = compressed(&compressor, Codec::Gzip, &[b"one".to_vec(), common.clone()]);
        assert_eq!(spooled(&compressor), first.len() as u64);

        let pieces = [b"another".to_vec(), common];
        assert!(
            unpacked(Codec::Gzip, compressed(&compressor, Codec::Gzip, &pieces)) == pieces.concat()
        );
        assert!(spooled(&compressor) < first.len() as u64 + 100);
    }

    #[test]
    fn the_chunks_of_hosts_that_share_the_cores_keep_their_order() {
        let compressor = Compressor::new(Some(tempfile::tempfile().unwrap()));
        let plain = |host: u32| (host..2_000_000).flat_map(u32::to_le_bytes).collect::<Vec<_>>();
        let are_whole = caulk_base::parallel::map(0..4, 4, |host| {
            let bytes = compressed(&compressor, Codec::Zstd, &[plain(host)]);
            zstd::decode_all(bytes.as_slice()).unwrap() == plain(host)
        });
        assert_eq!(are_whole, [true; 4]);
    }

    #[test]
    fn a_spool_that_takes_nothing_costs_only_time() {
        let compressor = Compressor::new(Some(File::open("/dev/null").unwrap()));
        for _ in 0..2 {
            let bytes = compressed(&compressor, Codec::Gzip, &[b"text".to_vec()]);
            assert_eq!(unpacked(Codec::Gzip, bytes), b"text");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded(8))]

        #[test]
        fn gzip_unpacks_any_chunks_to_what_was_written(
            pieces in prop::collection::vec((prop::collection::vec(any::<u8>(), 1..3000), 1..400_usize), 1..4),
        ) {
            let pieces: Vec<_> = pieces.iter().map(|(bytes, times)| bytes.repeat(*times)).collect();
            let bytes = compressed(&Compressor::new(None), Codec::Gzip, &pieces);
            prop_assert!(unpacked(Codec::Gzip, bytes) == pieces.concat());
        }
    }
}
