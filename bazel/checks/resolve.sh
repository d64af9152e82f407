#!/bin/sh
# Runs in a container with no network, whose name settings it overwrites. A refused connection
# to a closed port shows that ./caulk found the name's address.
set -eu

# Answers every question for an IPv4 address with 127.0.0.1.
perl -MIO::Socket::INET -e '
    $socket = IO::Socket::INET->new(LocalAddr => "127.0.0.1:53", Proto => "udp") or die $!;
    exit if fork;
    while ($socket->recv($query, 512)) {
        ($id, $question) = unpack "n x10 a*", $query;
        $answer = $question =~ /\x00\x01\x00\x01\z/ ? pack("n3 N n C4", 0xc00c, 1, 1, 60, 4, 127, 0, 0, 1) : "";
        $socket->send(pack("n6", $id, 0x8180, 1, $answer ? 1 : 0, 0, 0) . $question . $answer);
    }'
echo "nameserver 127.0.0.1" >/etc/resolv.conf
echo "127.0.0.1 in-hosts.test" >/etc/hosts

# Debian's, Fedora's, and one whose module is installed here, which crashes a plain static glibc.
for services in "files dns" "files myhostname resolve [!UNAVAIL=return] dns" "compat files dns"; do
    echo "hosts: $services" | tee /etc/nsswitch.conf
    for name in in-hosts.test in-dns.test; do
        ./caulk run examples/hello --masters "$name" --port 1 -p unused >output 2>&1 || true
        grep "$name:1: Connection refused" output || { cat output && exit 1; }
    done
done
