//! Builds a list of arguments for helm.

/// helm's flags that every one of its commands takes.
const GLOBAL: [&str; 5] =
    ["--kube", "--burst-limit", "--qps", "--registry-config", "--repository-"];

#[derive(Default)]
pub(in crate::run) struct Words(pub(in crate::run) Vec<String>);

impl Words {
    pub(in crate::run) fn of(words: &[&str]) -> Self {
        Self(words.iter().map(|word| (*word).to_owned()).collect())
    }

    /// Splits arguments that the user gave as text. As in helmfile, every space separates two
    /// words.
    pub(in crate::run) fn given<'a>(texts: impl IntoIterator<Item = &'a String>) -> Self {
        Self(
            texts.into_iter().flat_map(|text| text.split_whitespace()).map(str::to_owned).collect(),
        )
    }

    /// The arguments of a flag, or without those the `usual` ones.
    pub(in crate::run) fn given_or(flag: &String, usual: &[String]) -> Self {
        if flag.is_empty() { Self::given(usual) } else { Self::given([flag]) }
    }

    pub(in crate::run) fn switch(mut self, flag: &str, is_on: bool) -> Self {
        self.0.extend(is_on.then(|| flag.to_owned()));
        self
    }

    /// An empty value adds nothing.
    pub(in crate::run) fn value(mut self, flag: &str, value: &str) -> Self {
        if !value.is_empty() {
            self.0.extend([flag, value].map(str::to_owned));
        }
        self
    }

    pub(in crate::run) fn values(self, flag: &str, values: &[String]) -> Self {
        values.iter().fold(self, |words, value| words.value(flag, value))
    }

    /// Zero adds nothing.
    pub(in crate::run) fn timeout(self, seconds: i64) -> Self {
        if seconds == 0 { self } else { self.value("--timeout", &format!("{seconds}s")) }
    }

    pub(in crate::run) fn and(mut self, more: impl AsRef<[String]>) -> Self {
        self.0.extend_from_slice(more.as_ref());
        self
    }

    /// Each flag, with the words that follow it.
    pub(in crate::run) fn flags(&self) -> impl Iterator<Item = &[String]> {
        let is_flag = |word: &str| word.starts_with('-') && word.parse::<i64>().is_err();
        self.0.chunk_by(move |_, next| !is_flag(next))
    }

    /// Keeps only the flags that say how to reach the cluster or a repository.
    pub(in crate::run) fn global(&self) -> Self {
        let is_global = |flag: &str| {
            GLOBAL.iter().any(|start| flag.starts_with(start))
                && !flag.starts_with("--kube-version")
        };
        Self(self.flags().filter(|flag| is_global(&flag[0])).flatten().cloned().collect())
    }
}

impl AsRef<[String]> for Words {
    fn as_ref(&self) -> &[String] {
        &self.0
    }
}
