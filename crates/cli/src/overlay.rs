//! Turns a copy of Rust's library source into the source of the device's.
//!
//! Our targets claim to be Hermit, whose `std` already has threads, locks and descriptors and needs
//! no C library. The files in `std/` take the place of those parts of its platform layer that are
//! missing, made up or wrong here, and a few edits do the rest.

use std::{fs, hash::Hash, path::Path};

use anyhow::{Context, Result, ensure};

macro_rules! files {
    ($($ours:literal => $place:literal,)*) => {
        [$(($place, include_str!(concat!("../std/", $ours)))),*]
    };
}

/// Files that take the place of one in `std/src/sys`.
const REPLACED: &[(&str, &str)] = &files! {
    "args.rs" => "args/unix.rs",
    "env.rs" => "env/hermit.rs",
    "errors.rs" => "io/error/hermit.rs",
    "exit.rs" => "exit.rs",
    "fd.rs" => "fd/hermit.rs",
    "fs/mod.rs" => "fs/hermit.rs",
    "futex.rs" => "sync/futex/hermit.rs",
    "net/mod.rs" => "net/connection/socket/mod.rs",
    "paths.rs" => "paths/mod.rs",
    "pipe.rs" => "pipe/mod.rs",
    "platform.rs" => "pal/hermit/mod.rs",
    "stdio.rs" => "stdio/unix.rs",
    "terminal.rs" => "io/is_terminal/hermit.rs",
    "thread.rs" => "thread/hermit.rs",
};

/// The modules that those declare.
const ADDED: &[(&str, &str)] = &files! {
    "abi.rs" => "pal/hermit/abi.rs",
    "fs/dir.rs" => "fs/hermit/dir.rs",
    "fs/file.rs" => "fs/hermit/file.rs",
    "fs/metadata.rs" => "fs/hermit/metadata.rs",
    "fill.rs" => "../../../core/src/slice/fill.rs",
    "host.rs" => "pal/hermit/host.rs",
    "printing.rs" => "../io/stdio/printing.rs",
    "regions.rs" => "pal/hermit/regions.rs",
    "net/socket.rs" => "net/connection/socket/socket.rs",
};

const SHARED: (&str, &str) = ("pal/hermit/call.rs", gpu_rt_abi::CALL_SOURCE);

/// Takes the place of libtest, which would need unwinding or processes to survive a failure.
const LIBTEST: &str = include_str!("../std/libtest.rs");
const BENCHER: &str = include_str!("../std/bencher.rs");

/// A change to a file in `std/src`, in which `from` must occur exactly once.
#[derive(Hash)]
struct Edit {
    file: &'static str,
    from: &'static str,
    to: &'static str,
}

