//! The TCP ports that a node listens on.

/// The API server's, unless `localAPIEndpoint.bindPort` names another.
pub const API: u16 = 6443;
/// The balancer cannot use the API server's own port, since masters run both.
pub const BALANCER: u16 = 6444;
pub const KUBELET_API: u16 = 10250;
/// For health checks, and for the API server.
pub const KUBELET: [u16; 2] = [10248, KUBELET_API];
pub const CONTROLLER_MANAGER: u16 = 10257;
pub const SCHEDULER: u16 = 10259;
pub const ETCD_CLIENT: u16 = 2379;
pub const ETCD_PEER: u16 = 2380;
/// For clients, for peers and for metrics.
pub const ETCD: [u16; 3] = [ETCD_CLIENT, ETCD_PEER, 2381];
