use std::net::IpAddr;

use super::*;

const OUTPUT: &str = "
#clock
1010.%N
#folders
/srv/my data/caulk\t/srv/my data\tmy disk 1000 400 600 40% /srv/my data
/srv/mystery\t/srv\t
#hostname
Edge-1
#x86-flags
 fpu sse2
#meminfo
MemTotal:        2048 kB
#swaps
Filename Type Size Used Priority
/swap.img file 1024 0 -2
#cgroups
#subsys_name\thierarchy\tnum_cgroups\tenabled
cpu\t2\t1\t1
memory\t0\t1\t0
pids\t0\t1\t1
#filesystems
nodev\toverlay
#mounts
/dev/a / ext4 ro 0 0
/dev/b /srv/my\\040data ext4 rw 0 0
/dev/c /srv/my\\040data ext4 rw,noexec 0 0
cgroup2 /sys/fs/cgroup/unified cgroup2 rw 0 0
#fib
  |-- 127.0.0.1
     /32 host LOCAL
  |-- 192.0.2.0
     /24 link UNICAST
  |-- 192.0.2.7
     /32 host LOCAL
  |-- 198.51.100.7
     /24 link UNICAST
     /32 host LOCAL
#routes
Iface Destination Gateway Flags RefCnt Use Metric Mask MTU Window IRTT
eth0 00000000 010200C0 0003 0 0 200 00000000 0 0 0
eth1 00000000 016433C6 0003 0 0 100 00000000 0 0 0
eth0 000200C0 00000000 0001 0 0 0 00FFFFFF 0 0 0
eth1 006433C6 00000000 0001 0 0 0 00FFFFFF 0 0 0
#inet6
20010db8000000000000000000000007 02 40 00 80 eth0
fe800000000000000000000000000007 02 40 20 80 eth0
#ufw
# Set to yes to start on boot.
ENABLED=no
#listeners
00000000:0016
00000000000000000000000000000000:192B
#filter
\t\ttype filter hook input priority filter; policy drop;
";

fn ip(text: &str) -> IpAddr {
    text.parse().unwrap()
}

#[test]
fn the_kernels_tables_are_read() {
    let survey = Survey::parse(OUTPUT, 1000.0, 1002.0);
    assert_eq!(survey.hostname, "Edge-1");
    assert_eq!(survey.clock, Some(Clock { least: 8.0, most: 11.0 }));
    assert_eq!((survey.memory, survey.cpus), (Some(2 << 20), None));
    assert_eq!(survey.x86_flags, ["fpu", "sse2"].map(str::to_owned).into());
    assert_eq!(survey.swaps, ["/swap.img"]);
    assert_eq!((survey.has_cgroup_v2, survey.controllers), (false, ["cpu".to_owned()].into()));
    assert!(survey.modules.contains("overlay"));
    assert_eq!((survey.firewall, survey.drops_input), (None, true));

    let network = survey.network;
    assert_eq!(network.addresses, ["192.0.2.7", "198.51.100.7", "2001:db8::7"].map(ip).into());
    assert_eq!(network.source, Some(ip("198.51.100.7")));
    assert_eq!(network.links[0], ("192.0.2.0/24".parse().unwrap(), "eth0".to_owned()));
    assert_eq!(network.ports, [22, 6443].into());
}

#[test]
fn a_folder_lies_on_the_last_of_the_deepest_mounts() {
    let folders = Survey::parse(OUTPUT, 0.0, 0.0).folders;
    let space = Some(Space { size: 1_024_000, free: 614_400 });
    assert_eq!(
        folders["/srv/my data/caulk"],
        Folder { mount_point: "/srv/my data".into(), is_noexec: true, is_read_only: false, space }
    );
    assert_eq!(
        folders["/srv/mystery"],
        Folder { mount_point: "/".into(), is_read_only: true, ..Folder::default() }
    );
}

#[test]
fn only_rules_that_would_catch_pods_count() {
    let output = r#"
#source-filters
-A ts-input -s 100.64.0.0/10 ! -i tailscale0 -j DROP
-A INPUT -s 10.0.0.0/8 -i eth0 -j DROP
-A INPUT ! -s 10.1.0.0/16 -j DROP
-A INPUT -s 10.2.0.0/16 -p tcp -m tcp --dport 22 -j REJECT
        iifname != "tailscale0*" ip saddr 100.65.0.0/16 counter packets 0 bytes 0 drop
        ip saddr != 10.3.0.0/16 drop
#tables
100.100.100.100 dev tailscale0 table 52
default via 192.0.2.1 dev eth1 table 7
#rules
0:	from all lookup local
100:	from all to 10.4.0.0/16 lookup 7
101:	from all to 10.5.0.0/16 lookup main
"#;
    let network = Survey::parse(output, 0.0, 0.0).network;
    assert_eq!(network.dropped, ["100.64.0.0/10", "100.65.0.0/16"].map(|it| it.parse().unwrap()));
    let diverted: Vec<String> = network.diverted.iter().map(|it| it.0.to_string()).collect();
    assert_eq!(diverted, ["100.100.100.100/32", "10.4.0.0/16"]);
}

#[test]
fn the_kernels_own_choice_of_a_source_address_wins() {
    let output = format!("{OUTPUT}#source\n203.0.113.1 via 192.0.2.1 dev eth0 src 192.0.2.7 uid 0");
    assert_eq!(Survey::parse(&output, 0.0, 0.0).network.source, Some(ip("192.0.2.7")));
}
