//! Lets a job ask the caulk that follows it for something, by running a program.
//!
//! The host gets no login and opens no port. A call waits in the job's folder, so it outlasts a
//! dropped link, and the run that takes the job up again replies to it.

use crate::error::Result;
use crate::host::{Host, absolute};
use crate::job::{self, Exit, Job, JobEvent};
use crate::shell::Script;

const FUNCTIONS: &[&str] = &[include_str!("scripts/calls.sh")];
const CALLER: &str = include_str!("scripts/caller.sh");

pub struct Call {
    pub workdir: String,
    pub arguments: Vec<String>,
}

/// What the program prints, and how it ends.
#[derive(Default)]
pub struct Reply {
    pub status: u8,
    pub stdout: String,
    pub stderr: String,
}

impl Job {
    /// The folder in which [`Host::run_job_with_calls`] puts the program.
    pub fn programs_of(folder: &str) -> String {
        format!("{folder}/bin")
    }
}

impl Host {
    /// As [`Self::run_job`]. Each time that the job runs the program `name`, `answer` replies.
    pub fn run_job_with_calls(
        &mut self,
        job: &Job,
        name: &str,
        answer: &dyn Fn(&Call) -> Reply,
        events: &mut dyn FnMut(JobEvent<'_>),
    ) -> Result<Exit> {
        let in_folder = || -> Result<Script> {
            let functions = [job::FUNCTIONS, FUNCTIONS].concat();
            let mut script = Script::new(format!("serve the job in {}", job.folder), &functions);
            script.call("enter_job", [absolute(&job.folder)?, job::JOB_VERSION]);
            Ok(script)
        };
        self.ask(in_folder()?.call("offer_program", [name, CALLER]))?;
        let mut status = self.start_and_follow(job, events)?;
        while status.starts_with("call.") {
            let request = self.ask(in_folder()?.call("print_request", [&status]))?;
            let request = String::from_utf8_lossy(&request);
            let mut words = request.split_terminator('\0').map(str::to_owned);
            let call = words.next().map(|workdir| Call { workdir, arguments: words.collect() });
            let arguments = call.iter().flat_map(|call| &call.arguments);
            let text = arguments.fold(name.to_owned(), |text, word| text + " " + word);
            events(JobEvent::Called(&text));
            let Reply { status: code, stdout, stderr } =
                call.as_ref().map(answer).unwrap_or_default();
            let [stdout, stderr] = [stdout, stderr].map(|text| text.replace('\0', ""));
            let mut script = in_folder()?;
            script.call("reply", [status, text, code.to_string(), stdout, stderr]);
            status = self.follow(script, &job.folder, events)?;
        }
        Exit::parse(&status)
    }
}
