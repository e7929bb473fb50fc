//! Calls every stable function of `std::env`, and looks at clocks, entropy and error numbers.

use std::{
    collections::HashMap,
    env, fs,
    hash::{BuildHasher, RandomState},
    io, process, thread,
    time::{Duration, Instant, UNIX_EPOCH},
};

use plain::{attempt, show};

fn main() -> io::Result<()> {
    show! {
        env::args_os().skip(1).collect::<Vec<_>>();
        env::args_os().next_back();
        env::args().len();
        env::args().nth(1);
    }
    variables();
    folders()?;
    clocks()?;
    entropy();
    for errno in -1..140 {
        let error = io::Error::from_raw_os_error(errno);
        println!("{error}: {error:?}");
    }
    Ok(())
}

fn set(name: &str, value: Option<&str>) {
    // SAFETY: there is no other thread.
    unsafe {
        match value {
            Some(value) => env::set_var(name, value),
            None => env::remove_var(name),
        }
    }
}

fn variables() {
    let ours = |name: &str| name.starts_with("PLAIN_");
    show! {
        env::vars_os().filter(|(name, _)| ours(&name.to_string_lossy())).collect::<Vec<_>>();
        ["PLAIN_EMPTY", "PLAIN_TEXT", "PLAIN_BYTES", "PLAIN_NONE", "", "A\0"].map(env::var);
        env::var_os("PLAIN_BYTES");
    }
    set("PLAIN_ADDED", Some("new=value"));
    set("PLAIN_EMPTY", Some("no longer"));
    set("PLAIN_BYTES", None);
    set("PLAIN_NONE", None);
    show! {
        env::vars().filter(|(name, _)| ours(name)).collect::<Vec<_>>();
        ["PLAIN_ADDED", "PLAIN_BYTES"].map(env::var);
        ["", "a", ":a::b/c:"].map(|list| env::split_paths(list).collect::<Vec<_>>());
        env::join_paths(["", "a", "b/c"]);
        env::join_paths([""; 0]);
        env::join_paths(["a:b"]).map_err(|error| error.to_string());
    }
}

fn folders() -> io::Result<()> {
    for value in [Some("/some/where"), Some(""), None] {
        set("HOME", value);
        set("TMPDIR", value);
        show! { (env::home_dir(), env::temp_dir()); }
    }
    let start = env::current_dir()?;
    fs::create_dir("below")?;
    attempt! {
        env::set_current_dir("missing");
        env::set_current_dir("below");
        env::current_dir().map(|now| now == start.join("below"));
        fs::write("file", "").and_then(|()| fs::exists(start.join("below/file")));
        env::current_exe().map(|path| (path.is_file(), path.file_stem().map(ToOwned::to_owned)));
        fs::remove_dir_all(start.join("below"));
        env::current_dir();
        fs::read_link("/proc/self").map(|own| own.to_str() == Some(&process::id().to_string()));
    }
    Ok(())
}

fn clocks() -> io::Result<()> {
    let (start, nap) = (Instant::now(), Duration::from_millis(30));
    thread::sleep(nap);
    let started: u64 = env::var("STARTED").expect("the test sets it").parse().expect("seconds");
    let now = UNIX_EPOCH.elapsed().map_err(io::Error::other)?.as_secs();
    show! {
        (nap..nap * 1000).contains(&start.elapsed());
        (start + nap).duration_since(start);
        start.checked_add(Duration::MAX).is_none();
        (started..started + 600).contains(&now);
    }
    Ok(())
}

fn entropy() {
    let mut counts = HashMap::new();
    for word in "the keys of a map are random but the counts are not".split(' ') {
        *counts.entry(word).or_insert(0) += 1;
    }
    show! { (counts.len(), counts["the"], counts.get("nothing")); }
    eprintln!("{}", RandomState::new().hash_one(0));
}
