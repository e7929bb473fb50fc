//! I/O errors, with the kinds and texts that `std` gives them on the host.

use alloc::boxed::Box;
use core::fmt;

use gpu_rt_abi::call::Op;

use crate::channel::Request;

macro_rules! kinds {
    ($($kind:ident $text:literal $($errno:literal)*,)*) => {
        /// The general cause of an [`Error`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind {
            $(#[doc = concat!("Prints as \"", $text, "\".")] $kind,)*
        }

        impl ErrorKind {
            fn of(errno: i32) -> Self {
                match errno {
                    $($($errno => Self::$kind,)*)*
                    _ => Self::Uncategorized,
                }
            }
        }

        impl fmt::Display for ErrorKind {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(match self {
                    $(Self::$kind => $text,)*
                })
            }
        }
    };
}

// Each kind, its text, and the Linux error numbers that have it.
kinds! {
    NotFound "entity not found" 2,
    PermissionDenied "permission denied" 1 13,
    ConnectionReset "connection reset" 104,
    BrokenPipe "broken pipe" 32,
    AlreadyExists "entity already exists" 17,
    WouldBlock "operation would block" 11,
    NotADirectory "not a directory" 20,
    IsADirectory "is a directory" 21,
    DirectoryNotEmpty "directory not empty" 39,
    ReadOnlyFilesystem "read-only filesystem or storage medium" 30,
    FilesystemLoop "filesystem loop or indirection limit (e.g. symlink loop)" 40,
    StaleNetworkFileHandle "stale network file handle" 116,
    InvalidInput "invalid input parameter" 22,
    InvalidData "invalid data",
    TimedOut "timed out" 110,
    WriteZero "write zero",
    StorageFull "no storage space" 28,
    NotSeekable "seek on unseekable file" 29,
    QuotaExceeded "quota exceeded" 122,
    FileTooLarge "file too large" 27,
    ResourceBusy "resource busy" 16,
    ExecutableFileBusy "executable file busy" 26,
    InvalidFilename "invalid filename" 36,
    Interrupted "operation interrupted" 4,
    Unsupported "unsupported" 38 95,
    UnexpectedEof "unexpected end of file",
    OutOfMemory "out of memory" 12,
    Other "other error",
    Uncategorized "uncategorized error",
}

/// Why an I/O operation failed.
pub struct Error(Cause);

enum Cause {
    Os(i32),
    Kind(ErrorKind),
    Custom(ErrorKind, Box<dyn core::error::Error + Send + Sync>),
}

impl Error {
    /// An error of `kind` that prints as `error`.
    pub fn new(
        kind: ErrorKind,
        error: impl Into<Box<dyn core::error::Error + Send + Sync>>,
    ) -> Self {
        Self(Cause::Custom(kind, error.into()))
    }

    /// An error of the kind [`ErrorKind::Other`].
    pub fn other(error: impl Into<Box<dyn core::error::Error + Send + Sync>>) -> Self {
        Self::new(ErrorKind::Other, error)
    }

    /// The error that the host's `errno` stands for.
    #[inline]
    pub fn from_raw_os_error(errno: i32) -> Self {
        Self(Cause::Os(errno))
    }

    /// The host's `errno`, if the error came from there.
    pub fn raw_os_error(&self) -> Option<i32> {
        if let Cause::Os(errno) = self.0 { Some(errno) } else { None }
    }

    /// The general cause.
    pub fn kind(&self) -> ErrorKind {
        match self.0 {
            Cause::Os(errno) => ErrorKind::of(errno),
            Cause::Kind(kind) | Cause::Custom(kind, _) => kind,
        }
    }
}

/// Hands the host's text for a negated answer to `show`, without the heap, which may be full.
pub fn describe<T>(code: u64, show: impl FnOnce(&str) -> T) -> T {
    let mut buffer = [0; 256];
    let len = Request::new(Op::Describe).args(code, 0).read(&mut buffer).unwrap_or(0);
    show(buffer[..len].utf8_chunks().next().map_or("", |chunk| chunk.valid()))
}

impl From<ErrorKind> for Error {
    fn from(kind: ErrorKind) -> Self {
        Self(Cause::Kind(kind))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Os(errno) => {
                describe(*errno as u64, |text| write!(f, "{text} (os error {errno})"))
            }
            Cause::Kind(kind) => kind.fmt(f),
            Cause::Custom(_, error) => error.fmt(f),
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Os(errno) => describe(*errno as u64, |text| {
                write!(f, "Os {{ code: {errno}, kind: {:?}, message: {text:?} }}", self.kind())
            }),
            Cause::Kind(kind) => write!(f, "Kind({kind:?})"),
            Cause::Custom(kind, error) => {
                write!(f, "Custom {{ kind: {kind:?}, error: {error:?} }}")
            }
        }
    }
}

impl core::error::Error for Error {}
