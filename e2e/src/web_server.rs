//! An HTTP server on the loopback address whose every answer the test writes, right or wrong.

use std::fmt;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

const TLS_HANDSHAKE: u8 = 0x16;

#[derive(Clone, Debug)]
pub struct WebRequest {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub body: Vec<u8>,
    head: String,
}

impl WebRequest {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(": "));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    /// The request as a proxy passes it on that drops this header.
    #[must_use]
    pub fn without(&self, name: &str) -> Self {
        let is_named = |line: &str| line.to_lowercase().starts_with(&format!("{name}:"));
        let head = self.head.split_inclusive('\n').filter(|line| !is_named(line)).collect();
        Self { head, ..self.clone() }
    }

    /// The answer of the plain HTTP server on this loopback port.
    pub fn forward(&self, port: u16) -> Vec<u8> {
        let mut upstream = TcpStream::connect(("127.0.0.1", port)).expect("the upstream server");
        let head = format!("{}Connection: close\r\n\r\n", self.head);
        upstream.write_all(&[head.as_bytes(), &self.body].concat()).expect("a forwarded request");
        let mut answer = Vec::new();
        upstream.read_to_end(&mut answer).expect("the upstream's answer");
        answer
    }

    fn read(stream: &mut impl BufRead) -> io::Result<Self> {
        let lines = stream.by_ref().lines().map_while(Result::ok).take_while(|it| !it.is_empty());
        let head: String = lines.map(|line| line + "\r\n").collect();
        let [method, target] =
            [0, 1].map(|n| head.split(' ').nth(n).unwrap_or_default().to_owned());
        let mut request = Self { method, target, body: Vec::new(), head };
        let size = request.header("content-length").and_then(|size| size.parse().ok());
        stream.take(size.unwrap_or(0)).read_to_end(&mut request.body).map(|_| request)
    }
}

/// A whole answer. `headers` are lines without their ends.
pub fn reply(status: u16, headers: &[&str], body: impl AsRef<[u8]>) -> Vec<u8> {
    let (body, headers) = (body.as_ref(), headers.iter().map(|it| format!("{it}\r\n")));
    let (size, headers) = (body.len(), headers.collect::<String>());
    let head = format!(
        "HTTP/1.1 {status} Test\r\n{headers}Content-Length: {size}\r\nConnection: close\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}

/// Displays as its address and port. It lasts as long as the suite.
pub struct WebServer {
    address: SocketAddr,
    requests: Arc<Mutex<Vec<WebRequest>>>,
}

impl WebServer {
    /// Each connection gets the bytes of one `answer`, and is closed.
    pub fn start(answer: impl Fn(&WebRequest) -> Vec<u8> + Send + Sync + 'static) -> Self {
        Self::listen(move |request, mut stream| stream.get_mut().write_all(&answer(request)))
    }

    /// A proxy that joins each `CONNECT` to this loopback port, whatever host it asks for.
    pub fn proxy_to(port: u16) -> Self {
        Self::listen(move |_, mut stream| {
            let (upstream, mut client) =
                (TcpStream::connect(("127.0.0.1", port))?, stream.get_ref().try_clone()?);
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
            thread::scope(|scope| {
                scope.spawn(|| {
                    io::copy(&mut &upstream, &mut client).ok();
                    client.shutdown(Shutdown::Write)
                });
                io::copy(&mut stream, &mut &upstream).ok();
                upstream.shutdown(Shutdown::Both)
            })
        })
    }

    pub fn requests(&self) -> Vec<WebRequest> {
        self.requests.lock().expect("the requests").clone()
    }

    fn listen(
        serve: impl Fn(&WebRequest, BufReader<TcpStream>) -> io::Result<()> + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
        let server =
            Self { address: listener.local_addr().expect("its address"), requests: Arc::default() };
        let requests = Arc::clone(&server.requests);
        let converse = Arc::new(move |stream: TcpStream| {
            let mut stream = BufReader::new(stream);
            if stream.fill_buf()?.first() == Some(&TLS_HANDSHAKE) {
                return stream.get_mut().write_all(&reply(400, &[], ""));
            }
            let request = WebRequest::read(&mut stream)?;
            requests.lock().expect("the requests").push(request.clone());
            serve(&request, stream)
        });
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let converse = Arc::clone(&converse);
                thread::spawn(move || converse(stream));
            }
        });
        server
    }
}

impl fmt::Display for WebServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.fmt(f)
    }
}
