//! Objects from helm charts.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use crate::Result;
use crate::files::Root;
use crate::model::{HelmChart, HelmGlobals};

/// Renders one chart, and gives its documents.
pub(crate) fn inflate(
    _root: &Root<'_>,
    _globals: &HelmGlobals,
    chart: &HelmChart,
    _warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    Err(Diagnostic::error(format!("cannot render {}: helmCharts is not implemented", chart.name)))
}
