//! `caulk support`.

use std::path::PathBuf;

use caulk_base::Diagnostics;
use caulk_base::output::{Content, Output};
use caulk_engine::{Mode, Proposal, Request, SupportFile};
use clap::Args;

use super::options::{Which, private_file};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Write what a vendor needs to find a fault, as one file of plain text
///
/// It works while the API or some hosts are down. It holds no Secret, and hides their values in logs.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  caulk support -o fault.txt\n  caulk support -o fault.txt --anonymize"
)]
pub(crate) struct Support {
    #[command(flatten)]
    which: Which,

    /// The file to write; a new one gets mode 0600
    #[arg(short, long, value_name = "FILE", value_parser = private_file)]
    output: PathBuf,

    /// Replace the site's names and addresses, each with one alias
    #[arg(long)]
    anonymize: bool,
}

impl Support {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let console = Console::new();
        let cluster = self.which.look_at(&context)?;
        let output = Output::create(&self.output, Content::Secret)?;

        let request = Request::Apply(Box::default());
        let proposal =
            Proposal::new(self.which.look_at(&context)?, request, Mode::Offline, &console);
        let plan = proposal.and_then(|proposal| Ok(super::plan::text(&proposal.report()?)));
        let plan = plan.unwrap_or_else(|errors| errors.to_string());
        let file = SupportFile::gather(&cluster, plan, &console)?;
        let causes: Vec<String> = file.causes().collect();
        output.with_content(file.into_text(self.anonymize).as_bytes())?.finish()?;

        causes.iter().for_each(|cause| terminal::say(&format!("Likely cause: {cause}")));
        terminal::say(&format!(
            "Wrote {}. Read it before it leaves the site.",
            self.output.display()
        ));
        Ok(())
    }
}
