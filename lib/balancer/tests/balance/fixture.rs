//! A balancer in this process, and servers behind it.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicUsize, Ordering};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use caulk_balancer::{Balancer, Event, Options};
use caulk_base::{Limits, atomic};
use openssl::asn1::Asn1Time;
use openssl::hash::MessageDigest;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::X509;
use serde_json::json;

const TIMEOUT: Duration = Duration::from_secs(30);

pub(crate) type Route<'a> = (SocketAddr, &'a [SocketAddr], &'a str);

pub(crate) struct Running {
    folder: tempfile::TempDir,
    events: mpsc::Receiver<Event>,
}

impl Running {
    pub(crate) fn start(routes: &[Route<'_>]) -> Self {
        Self::with_room(routes, 100)
    }

    /// Starts a balancer, and returns once it has tried each port.
    pub(crate) fn with_room(routes: &[Route<'_>], most_connections: usize) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let (sender, events) = mpsc::channel();
        let file = folder.path().join("balancer.json");
        let running = Self { folder, events };
        running.set(routes);
        let options = Options { file, file_bytes: Limits::default().file_bytes, most_connections };
        let (tried, ports) = mpsc::channel();
        let tell = move |event| {
            if matches!(event, Event::Listening(_) | Event::Trouble(_)) {
                _ = tried.send(());
            }
            _ = sender.send(event);
        };
        let balancer = Balancer::start(options, Arc::new(tell)).unwrap();
        thread::spawn(|| balancer.run());
        routes.iter().for_each(|_| ports.recv_timeout(TIMEOUT).unwrap());
        running
    }

    pub(crate) fn set(&self, routes: &[Route<'_>]) {
        let route = |(listen, to, check): &Route<'_>| json!({"listen": listen, "backends": to, "check": check});
        let text = json!({"version": 1, "listeners": routes.iter().map(route).collect::<Vec<_>>()});
        let file = self.folder.path().join("balancer.json");
        atomic::write(&file, text.to_string().as_bytes(), 0o600).unwrap();
    }

    pub(crate) fn spoil(&self) {
        fs::write(self.folder.path().join("balancer.json"), r#"{"version": 1, "list"#).unwrap();
    }

    pub(crate) fn wait_for(&self, wanted: impl Fn(&Event) -> bool) {
        while !wanted(&self.events.recv_timeout(TIMEOUT).expect("the event did not come")) {}
    }
}

/// A free port on a loopback address of its own, so that no other test can take it.
pub(crate) fn free_address() -> SocketAddr {
    static NEXT: AtomicU8 = AtomicU8::new(2);
    let address = Ipv4Addr::new(127, 0, 7, NEXT.fetch_add(1, Ordering::Relaxed));
    TcpListener::bind((address, 0)).unwrap().local_addr().unwrap()
}

pub(crate) fn serve(
    address: SocketAddr,
    converse: impl Fn(TcpStream) -> io::Result<()> + Clone + Send + 'static,
) -> SocketAddr {
    let listener = TcpListener::bind(address).unwrap();
    thread::spawn(move || {
        for (socket, converse) in listener.incoming().flatten().zip(std::iter::repeat(converse)) {
            thread::spawn(move || converse(socket));
        }
    });
    address
}

/// A server that says its name, and then repeats what it hears.
pub(crate) fn echo(address: SocketAddr, name: u8) -> SocketAddr {
    serve(address, move |socket| greet_and_repeat(&socket, name))
}

fn greet_and_repeat(mut socket: &TcpStream, name: u8) -> io::Result<()> {
    socket.write_all(&[name])?;
    io::copy(&mut { socket }, &mut socket).map(drop)
}

pub(crate) fn connect(address: SocketAddr) -> TcpStream {
    let socket = TcpStream::connect(address).unwrap();
    socket.set_read_timeout(Some(TIMEOUT)).unwrap();
    socket
}

/// Returns `None` if the connection has ended.
pub(crate) fn next_byte(mut socket: &TcpStream) -> Option<u8> {
    let mut byte = [0];
    (socket.read(&mut byte).unwrap() == 1).then_some(byte[0])
}

pub(crate) fn still_echoes(mut socket: &TcpStream) -> bool {
    socket.write_all(b"?").is_ok() && next_byte(socket) == Some(b'?')
}

pub(crate) fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < TIMEOUT, "it did not come about");
        thread::sleep(Duration::from_millis(50));
    }
}

/// Answers `/readyz` over TLS, and is an `echo` to a client that starts with `!`.
pub(crate) struct ApiServer {
    pub(crate) address: SocketAddr,
    pub(crate) status: AtomicU16,
    pub(crate) handshakes: AtomicUsize,
    pub(crate) checks: AtomicUsize,
}

impl ApiServer {
    pub(crate) fn start(name: u8, status: u16) -> Arc<Self> {
        let address = free_address();
        let status = status.into();
        let tls = acceptor();
        let server = Arc::new(Self { address, status, handshakes: 0.into(), checks: 0.into() });
        let shared = Arc::clone(&server);
        serve(address, move |socket| {
            let mut first = [0];
            socket.peek(&mut first)?;
            if first == *b"!" {
                (&socket).read_exact(&mut first)?;
                return greet_and_repeat(&socket, name);
            }
            shared.handshakes.fetch_add(1, Ordering::Relaxed);
            let mut stream = BufReader::new(tls.accept(socket).map_err(io::Error::other)?);
            let mut head = String::new();
            while stream.read_line(&mut head)? > 0 {
                if head.starts_with("GET /readyz ") && head.ends_with("\r\n\r\n") {
                    let status = shared.status.load(Ordering::Relaxed);
                    write!(stream.get_mut(), "HTTP/1.1 {status} X\r\nContent-Length: 2\r\n\r\nok")?;
                    shared.checks.fetch_add(1, Ordering::Relaxed);
                    head.clear();
                }
            }
            Ok(())
        });
        server
    }
}

fn acceptor() -> SslAcceptor {
    let key = PKey::generate_ed25519().unwrap();
    let mut certificate = X509::builder().unwrap();
    let now = Asn1Time::days_from_now(0).unwrap();
    certificate.set_pubkey(&key).unwrap();
    certificate.set_not_before(&now).unwrap();
    certificate.set_not_after(&now).unwrap();
    certificate.sign(&key, MessageDigest::null()).unwrap();
    let mut acceptor = SslAcceptor::mozilla_modern_v5(SslMethod::tls_server()).unwrap();
    acceptor.set_certificate(&certificate.build()).unwrap();
    acceptor.set_private_key(&key).unwrap();
    acceptor.build()
}
