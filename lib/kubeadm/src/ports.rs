//! The TCP ports that a node listens on.

/// The API server's, unless `localAPIEndpoint.bindPort` names another.
pub const API: u16 = 6443;
/// The balancer cannot use the API server's own port, since masters run both.
pub const BALANCER: u16 = 6444;
pub const KUBELET: [u16; 2] = [10248, 10250];
pub const CONTROLLER_MANAGER: u16 = 10257;
pub const SCHEDULER: u16 = 10259;
pub const ETCD_PEER: u16 = 2380;
/// For clients, for peers and for metrics.
pub const ETCD: [u16; 3] = [2379, ETCD_PEER, 2381];
