//! The sizes of stacks that the link step works out. That they are enough shows in every other test.

use std::fs;

use gpu_rt_testing::{EXAMPLES, HOSTED, PROGRAMS, Suite};

/// The bounds of the second stack and of the hardware's.
fn needs(suite: Suite, name: &str) -> [Option<u64>; 2] {
    let ptx = fs::read_to_string(suite.image(name, "sm_90")).unwrap();
    let line = ptx.lines().find(|line| line.contains(" __gpu_rt_stack_needs[16]")).unwrap();
    let list = line.split(['{', '}']).nth(1).unwrap_or("0");
    let mut bytes: Vec<u8> = list.split(", ").map(|byte| byte.parse().unwrap()).collect();
    bytes.resize(16, 0);
    let words = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word));
    let bounds: Vec<_> = words.map(|bytes| (bytes != u64::MAX).then_some(bytes)).collect();
    bounds.try_into().unwrap()
}

#[test]
fn programs_that_only_print_and_compute_get_less_than_the_defaults() {
    for (name, default_calls) in [("hello", 16 << 10), ("wc", 16 << 10), ("primes", 60 << 10)] {
        let [variables, calls] = needs(EXAMPLES, name).map(Option::unwrap);
        assert!((256..8 << 10).contains(&variables), "{name}: {variables}");
        assert!((4 << 10..default_calls).contains(&calls), "{name}: {calls}");
    }
}

#[test]
fn recursion_has_no_bound() {
    assert_eq!(needs(PROGRAMS, "failures"), [None, None]);
    assert_eq!(needs(HOSTED, "threads")[1], None);
}
