//! Whether one host's packets reach a port of another.

use std::collections::BTreeMap;
use std::fmt;
use std::net::{IpAddr, SocketAddr};

use caulk_base::Diagnostic;
use caulk_spec::Program;

use super::Probe;
use crate::NodePaths;
use crate::script::{REACH, Script, VIP};

/// Whether a machine in the host's own subnet has this IPv4 address.
pub struct AddressIsTaken(pub IpAddr);

/// Listens on these sockets for a minute at most. Its answer is `None` where the host cannot.
pub struct StandIn(pub Vec<SocketAddr>);

/// Ends the process of a [`StandIn`].
pub struct DismissStandIn(pub u32);

/// A host with no bash gives no answers.
pub struct Knock(pub Vec<Endpoint>);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Endpoint {
    pub socket: SocketAddr,
    pub is_udp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Response {
    Accepted,
    Refused,
    /// There was no answer, or no route.
    Silent,
}

/// As bash names it below /dev.
impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = if self.is_udp { "udp" } else { "tcp" };
        write!(f, "{protocol}/{}/{}", self.socket.ip(), self.socket.port())
    }
}

impl Probe for AddressIsTaken {
    type Answer = bool;
    const PURPOSE: &'static str = "ask its neighbours";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(VIP).call_with("show_neighbour", [self.0]).program(paths)
    }

    fn parse(&self, output: &str) -> Result<bool, Diagnostic> {
        Ok(output.trim() == "taken")
    }
}

impl Probe for StandIn {
    type Answer = Option<u32>;
    const PURPOSE: &'static str = "listen on its ports";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(REACH).call_with("stand_in", &self.0).program(paths)
    }

    fn parse(&self, output: &str) -> Result<Option<u32>, Diagnostic> {
        Ok(output.trim().parse().ok())
    }
}

impl Probe for DismissStandIn {
    type Answer = ();
    const PURPOSE: &'static str = "free its ports";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(REACH).call_with("dismiss_stand_in", [self.0]).program(paths)
    }

    fn parse(&self, _: &str) -> Result<(), Diagnostic> {
        Ok(())
    }
}

impl Probe for Knock {
    type Answer = BTreeMap<Endpoint, Response>;
    const PURPOSE: &'static str = "try the ports of the other hosts";

    fn program(&self, paths: &NodePaths) -> Program {
        Script::with(REACH).call_with("knock_on_all", &self.0).program(paths)
    }

    fn parse(&self, output: &str) -> Result<Self::Answer, Diagnostic> {
        let lines: BTreeMap<&str, &str> =
            output.lines().filter_map(|it| it.split_once(' ')).collect();
        let response = |endpoint: &Endpoint| match *lines.get(endpoint.to_string().as_str())? {
            "accepted" => Some(Response::Accepted),
            "refused" => Some(Response::Refused),
            _ => Some(Response::Silent),
        };
        Ok(self.0.iter().filter_map(|it| Some((*it, response(it)?))).collect())
    }
}
