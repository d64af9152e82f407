//! Bundles, from `bundle create` to `apply --bundle` on the far side of an air gap.

mod air_gap;
mod contents;
mod credentials;
mod desk;
mod launches;
mod media;
mod route;
mod sbom;
mod trust;
mod updates;
