//! The values of the command line's flags.

const SAMPLES: [(&str, &str); 12] = [
    ("arch", "sm_90,gfx942,spirv,cpu"),
    ("device", "nvidia:1"),
    ("blocks", "4x4X2"),
    ("threads", "32, 8"),
    ("blocks-x", "7"),
    ("heap-size", "1.5GiB"),
    ("stack-size", "64 k"),
    ("timeout", "1m 500ms"),
    ("timeout", "1.5e1"),
    ("cpu-schedule", "random"),
    ("cpu-resident-blocks", "3"),
    ("cpu-kernels", "2"),
];

pub fn seeds() -> Vec<Vec<u8>> {
    (0..).zip(SAMPLES).map(|(index, (_, value))| [&[index], value.as_bytes()].concat()).collect()
}

/// The first byte chooses a flag, and the rest is its value.
pub fn check(input: &[u8]) -> bool {
    let Some((&index, value)) = input.split_first() else { return false };
    let (flag, _) = SAMPLES[usize::from(index) % SAMPLES.len()];
    let word = format!("--{flag}={}", String::from_utf8_lossy(value));
    let refusal = gpu_rt_cli::check_flag(&word).err().map(|error| error.to_string());
    assert!(refusal.iter().all(|text| text.contains(flag) || text.contains("grid")), "{refusal:?}");
    refusal.is_none()
}
