//! Error numbers are Linux's, with the kinds and the texts that they have on the host.

use hermit_abi::errno::*;

use crate::{fmt, io::ErrorKind, sys::host};

/// Each call returns its error, so there is never a last one.
pub fn errno() -> i32 {
    0
}

#[inline]
pub fn is_interrupted(errno: i32) -> bool {
    errno == EINTR
}

pub fn format_error(errno: i32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    f.write_str(&host::describe(errno.cast_unsigned().into()))
}

pub fn decode_error_kind(errno: i32) -> ErrorKind {
    match errno {
        EPERM | EACCES => ErrorKind::PermissionDenied,
        ENOENT => ErrorKind::NotFound,
        EIO => ErrorKind::InputOutputError,
        EMFILE | ENFILE => ErrorKind::TooManyOpenFiles,
        EINTR => ErrorKind::Interrupted,
        E2BIG => ErrorKind::ArgumentListTooLong,
        EAGAIN => ErrorKind::WouldBlock,
        ENOMEM => ErrorKind::OutOfMemory,
        EBUSY => ErrorKind::ResourceBusy,
        EEXIST => ErrorKind::AlreadyExists,
        EXDEV => ErrorKind::CrossesDevices,
        ENOTDIR => ErrorKind::NotADirectory,
        EISDIR => ErrorKind::IsADirectory,
        EINVAL => ErrorKind::InvalidInput,
        ETXTBSY => ErrorKind::ExecutableFileBusy,
        EFBIG => ErrorKind::FileTooLarge,
        ENOSPC => ErrorKind::StorageFull,
        ESPIPE => ErrorKind::NotSeekable,
        EROFS => ErrorKind::ReadOnlyFilesystem,
        EMLINK => ErrorKind::TooManyLinks,
        EPIPE => ErrorKind::BrokenPipe,
        EDEADLK => ErrorKind::Deadlock,
        ENAMETOOLONG => ErrorKind::InvalidFilename,
        ENOSYS | EOPNOTSUPP => ErrorKind::Unsupported,
        ENOTEMPTY => ErrorKind::DirectoryNotEmpty,
        ELOOP => ErrorKind::FilesystemLoop,
        EADDRINUSE => ErrorKind::AddrInUse,
        EADDRNOTAVAIL => ErrorKind::AddrNotAvailable,
        ENETDOWN => ErrorKind::NetworkDown,
        ENETUNREACH => ErrorKind::NetworkUnreachable,
        ECONNABORTED => ErrorKind::ConnectionAborted,
        ECONNRESET => ErrorKind::ConnectionReset,
        ENOTCONN => ErrorKind::NotConnected,
        ETIMEDOUT => ErrorKind::TimedOut,
        ECONNREFUSED => ErrorKind::ConnectionRefused,
        EHOSTUNREACH => ErrorKind::HostUnreachable,
        EINPROGRESS => ErrorKind::InProgress,
        ESTALE => ErrorKind::StaleNetworkFileHandle,
        EDQUOT => ErrorKind::QuotaExceeded,
        _ => ErrorKind::Uncategorized,
    }
}
