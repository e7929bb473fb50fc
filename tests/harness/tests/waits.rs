//! A test that runs until the run is stopped.

use std::{env, fs, thread, time::Duration};

#[test]
#[ignore = "it never ends"]
fn a_waits() {
    println!("before the wait");
    fs::write(env::var_os("WAITING").unwrap(), "").unwrap();
    thread::sleep(Duration::MAX);
}

#[test]
fn b_follows() {}
