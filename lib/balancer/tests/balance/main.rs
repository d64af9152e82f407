//! The balancer between clients and servers on loopback. `e2e/tests/registry` cuts a server's power.
#![cfg(test)]

mod fixture;

use std::io::{self, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::Ordering;
use std::thread;
use std::time::Duration;

use caulk_balancer::{Event, Health};
use fixture::{
    ApiServer, Running, connect, echo, eventually, free_address, next_byte, serve, still_echoes,
};
use socket2::{Domain, Socket, Type};

fn name_behind(address: SocketAddr) -> Option<u8> {
    next_byte(&connect(address))
}

fn call_api(address: SocketAddr) -> (Option<u8>, TcpStream) {
    let mut socket = connect(address);
    socket.write_all(b"!").unwrap();
    (next_byte(&socket), socket)
}

fn becomes(backend: SocketAddr, health: Health) -> impl Fn(&Event) -> bool {
    move |event| matches!(event, Event::Backend(it, now) if (*it, *now) == (backend, health))
}

fn complains_of(text: &str) -> impl Fn(&Event) -> bool {
    move |event| matches!(event, Event::Trouble(trouble) if trouble.message.contains(text))
}

#[test]
fn a_server_is_used_the_moment_it_listens_and_the_first_is_preferred() {
    let listen = free_address();
    let backends = [free_address(), free_address()];
    let _balancer = Running::start(&[(listen, &backends, "tcp")]);
    assert_eq!(name_behind(listen), None);
    echo(backends[1], b'b');
    assert_eq!(name_behind(listen), Some(b'b'));
    echo(backends[0], b'a');
    eventually(|| name_behind(listen) == Some(b'a'));
    assert!((0..20).all(|_| name_behind(listen) == Some(b'a')));
}

#[test]
fn a_server_that_does_not_answer_a_connect_is_passed_over() {
    let listen = free_address();
    let full = free_address();
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    socket.bind(&full.into()).unwrap();
    socket.listen(0).unwrap();
    let _filling_its_queue = connect(full);
    let balancer = Running::start(&[(listen, &[full, echo(free_address(), b'b')], "tcp")]);
    assert_eq!(name_behind(listen), Some(b'b'));
    balancer.wait_for(becomes(full, Health::Silent));
}

#[test]
fn a_server_that_is_not_ready_gets_no_new_connections_and_at_first_keeps_its_old_ones() {
    let listen = free_address();
    let a = ApiServer::start(b'a', 200);
    let b = ApiServer::start(b'b', 401);
    let balancer = Running::start(&[(listen, &[a.address, b.address], "readyz")]);
    let (name, watch) = call_api(listen);
    assert_eq!(name, Some(b'a'));
    a.status.store(500, Ordering::Relaxed);
    balancer.wait_for(becomes(b.address, Health::Up));
    assert_eq!(call_api(listen).0, Some(b'b'));
    assert!(still_echoes(&watch));
    b.status.store(503, Ordering::Relaxed);
    balancer.wait_for(becomes(b.address, Health::NotReady));
    assert_eq!(call_api(listen).0, Some(b'a'));
}

#[test]
fn a_server_that_stays_unready_loses_its_connections_to_one_that_is_up() {
    let listen = free_address();
    let a = ApiServer::start(b'a', 200);
    let b = ApiServer::start(b'b', 200);
    let _balancer = Running::start(&[(listen, &[a.address, b.address], "readyz")]);
    let (name, watch) = call_api(listen);
    assert_eq!(name, Some(b'a'));
    a.status.store(500, Ordering::Relaxed);
    assert_eq!(next_byte(&watch), None);
    assert_eq!(call_api(listen).0, Some(b'b'));
}

#[test]
fn checks_share_one_connection_and_go_no_further_than_the_first_that_is_up() {
    let a = ApiServer::start(b'a', 403);
    let b = ApiServer::start(b'b', 200);
    let backends = [a.address, b.address];
    let routes = [free_address(), free_address()].map(|listen| (listen, &backends[..], "readyz"));
    let _balancer = Running::start(&routes);
    eventually(|| a.checks.load(Ordering::Relaxed) >= 3);
    assert_eq!([&a, &b].map(|it| it.handshakes.load(Ordering::Relaxed)), [1, 0]);
}

#[test]
fn an_idle_watch_and_a_server_that_is_slow_to_read_outlast_every_timeout() {
    const BYTES: u64 = 32 << 20;
    let slow = serve(free_address(), |socket| {
        thread::sleep(Duration::from_secs(11));
        let heard = io::copy(&mut &socket, &mut io::sink())?;
        write!(&socket, "{heard}")
    });
    let uploads = free_address();
    let watches = free_address();
    let watched = echo(free_address(), b'a');
    let _balancer = Running::start(&[(uploads, &[slow], "readyz"), (watches, &[watched], "tcp")]);
    let mut upload = connect(uploads);
    let watch = connect(watches);
    assert_eq!(next_byte(&watch), Some(b'a'));
    io::copy(&mut io::repeat(7).take(BYTES), &mut upload).unwrap();
    upload.shutdown(Shutdown::Write).unwrap();
    assert_eq!(io::read_to_string(upload).unwrap(), BYTES.to_string());
    assert!(still_echoes(&watch));
}

#[test]
fn bytes_flow_both_ways_at_once_and_each_end_is_passed_on() {
    let listen = free_address();
    let _balancer = Running::start(&[(listen, &[echo(free_address(), b'a')], "tcp")]);
    let sent: Vec<u8> = (0..4_000_000_u32).map(|number| (number % 251) as u8).collect();
    let socket = connect(listen);
    let mut heard = Vec::new();
    thread::scope(|scope| {
        scope.spawn(|| (&socket).write_all(&sent).and_then(|()| socket.shutdown(Shutdown::Write)));
        (&socket).read_to_end(&mut heard).unwrap();
    });
    assert!(heard[1..] == sent);
}

#[test]
fn a_new_file_cuts_only_the_connections_of_what_it_drops() {
    let [first, second, third] = [(); 3].map(|()| free_address());
    let [a, b, c] = b"abc".map(|name| echo(free_address(), name));
    let balancer = Running::start(&[(first, &[a], "tcp"), (second, &[b], "tcp")]);
    let surviving = connect(first);
    let cut = connect(second);
    assert_eq!([&surviving, &cut].map(next_byte), [Some(b'a'), Some(b'b')]);
    balancer.set(&[(first, &[c, a], "tcp"), (third, &[a], "tcp")]);
    balancer.wait_for(|event| matches!(event, Event::Listening(it) if *it == third));
    assert_eq!(next_byte(&cut), None);
    assert!(TcpStream::connect(second).is_err());
    assert!(still_echoes(&surviving));
    assert_eq!(name_behind(third), Some(b'a'));
    eventually(|| name_behind(first) == Some(b'c'));
}

#[test]
fn a_bad_file_changes_nothing_and_a_later_good_one_counts() {
    let listen = free_address();
    let [a, b] = b"ab".map(|name| echo(free_address(), name));
    let balancer = Running::start(&[(listen, &[a], "tcp")]);
    balancer.spoil();
    balancer.wait_for(complains_of("balancer.json"));
    assert_eq!(name_behind(listen), Some(b'a'));
    balancer.set(&[(listen, &[b], "tcp")]);
    eventually(|| name_behind(listen) == Some(b'b'));
}

#[test]
fn a_busy_port_is_taken_once_it_is_free() {
    let listen = free_address();
    let squatter = TcpListener::bind(listen).unwrap();
    let balancer = Running::start(&[(listen, &[echo(free_address(), b'a')], "tcp")]);
    balancer.wait_for(complains_of("in use"));
    drop(squatter);
    balancer.wait_for(|event| matches!(event, Event::Listening(_)));
    assert_eq!(name_behind(listen), Some(b'a'));
}

#[test]
fn clients_past_the_limit_wait_for_their_turn() {
    let listen = free_address();
    let _balancer = Running::with_room(&[(listen, &[echo(free_address(), b'a')], "tcp")], 2);
    let [first, second, mut third] = [(); 3].map(|()| connect(listen));
    assert_eq!([&first, &second].map(next_byte), [Some(b'a'); 2]);
    third.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
    assert_eq!(third.read(&mut [0]).unwrap_err().kind(), io::ErrorKind::WouldBlock);
    drop(first);
    third.set_read_timeout(Some(Duration::from_secs(30))).unwrap();
    assert_eq!(next_byte(&third), Some(b'a'));
}
