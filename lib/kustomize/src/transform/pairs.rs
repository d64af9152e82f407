//! Labels and annotations.

use caulk_yaml::Node;

use crate::Result;
use crate::config::{Config, add_specs};
use crate::model::{FieldSpec, Labels, Pairs};
use crate::resource::Resources;
use crate::tree::{self, walk::Make};

pub(crate) fn add_pairs(
    resources: &mut Resources,
    pairs: &Pairs,
    specs: &[FieldSpec],
) -> Result<()> {
    if pairs.is_empty() {
        return Ok(());
    }
    let pairs: Vec<_> = pairs.iter().map(|(key, value)| (key, tree::string(value))).collect();
    for resource in resources.iter_mut() {
        let share = |(_, value): &(_, Node)| resource.shared.share(value.clone());
        let values: Vec<Node> = pairs.iter().map(share).collect();
        resource.visit_all(specs, Make::Mapping, &mut |field| {
            let mut pairs = pairs.iter().zip(&values);
            pairs.try_for_each(|((key, _), value)| tree::assign_key(field, key, value.clone()))
        })?;
        resource.spread_shared();
    }
    Ok(())
}

/// The fields that an item of `labels` goes to.
pub(crate) fn label_specs(labels: &Labels, config: &Config) -> Result<Vec<FieldSpec>> {
    let mut specs = labels.fields.clone();
    add_specs(&mut specs, &config.labels)?;
    if labels.include_selectors {
        add_specs(&mut specs, &config.common_labels)?;
        return Ok(specs);
    }
    if labels.include_templates {
        add_specs(&mut specs, &config.template_labels)?;
    }
    add_specs(&mut specs, &[FieldSpec::everywhere("metadata/labels")])?;
    Ok(specs)
}
