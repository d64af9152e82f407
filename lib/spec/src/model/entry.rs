//! One image of a cluster, with what it is run with.

use caulk_image::Reference;
use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Command, Env, is_default};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct Entry {
    /// The image's name in the store.
    #[schemars(with = "String")]
    pub name: Spanned<Reference>,
    /// Tells apart two entries of one image. The default is its name without registry or tag.
    #[serde(default, skip_serializing_if = "is_default")]
    pub id: Option<String>,
    /// For a rootfs: those of earlier versions, through which an upgrade reaches this one.
    #[serde(default, skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<String>")]
    pub via: Vec<Spanned<Reference>>,
    /// Variables for this image alone.
    #[serde(default)]
    pub env: Env,
    /// A program and its arguments, to run without a shell in place of the image's command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: Vec<String>,
    /// Shell lines to run in place of the image's command.
    #[serde(default, skip_serializing_if = "is_default")]
    pub cmds: Vec<String>,
    /// Exactly the applications to launch from this image, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub apps: Option<Vec<String>>,
}

/// An image's name, or that with settings.
#[derive(JsonSchema)]
#[schemars(untagged, rename = "Image")]
#[expect(dead_code, reason = "only the schema is made from it")]
pub(super) enum Written {
    Name(String),
    Entry(Box<Entry>),
}

impl Entry {
    pub fn new(name: Reference) -> Self {
        let command = Vec::new();
        let cmds = Vec::new();
        let via = Vec::new();
        Self { name: name.into(), id: None, via, env: Env::default(), command, cmds, apps: None }
    }

    /// The name that identifies the entry from one version of the image to the next.
    pub fn id(&self) -> &str {
        self.id.as_deref().unwrap_or_else(|| self.name.repository())
    }

    /// Validates an id, which names a folder on the hosts.
    pub fn check_id(id: &str) -> Result<(), String> {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || "._-/".contains(c);
        if id.starts_with(|c: char| c.is_ascii_alphanumeric()) && id.chars().all(is_plain) {
            return Ok(());
        }
        Err(format!(
            "{id:?} cannot be an id; start with a letter or digit, and go on with those, `.`, `_`, `-` or `/`"
        ))
    }

    /// Whether `name`, as a user typed it, means this entry.
    pub fn answers_to(&self, name: &str) -> bool {
        self.id() == name || name.parse().is_ok_and(|name: Reference| name == *self.name)
    }

    /// The command that the user gave.
    pub fn own_command(&self) -> Option<Command> {
        let both = [Command::Argv(self.command.clone()), Command::Lines(self.cmds.clone())];
        both.into_iter().find(|command| !command.is_empty())
    }

    pub fn set_command(&mut self, command: Option<Command>) {
        (self.command, self.cmds) = match command {
            Some(Command::Argv(words)) => (words, Vec::new()),
            Some(Command::Lines(lines)) => (Vec::new(), lines),
            None => (Vec::new(), Vec::new()),
        };
    }
}