const EDITS: &[Edit] = &[
    // The least alignment of the allocator is known for each architecture.
    Edit {
        file: "sys/alloc/mod.rs",
        from: r#"target_arch = "wasm64","#,
        to: r#"target_arch = "wasm64", target_arch = "nvptx64", target_arch = "amdgpu","#,
    },
    // A failed allocation says what limits the heap.
    Edit {
        file: "alloc.rs",
        from: r#"bytes failed\n", "#,
        to: r#"bytes failed\nhelp: `--heap-size` sets the heap's limit\n", "#,
    },
    // A panic and an abort end the program differently.
    Edit {
        file: "rt.rs",
        from: "fn __rust_abort() {\n    crate::process::abort();",
        to: "fn __rust_abort() {\n    crate::sys::exit::panicked();",
    },
    // The threads of a region print without the lock, and only one of them gets to panic.
    Edit {
        file: "io/stdio.rs",
        from: r#"print_to(args, stdout, "stdout");"#,
        to: r#"crate::sys::regions::print(1, args, || print_to(args, || printing::StdoutPrinter, "stdout"));"#,
    },
    Edit {
        file: "io/stdio.rs",
        from: r#"print_to(args, stderr, "stderr");"#,
        to: r#"crate::sys::regions::print(2, args, || print_to(args, printing::StderrPrinter::lock, "stderr"));"#,
    },
    Edit {
        file: "panicking.rs",
        from: "let must_abort = panic_count::increase(true);",
        to: "crate::sys::regions::elect(&mut || panic_with_hook(payload, location, can_unwind, force_no_backtrace)); \
             let must_abort = panic_count::increase(true);",
    },
    // One thread's lines take a short way.
    Edit {
        file: "io/stdio.rs",
        from: "pub fn stdout() -> Stdout {",
        to: "pub fn stdout() -> Stdout { if let Some(out) = printing::kept() { return out; }",
    },
    Edit {
        file: "io/stdio.rs",
        from: "impl Write for StdoutLock<'_> {",
        to: "impl Write for StdoutLock<'_> { \
             fn write_fmt(&mut self, text: fmt::Arguments<'_>) -> io::Result<()> { printing::write_fmt(self, text, false) }",
    },
    Edit { file: "io/stdio.rs", from: "mod tests;", to: "mod tests; pub(crate) mod printing;" },
    // What a region's caller has printed of a line comes first.
    Edit {
        file: "../../alloc/src/io/buffered/linewriter.rs",
        from: "impl<W: Write> LineWriter<W> {",
        to: "impl<W: Write> LineWriter<W> { \
             #[doc(hidden)] #[unstable(feature = \"core_io_internals\", issue = \"none\")] \
             pub fn flush_buf(&mut self) -> io::Result<()> { self.inner.flush_buf() } \
             #[doc(hidden)] #[unstable(feature = \"core_io_internals\", issue = \"none\")] \
             pub fn buffer_mut(&mut self) -> &mut crate::vec::Vec<u8> { self.inner.buffer_mut() }",
    },
    Edit {
        file: "io/stdio.rs",
        from: "static STDOUT: OnceLock",
        to: "pub(crate) static STDOUT: OnceLock",
    },
    Edit { file: "io/stdio.rs", from: "\nstruct StdoutRaw", to: "\npub(crate) struct StdoutRaw" },
    Edit {
        file: "io/mod.rs",
        from: "pub(crate) use self::stdio::{attempt_print_to_stderr, cleanup};",
        to: "pub(crate) use self::stdio::{STDOUT, attempt_print_to_stderr, cleanup, printing};",
    },
    // `vec![x; n]`, `resize` and `fill` make many items by long copies.
    Edit {
        file: "../../core/src/slice/specialize.rs",
        from: "use crate::ptr;",
        to: r#"use crate::ptr; #[path = "fill.rs"] mod fill; use fill::Repeat;"#,
    },
    Edit {
        file: "../../core/src/slice/specialize.rs",
        from: "\n        for item in self.iter_mut() {",
        to: "\nif unsafe { value.repeat_in_bulk(self.as_mut_ptr(), self.len()) } { return } for item in self.iter_mut() {",
    },
    Edit {
        file: "../../core/src/slice/specialize.rs",
        from: "\n                for item in self.iter_mut() {",
        to: "\nif unsafe { value.repeat_in_bulk(self.as_mut_ptr(), self.len()) } { return } for item in self.iter_mut() {",
    },
    Edit {
        file: "../../alloc/src/vec/mod.rs",
        from: "fn extend_with(&mut self, n: usize, value: T) {\n        self.reserve(n);",
        to: "fn extend_with(&mut self, n: usize, value: T) {\n        self.reserve(n); \
             if unsafe { fill::Repeat::repeat_in_bulk(&value, self.as_mut_ptr().add(self.len), n) } { self.len += n; return }",
    },
    Edit {
        file: "../../alloc/src/vec/mod.rs",
        from: "use core::clone::TrivialClone;",
        to: r#"use core::clone::TrivialClone; #[path = "../../../core/src/slice/fill.rs"] mod fill;"#,
    },
    // Descriptors can be duplicated.
    Edit {
        file: "os/fd/owned.rs",
        from: "Err(io::Error::UNSUPPORTED_PLATFORM)",
        to: "crate::sys::fd::duplicate(*self)",
    },
    // `process::id` returns the loader's process ID.
    Edit {
        file: "sys/process/unsupported.rs",
        from: r#"panic!("no pids on this platform")"#,
        to: "unsafe { hermit_abi::getpid() as u32 }",
    },
    // There are pipes, though no processes.
    Edit {
        file: "sys/process/unsupported.rs",
        from: "pipe.diverge()",
        to: "Stdio::InheritFile(crate::sys::FromInner::from_inner(pipe))",
    },
    Edit {
        file: "sys/process/unsupported.rs",
        from: "match out.diverge() {}",
        to: "drop(out); unsupported()",
    },
];

/// Changes whenever the overlay does.
pub fn identity() -> impl Hash {
    (REPLACED, ADDED, SHARED, LIBTEST, BENCHER, EDITS)
}

/// Makes the device's source in `folder` from the `library` folder of the toolchain's.
pub fn apply(library: &Path, folder: &Path) -> Result<()> {
    copy(library, folder).with_context(|| format!("cannot copy `{}`", library.display()))?;
    let changed = |file| format!("`{file}` in `{}` is not as gpu-rt knows it", library.display());
    let (source, sys) = (folder.join("std/src"), folder.join("std/src/sys"));
    for (place, _) in REPLACED {
        ensure!(sys.join(place).exists(), changed(place));
    }
    for (place, contents) in REPLACED.iter().chain(ADDED).chain([&SHARED]) {
        let path = sys.join(place);
        fs::create_dir_all(path.parent().unwrap_or(&sys))?;
        fs::write(path, contents)?;
    }
    fs::write(folder.join("test/src/lib.rs"), LIBTEST)?;
    fs::write(folder.join("test/src/bencher.rs"), BENCHER)?;
    for Edit { file, from, to } in EDITS {
        let text = fs::read_to_string(source.join(file)).with_context(|| changed(file))?;
        ensure!(text.matches(from).count() == 1, "{}: expected one `{from}`", changed(file));
        fs::write(source.join(file), text.replace(from, to))?;
    }
    Ok(())
}

/// Copies contents only, so that the copy of a read-only installation can be changed.
fn copy(from: &Path, to: &Path) -> Result<()> {
    if !from.is_dir() {
        return Ok(fs::write(to, fs::read(from)?)?);
    }
    fs::create_dir_all(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        copy(&from.join(&name), &to.join(&name))?;
    }
    Ok(())
}
