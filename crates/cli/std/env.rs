//! The environment. It is read in place until the program changes it, and keeps its order.

pub use super::common::Env;
use crate::{
    ffi::{OsStr, OsString},
    io,
    os::hermit::ffi::OsStrExt,
    sync::nonpoison::Mutex,
    sys::{args::Strings, helpers::run_with_cstr},
};

unsafe extern "C" {
    safe fn __gpu_rt_environment() -> Strings;
}

type Variables = Vec<(OsString, OsString)>;

static CHANGED: Mutex<Option<Variables>> = Mutex::new(None);

fn inherited() -> impl Iterator<Item = (&'static OsStr, &'static OsStr)> {
    __gpu_rt_environment().filter_map(|entry| {
        // A name may start with `=`.
        let equals = entry.iter().skip(1).position(|&byte| byte == b'=')? + 1;
        Some((OsStr::from_bytes(&entry[..equals]), OsStr::from_bytes(&entry[equals + 1..])))
    })
}

fn copy_inherited() -> Variables {
    inherited().map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}

pub fn env() -> Env {
    Env::new(CHANGED.lock().clone().unwrap_or_else(copy_inherited))
}

pub fn getenv(name: &OsStr) -> Option<OsString> {
    match &*CHANGED.lock() {
        Some(all) => all.iter().find(|(own, _)| own == name).map(|(_, value)| value.clone()),
        None => inherited().find(|&(own, _)| own == name).map(|(_, value)| value.to_owned()),
    }
}

/// Refuses what a C string cannot hold, with the error that it gets on the host.
fn check_text(text: &OsStr) -> io::Result<()> {
    run_with_cstr(text.as_bytes(), &|_| Ok(()))
}

fn change(name: &OsStr, edit: impl FnOnce(&mut Variables)) -> io::Result<()> {
    check_text(name)?;
    if name.is_empty() || name.as_bytes().contains(&b'=') {
        return Err(io::Error::from_raw_os_error(hermit_abi::errno::EINVAL));
    }
    edit(CHANGED.lock().get_or_insert_with(copy_inherited));
    Ok(())
}

pub unsafe fn setenv(name: &OsStr, value: &OsStr) -> io::Result<()> {
    check_text(value)?;
    change(name, |all| match all.iter_mut().find(|(own, _)| own == name) {
        Some((_, old)) => value.clone_into(old),
        None => all.push((name.to_owned(), value.to_owned())),
    })
}

pub unsafe fn unsetenv(name: &OsStr) -> io::Result<()> {
    change(name, |all| all.retain(|(own, _)| own != name))
}
