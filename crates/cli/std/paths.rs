//! The program's folders, and lists of paths, by the rules of the Linux host.

use crate::{
    env,
    error::Error,
    ffi::{OsStr, OsString},
    fmt, fs, io,
    os::hermit::ffi::OsStrExt,
    path::{self, Path, PathBuf},
    sync::OnceLock,
    sys::{abi::Op, host::Request},
};

const SEPARATOR: u8 = b':';

pub fn getcwd() -> io::Result<PathBuf> {
    Request::new(Op::CurrentDir).read_path()
}

pub fn chdir(path: &Path) -> io::Result<()> {
    // A relative one would mean another file from here on.
    program_path();
    Request::new(Op::SetCurrentDir).path(path).run()
}

/// The file that the loader was asked to run, which it passes as the first argument.
fn program_path() -> Option<&'static Path> {
    static PATH: OnceLock<Option<PathBuf>> = OnceLock::new();
    PATH.get_or_init(|| path::absolute(env::args_os().next()?).ok()).as_deref()
}

pub fn current_exe() -> io::Result<PathBuf> {
    fs::canonicalize(program_path().ok_or(io::ErrorKind::NotFound)?)
}

pub fn temp_dir() -> PathBuf {
    env::var_os("TMPDIR").unwrap_or("/tmp".into()).into()
}

pub fn home_dir() -> Option<PathBuf> {
    match env::var_os("HOME") {
        Some(home) if !home.is_empty() => Some(home.into()),
        _ => Request::new(Op::HomeDir).read_path().ok(),
    }
}

/// What is left of a list, unless its last path has been taken.
pub struct SplitPaths<'a>(Option<&'a [u8]>);

pub fn split_paths(list: &OsStr) -> SplitPaths<'_> {
    SplitPaths(Some(list.as_bytes()))
}

impl Iterator for SplitPaths<'_> {
    type Item = PathBuf;

    fn next(&mut self) -> Option<PathBuf> {
        let mut pieces = self.0?.splitn(2, |&byte| byte == SEPARATOR);
        let first = pieces.next()?;
        self.0 = pieces.next();
        Some(OsStr::from_bytes(first).into())
    }
}

pub fn join_paths(
    paths: impl Iterator<Item = impl AsRef<OsStr>>,
) -> Result<OsString, JoinPathsError> {
    let paths: Vec<_> = paths.collect();
    let paths: Vec<_> = paths.iter().map(|path| path.as_ref().as_bytes()).collect();
    if paths.iter().any(|path| path.contains(&SEPARATOR)) {
        return Err(JoinPathsError);
    }
    Ok(OsStr::from_bytes(&paths.join(&SEPARATOR)).to_owned())
}

#[derive(Debug)]
pub struct JoinPathsError;

impl fmt::Display for JoinPathsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The host's text, which programs may compare.
        f.write_str("path segment contains separator `:`")
    }
}

impl Error for JoinPathsError {}
