//! Calls every stable function of `std::fs`, in an empty current folder.

use std::{
    ffi::OsStr,
    fs::{self, DirBuilder, File, FileTimes, Metadata, OpenOptions, TryLockError},
    io::{self, IoSlice, IoSliceMut, IsTerminal, SeekFrom, prelude::*},
    os::fd::{AsFd, FromRawFd, IntoRawFd, OwnedFd},
    path::{self, Path},
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use plain::{attempt, pattern, show};

fn main() -> io::Result<()> {
    whole_files();
    options();
    positions()?;
    descriptors()?;
    attributes()?;
    locks()?;
    links()?;
    folders()
}

fn describe(file: Metadata) -> (Option<u64>, [bool; 4]) {
    let kind = file.file_type();
    assert_eq!(
        [kind.is_file(), kind.is_dir(), kind.is_symlink()],
        [file.is_file(), file.is_dir(), file.is_symlink()]
    );
    let flags = [file.is_file(), file.is_dir(), file.is_symlink(), file.permissions().readonly()];
    ((!file.is_dir()).then_some(file.len()), flags)
}

fn whole_files() {
    // SAFETY: on both platforms, any bytes are an `OsStr`.
    let not_unicode = unsafe { OsStr::from_encoded_bytes_unchecked(b"caf\xe9") };
    attempt! {
        fs::write("text", "grüße\n");
        fs::read_to_string("text");
        fs::write(not_unicode, [0xff, 0]);
        fs::read(not_unicode);
        fs::read_to_string(not_unicode);
        fs::read("missing");
        fs::read("");
        fs::read(".");
        fs::read("text/below");
        fs::read("nul\0byte");
        fs::read("long".repeat(100));
        fs::read("long".repeat(5000));
        fs::read("/proc/self/comm").map(|name| name.ends_with(b"\n"));
        fs::write("missing/file", "");
        fs::write("/dev/full", "no room");
        fs::exists("text");
        fs::exists("missing");
        fs::exists("text/below");
        fs::copy("text", "copy");
        fs::copy(".", "copy");
        fs::copy("missing", "copy");
        fs::rename("copy", "moved");
        fs::rename("copy", "moved");
        fs::read_to_string("moved");
        fs::remove_file("moved");
        fs::remove_file("moved");
        fs::remove_file(".");
    }
    // These take the mailbox, the ring and the copy engine, with one buffer and with several.
    for len in [0, 1, 4096, 4097, (2 << 20) + 5] {
        let bytes = pattern(len);
        attempt! {
            fs::write("sized", &bytes).and_then(|()| fs::read("sized")).map(|read| read == bytes);
        }
    }
}

fn options() {
    for exists in [false, true] {
        for bits in 0..64 {
            let _ = if exists { fs::write("opened", "old") } else { fs::remove_file("opened") };
            let bit = |index: u32| bits >> index & 1 == 1;
            let mut options = OpenOptions::new();
            options.read(bit(0)).write(bit(1)).append(bit(2));
            options.truncate(bit(3)).create(bit(4)).create_new(bit(5));
            print!("{exists} {bits:06b} ");
            attempt! {
                options.open("opened").and_then(|mut file| file.write(b"n"));
                fs::read_to_string("opened");
            }
        }
    }
    attempt! {
        File::create_new("opened").map(drop);
        File::create("opened").and_then(|mut file| file.read(&mut [0]));
    }
}

fn positions() -> io::Result<()> {
    let mut file = File::options().read(true).write(true).create_new(true).open("positions")?;
    let (mut head, mut tail, mut rest) = ([0; 2], [0; 3], Vec::new());
    attempt! {
        file.write_vectored(&[IoSlice::new(b""), IoSlice::new(b"0123"), IoSlice::new(b"456789")]);
        file.stream_position();
        file.seek(SeekFrom::Start(1));
        file.read_vectored(&mut [IoSliceMut::new(&mut head), IoSliceMut::new(&mut tail)]);
        file.seek(SeekFrom::Current(-2));
        file.write(b"x");
        file.seek(SeekFrom::End(2));
        file.write_all(b"end");
        file.flush();
        file.seek(SeekFrom::Current(-99));
        file.seek(SeekFrom::Start(u64::MAX));
        file.read_exact(&mut [0]);
        file.rewind();
        file.read_to_end(&mut rest);
        file.set_len(3);
        file.set_len(5);
        file.set_len(u64::MAX);
        file.sync_all();
        file.sync_data();
        fs::read("positions");
        File::open("positions")?.set_len(0);
    }
    show! { (head, tail, rest); file.is_terminal(); }
    Ok(())
}

fn descriptors() -> io::Result<()> {
    let mut first = File::create("shared")?;
    let mut second = first.try_clone()?;
    let third = first.as_fd().try_clone_to_owned()?;
    first.write_all(b"one ")?;
    second.write_all(b"two ")?;
    drop((first, OwnedFd::from(second)));
    // SAFETY: the descriptor has just been given up.
    unsafe { File::from_raw_fd(File::from(third).into_raw_fd()) }.write_all(b"three")?;
    attempt! { fs::read_to_string("shared"); }
    Ok(())
}

fn attributes() -> io::Result<()> {
    let file = File::create("attributes")?;
    let since_epoch = |time: io::Result<SystemTime>| {
        time.map(|time| time.duration_since(UNIX_EPOCH).map_err(|before| before.duration()))
    };
    let is_recent = |time: SystemTime| time.elapsed().is_ok_and(|age| age.as_secs() < 3600);
    let shift = Duration::new(1_000_000, 250_000_000);
    let mut permissions = file.metadata()?.permissions();
    permissions.set_readonly(true);
    attempt! {
        file.metadata()?.modified().map(is_recent);
        file.metadata()?.created().map(is_recent).map_err(|error| error.kind().into());
        file.set_times(FileTimes::new().set_accessed(UNIX_EPOCH + shift).set_modified(UNIX_EPOCH));
        file.set_modified(UNIX_EPOCH - shift);
        since_epoch(fs::metadata("attributes")?.accessed());
        since_epoch(fs::metadata("attributes")?.modified());
        file.set_permissions(permissions.clone());
        file.metadata().map(describe);
        file.metadata().map(|file| file.permissions() == permissions);
        fs::set_permissions("missing", permissions.clone());
    }
    #[expect(clippy::permissions_set_readonly_false, reason = "that is what is tested")]
    permissions.set_readonly(false);
    attempt! {
        fs::set_permissions("attributes", permissions);
        fs::metadata("attributes").map(describe);
        fs::metadata(".").map(describe);
        fs::metadata("/dev/null").map(describe);
        fs::metadata("missing").map(describe);
    }
    Ok(())
}

fn locks() -> io::Result<()> {
    let (first, second) = (File::create("lock")?, File::open("lock")?);
    let taken = |result| match result {
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
        Ok(()) => Ok(true),
    };
    attempt! {
        first.lock();
        taken(second.try_lock_shared());
        first.unlock();
        first.lock_shared();
        taken(second.try_lock());
        taken(second.try_lock_shared());
    }
    drop(first);
    attempt! { taken(second.try_lock()); }
    Ok(())
}

#[expect(deprecated, reason = "`soft_link` is the only portable way to make one")]
fn links() -> io::Result<()> {
    let here = fs::canonicalize(".")?;
    let inside = |path: path::PathBuf| path.strip_prefix(&here).map(Path::to_owned);
    attempt! {
        fs::hard_link("text", "hard");
        fs::hard_link("text", "hard");
        fs::read_to_string("hard");
        fs::soft_link("text", "soft");
        fs::soft_link("loop", "loop");
        fs::soft_link("far/".repeat(500), "far");
        fs::read_link("soft");
        fs::read_link("far").map(|target| target.components().count());
        fs::read_link("text");
        fs::metadata("soft").map(describe);
        fs::symlink_metadata("soft").map(describe);
        fs::symlink_metadata("missing").map(describe);
        fs::read("loop");
        fs::canonicalize("./soft").map(inside);
        fs::canonicalize("far");
        path::absolute("./soft").map(inside);
    }
    Ok(())
}

fn folders() -> io::Result<()> {
    attempt! {
        fs::create_dir("a");
        fs::create_dir("a");
        fs::create_dir("b/c");
        fs::create_dir_all("a/b/c");
        DirBuilder::new().recursive(true).create("a/b/c/d");
        DirBuilder::new().create("text/e");
        fs::remove_dir("a");
        fs::remove_dir("a/b/c/d");
        fs::read_dir("a/b/c").map(Iterator::count);
        fs::read_dir("a");
        fs::read_dir("text");
        fs::read_dir("missing");
    }
    // More than one call can fetch.
    for index in 0..200 {
        File::create(format!("a/b/{index:0100}"))?;
    }
    attempt! { fs::read_dir("a/b").map(Iterator::count); }

    let mut entries = fs::read_dir(".")?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(|entry| entry.file_name());
    for entry in entries {
        let kind = entry.file_type()?;
        show! { (entry.path(), kind.is_file(), kind.is_dir(), kind.is_symlink()); }
        attempt! { entry.metadata().map(describe); }
    }

    let entry = fs::read_dir("a")?.next().expect("`a` holds `b`")?;
    attempt! {
        fs::rename("a", "z");
        entry.metadata().map(describe);
        fs::remove_dir_all("text");
        fs::remove_dir_all("z");
        fs::remove_dir_all("z");
    }
    Ok(())
}
