//! Each target's checks, on its seeds and on seeded mutations of them.

use gpu_rt_fuzz::TARGETS;

fn mutate(input: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let start = random.usize(..=input.len());
    let span = start..input.len().min(start + random.usize(1..=8));
    match random.u8(..16) {
        0 => input.truncate(start),
        1 => drop(input.drain(span)),
        2 => drop(input.splice(start..start, input[span].to_vec())),
        3..=5 => input[span].fill(0xff),
        6..=8 => input[span].fill(0),
        _ => input[span].iter_mut().take(1).for_each(|byte| *byte ^= 1 << random.u8(..8)),
    }
}

fn survives(name: &str, rounds: usize) {
    let target = TARGETS.iter().find(|target| target.name == name).unwrap();
    let (seeds, mut random) = ((target.seeds)(), fastrand::Rng::with_seed(8));
    for (index, seed) in seeds.iter().enumerate() {
        assert!((target.check)(seed), "seed {index} is refused");
    }
    let is_accepted = |round: &usize| {
        let mut input = seeds[round % seeds.len()].clone();
        (0..random.u8(1..=4)).for_each(|_| mutate(&mut input, &mut random));
        (target.check)(&input)
    };
    let accepted = (0..rounds).filter(is_accepted).count();
    assert!(0 < accepted && accepted < rounds, "{accepted} of {rounds} are accepted");
}

#[test]
fn bundles() {
    survives("bundle", 5000);
}

#[test]
fn elf_files() {
    survives("elf", 600);
}

#[test]
fn flags() {
    survives("flags", 1000);
}

#[test]
fn ptx() {
    survives("ptx", 200);
}

#[test]
fn host_calls() {
    survives("server", 1000);
}
