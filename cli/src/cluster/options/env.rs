//! `-e` and its kin.

use caulk_base::Diagnostic;
use caulk_engine::EnvRequest;
use caulk_spec::Assignment;
use caulk_spec::edit::EnvChange;
use clap::Args;

use crate::terminal;

#[derive(Args)]
#[command(next_help_heading = "Env")]
pub(crate) struct SetEnv {
    /// Set a variable for each image, and remember it; a repeated key is a list
    #[arg(short, long, value_name = "KEY=VALUE")]
    env: Vec<Assignment>,

    /// Like -e, for one image
    #[arg(long, num_args = 2, value_names = ["IMAGE", "KEY=VALUE"])]
    image_env: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Env")]
pub(crate) struct EnvOptions {
    #[command(flatten)]
    set: SetEnv,

    /// Set a variable for this run only
    #[arg(long, value_name = "KEY=VALUE")]
    once: Vec<Assignment>,

    /// Forget a remembered variable
    #[arg(long, value_name = "KEY", value_parser = bare_key)]
    unset: Vec<String>,
}

fn bare_key(text: &str) -> Result<String, String> {
    if text.contains(['=', ',']) {
        Err("give one key, with no value".to_owned())
    } else {
        Ok(text.to_owned())
    }
}

impl SetEnv {
    pub(crate) fn request(self) -> EnvRequest {
        let of_image = |[image, text]: &[String; 2]| {
            let assignment = text.parse().unwrap_or_else(|problem| {
                crate::args::misuse(format!("--image-env {image}: {problem}"))
            });
            (image.clone(), assignment)
        };
        let of_images: Vec<(String, Assignment)> =
            self.image_env.as_chunks().0.iter().map(of_image).collect();
        self.env
            .iter()
            .chain(of_images.iter().map(|(_, assignment)| assignment))
            .for_each(look_over);
        let change = EnvChange { set: self.env.into_iter().collect(), unset: Vec::new() };
        EnvRequest { change, of_images, ..EnvRequest::default() }
    }
}

impl EnvOptions {
    pub(crate) fn request(self) -> EnvRequest {
        self.once.iter().for_each(look_over);
        self.once.iter().for_each(|it| terminal::log::never_store(&it.value));
        let mut request = self.set.request();
        if let Some(key) = self.unset.iter().find(|key| request.change.set.contains(key)) {
            crate::args::misuse(format!("{key} is given to both -e and --unset"));
        }
        request.change.unset = self.unset;
        request.once = self.once.into_iter().collect();
        request
    }
}

/// From here on, no message shows the value if it is a credential.
fn look_over(assignment: &Assignment) {
    terminal::MASK.add_variable(&assignment.key, &assignment.value);
    warn_of_commas(assignment);
}

/// sealos reads `-e A=1,B=2` as two variables. A value such as `--set a=1,b=2` is plainly one.
fn warn_of_commas(Assignment { key, value }: &Assignment) {
    let mut parts = value.split(',');
    let is_assignment = |part: &str| part.parse::<Assignment>().is_ok();
    if parts.next().is_some_and(|first| !first.contains('=')) && parts.any(is_assignment) {
        let warning = Diagnostic::warning(format!(
            "{key} is one key, and its value keeps its commas; sealos would split it"
        ));
        terminal::report(&warning.help("for several variables, give -e once for each"));
    }
}
