//! Why the loader could not do what it was asked. What the program itself does is an `Outcome`.

/// The result of a step of the loader.
pub type Result<T> = std::result::Result<T, Error>;

/// Why the loader could not run a program.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages say it all")]
pub enum Error {
    #[error("`{image}` {problem}")]
    BadImage { image: String, problem: String },

    #[error("the device `{device}` is not available: {reason}")]
    NoDevice { device: String, reason: String },

    #[error("the grid cannot be launched: {0}")]
    BadGrid(String),

    #[error("{0}")]
    BadConfig(String),

    #[error("the device has no room for {what} ({} MiB){help}", size.div_ceil(1 << 20))]
    NoMemory { what: &'static str, size: u64, help: &'static str },

    #[error("`{name}` {problem}")]
    Entry { name: String, problem: String },

    #[error("the program has ended with status {}{}", .0.status(), .0.messages().iter().flat_map(|message| ["\n", message]).collect::<String>())]
    Ended(crate::Outcome),

    #[error("{call} failed: {reason}")]
    Driver { call: &'static str, reason: String },

    #[error("{action}: {error}")]
    Io { action: String, error: std::io::Error },
}

impl Error {
    pub(crate) fn io<E: Into<std::io::Error>>(action: impl Into<String>) -> impl FnOnce(E) -> Self {
        move |error| Self::Io { action: action.into(), error: error.into() }
    }
}
