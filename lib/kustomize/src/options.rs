//! What a build may do, and how its output is arranged.

use caulk_base::Limits;

/// The settings of a [`Kustomizer`](crate::Kustomizer). The default is that of `kustomize build`.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Which files a kustomization may name.
    pub load_restrictions: LoadRestrictions,
    /// The order of the output, unless the kustomization has `sortOptions`.
    pub order: Order,
    /// Whether every object gets the label `app.kubernetes.io/managed-by`.
    pub managed_by_label: bool,
    /// Bounds on the size and depth of the input.
    pub limits: Limits,
}

/// Which files a kustomization may name. Its bases and components may always lie elsewhere.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum LoadRestrictions {
    /// Only those in or below its own folder, once symbolic links are followed.
    #[default]
    RootOnly,
    /// Any file. A kustomization from a git repository is still confined to its folder.
    None,
}

/// The order of the objects in the output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Order {
    /// By kind, so that what others depend on comes first, and then by name.
    #[default]
    Legacy,
    /// As they were read and generated.
    Input,
}
