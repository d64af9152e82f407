//! Renders a request's apps, and makes no plan.

use caulk_base::Diagnostics;
use caulk_plan::rendered::{self, Rendered};

use crate::{Cluster, Observer, Proposal, Request};

impl<'a> Proposal<'a> {
    /// It asks no host, and writes nothing.
    pub fn render(
        cluster: Cluster<'a>,
        request: Request,
        observer: &dyn Observer,
    ) -> Result<Rendered, Diagnostics> {
        Ok(rendered::render(Self::unplanned(cluster, request, observer)?.inputs())?)
    }
}
