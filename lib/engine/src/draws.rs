//! Keeps what a Clusterfile's templates drew, so that the file loads to the same Spec next time.

use caulk_spec::Draws;

use crate::Cluster;

impl Cluster<'_> {
    /// What repeats the random values and times of earlier loadings. A new cluster has had none.
    pub fn draws(&self) -> Option<Draws> {
        let (seed, times) = (&self.credentials.template_seed, &self.record.template_times);
        (!self.record.is_new()).then(|| Draws::new(seed.clone(), times.clusterfile.clone()))
    }

    /// `draws` served the loading of the file that is about to be applied.
    #[must_use]
    pub fn with_draws(mut self, draws: Option<&Draws>) -> Self {
        if let Some(draws) = draws {
            self.record.template_times.clusterfile = draws.times();
            if self.record.is_new() {
                draws.seed().clone_into(&mut self.credentials.template_seed);
            }
        }
        self
    }
}
