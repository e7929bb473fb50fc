//! Ending the program.

use core::{convert::Infallible, fmt::Debug};

use crate::sys;

/// Runs the [`atexit`] handlers and the destructors, and ends the program with `code`.
///
/// Any thread may call this while others still run; they go on until the handlers are done. The
/// first call wins, and any later one ends only its own thread.
pub fn exit(code: i32) -> ! {
    sys::exit(code)
}

/// Ends the program with status 134. Earlier output is delivered, and no handlers run.
pub fn abort() -> ! {
    sys::abort()
}

/// Has `handler` run once when the program exits. The handlers run newest first.
pub fn atexit(handler: extern "C" fn()) {
    sys::atexit(handler);
}

/// A status that `main` can return.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ExitCode(u8);

impl ExitCode {
    /// The status 0.
    pub const SUCCESS: Self = Self(0);
    /// The status 1.
    pub const FAILURE: Self = Self(1);
}

impl From<u8> for ExitCode {
    fn from(code: u8) -> Self {
        Self(code)
    }
}

/// What `main` may return.
#[diagnostic::on_unimplemented(
    message = "`main` cannot return `{Self}`",
    label = "not an exit status",
    note = "return `()`, an integer, an `ExitCode`, or a `Result` of one of those"
)]
pub trait Termination {
    /// The thread's part of the exit code. The shell sees the low eight bits.
    fn report(self) -> i32;
}

impl Termination for () {
    fn report(self) -> i32 {
        0
    }
}

impl Termination for Infallible {
    fn report(self) -> i32 {
        match self {}
    }
}

impl Termination for ExitCode {
    fn report(self) -> i32 {
        self.0.into()
    }
}

impl<T: Termination, E: Debug> Termination for Result<T, E> {
    fn report(self) -> i32 {
        self.map_or_else(
            |error| {
                crate::io::Write::write_fmt(
                    &mut crate::io::stderr(),
                    format_args!("Error: {error:?}\n"),
                )
                .ok();
                1
            },
            T::report,
        )
    }
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Termination for $integer {
            fn report(self) -> i32 {
                self as i32
            }
        }
    )*};
}
integers!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);
