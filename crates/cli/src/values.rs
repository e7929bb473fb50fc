//! Reads sizes, grids, times and lists as people type them.

use std::time::Duration;

use gpu_rt_link::Arch;

/// What people put between the axes of a grid, besides a space.
const SEPARATORS: [char; 5] = [',', 'x', 'X', '×', '*'];

/// A number of bytes. `K`, `M`, `G` and `T` are powers of 1,024, with or without `B` or `iB`.
pub fn size(text: &str) -> Result<u64, String> {
    // The library would also read `1 5G` as 15G, and round `1.5` to two bytes.
    let number = text.trim().trim_end_matches(|letter: char| letter.is_ascii_alphabetic());
    let unit = &text.trim()[number.len()..];
    let number = number.trim_end();
    let is_bytes = unit.is_empty() || unit.eq_ignore_ascii_case("b");
    let is_odd = number.contains(char::is_whitespace)
        || number.bytes().filter(u8::is_ascii_digit).count() > u64::MAX.ilog10() as usize
        || (is_bytes && number.contains('.'))
        || unit.starts_with(['i', 'I']);
    let read = || parse_size::Config::new().with_binary().parse_size([number, unit].concat()).ok();
    ((!is_odd).then(read).flatten().filter(|&size| size > 0))
        .ok_or_else(|| "expected a size above zero, such as `64M`, `64MiB` or `1.5g`".into())
}

/// One to three numbers, for x, y and z.
pub fn dimensions(text: &str) -> Result<[u32; 3], String> {
    let expected =
        || "expected one to three whole numbers, such as `256`, `4,4` or `4x4x2`".to_owned();
    let parts: Vec<_> = match text.contains(SEPARATORS) {
        true => text.split(SEPARATORS).map(str::trim).collect(),
        false => text.split_whitespace().collect(),
    };
    let mut sizes = [1; 3];
    for (axis, part) in parts.iter().enumerate() {
        // Whoever writes `1,024` does not mean 1 by 24.
        let is_thousands = axis > 0 && part.len() > 1 && part.starts_with('0');
        let size = part.replace('_', "").parse().ok().filter(|_| !is_thousands);
        *sizes.get_mut(axis).ok_or_else(expected)? = size.ok_or_else(expected)?;
    }
    (!parts.is_empty()).then_some(sizes).ok_or_else(expected)
}

/// Seconds, or a time with units.
pub fn duration(text: &str) -> Result<Duration, String> {
    // The library would read `5M` as months, and `1 30s` as 130 seconds.
    let text = text.trim().to_ascii_lowercase();
    let words: Vec<_> = text.split_whitespace().collect();
    let is_numeral = |letter: char| letter.is_ascii_digit() || letter == '.';
    let has_gap = words
        .windows(2)
        .any(|pair| pair[0].ends_with(is_numeral) && pair[1].starts_with(is_numeral));
    let time = match text.parse() {
        Ok(seconds) => Duration::try_from_secs_f64(seconds).ok(),
        Err(_) => humantime::parse_duration(&text).ok(),
    };
    time.filter(|time| !time.is_zero() && !has_gap)
        .ok_or_else(|| "expected a time above zero, such as `30`, `1.5s`, `500ms` or `2m`".into())
}

/// Architectures, as `--arch` takes them.
pub fn list(archs: &[Arch]) -> String {
    archs.iter().map(Arch::to_string).collect::<Vec<_>>().join(",")
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Runs `check` on many seeds, which a failure's text is enough to tell apart.
    fn for_seeds(check: impl Fn(&mut Rng)) {
        (0..5000).for_each(|seed| check(&mut Rng::with_seed(seed)));
    }

    fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
        choices[rng.usize(..choices.len())]
    }

    /// `words` in any case, with or without spaces around each.
    fn typed(rng: &mut Rng, words: &[&str]) -> String {
        let mut text = String::from(pick(rng, &["", " "]));
        for word in words {
            text += &if rng.bool() { word.to_ascii_uppercase() } else { word.to_ascii_lowercase() };
            text += pick(rng, &["", " ", "\t"]);
        }
        text
    }

    #[test]
    fn any_spelling_of_a_size_is_read() {
        for_seeds(|rng| {
            let (quarters, power) = (rng.u64(1..1 << 20), rng.usize(1..=4));
            let unit = ["K", "M", "G", "T"][power - 1].to_owned() + pick(rng, &["", "B", "iB"]);
            let text = typed(rng, &[&(quarters as f64 / 4.0).to_string(), &unit]);
            assert_eq!(size(&text), Ok(quarters << (10 * power - 2)), "{text:?}");
        });
    }

    #[test]
    fn any_spelling_of_a_grid_is_read() {
        for_seeds(|rng| {
            let (count, separator) = (rng.usize(1..=3), pick(rng, &[",", "x", "×", "*", " "]));
            let sizes =
                [0, 1, 2].map(|axis| if axis < count { rng.u32(..) >> rng.u32(..32) } else { 1 });
            let numbers = sizes.map(|size| size.to_string());
            let words: Vec<_> =
                numbers[..count].iter().flat_map(|number| [separator, number]).collect();
            let text = typed(rng, &words[1..]);
            assert_eq!(dimensions(&text), Ok(sizes), "{text:?}");
        });
    }

    #[test]
    fn any_spelling_of_a_time_is_read() {
        let units = [
            ("ms", 1),
            ("s", 1000),
            ("sec", 1000),
            ("m", 60_000),
            ("min", 60_000),
            ("h", 3_600_000),
        ];
        for_seeds(|rng| {
            let (mut text, mut time) = (String::new(), Duration::ZERO);
            for _ in 0..rng.u8(1..=3) {
                let (halves, (unit, millis)) = (rng.u64(1..1000), pick(rng, &units));
                text += &typed(rng, &[&(halves as f64 / 2.0).to_string(), unit]);
                time += Duration::from_micros(halves * millis * 500);
            }
            assert_eq!(duration(&text), Ok(time), "{text:?}");
        });
    }

    #[test]
    fn other_text_is_above_zero_or_refused_with_an_example() {
        let pieces: Vec<_> =
            "0|1|7|999999999|18446744073709551615|.|,|_|-|+| |e|E|x|×|k|M|iB|s|ns|y|é|\0"
                .split('|')
                .collect();
        for_seeds(|rng| {
            let text: String = (0..rng.u8(..7)).map(|_| pick(rng, &pieces)).collect();
            let results = [
                size(&text).map(|size| size > 0),
                duration(&text).map(|time| !time.is_zero()),
                dimensions(&text).map(|_| text.contains(|letter: char| letter.is_ascii_digit())),
            ];
            for result in results {
                assert!(result.unwrap_or_else(|error| error.contains("such as")), "{text:?}");
            }
        });
    }

    #[test]
    fn sizes_are_binary() {
        for text in ["64M", "64m", "64MiB", "64MB", "64 M", "65536k", "67108864"] {
            assert_eq!(size(text), Ok(64 << 20), "{text}");
        }
        assert_eq!(size("1.5g"), Ok(3 << 29));
        for text in [
            "",
            "0",
            "-1",
            "M",
            "64X",
            "99999999999T",
            "1 5G",
            "1.5",
            "1,5G",
            "64i",
            "184467440737095516155",
        ] {
            assert!(size(text).unwrap_err().contains("such as"), "{text}");
        }
    }

    #[test]
    fn missing_axes_are_one() {
        assert_eq!(dimensions("256"), Ok([256, 1, 1]));
        assert_eq!(dimensions("4, 5"), Ok([4, 5, 1]));
        assert_eq!(dimensions("4x5X6"), Ok([4, 5, 6]));
        for text in ["", "4,", "1,2,3,4", "-1", "1.5", "4294967296", "1,024", "4 4,4"] {
            assert!(dimensions(text).unwrap_err().contains("such as"), "{text}");
        }
    }

    #[test]
    fn a_bare_time_is_seconds() {
        assert_eq!(duration("1.5"), Ok(Duration::from_millis(1500)));
        assert_eq!(duration("500ms"), Ok(Duration::from_millis(500)));
        assert_eq!(duration("2m"), Ok(Duration::from_secs(120)));
        for text in ["", "0", "-1", "nan", "inf", "soon", "1 30s", "1:30"] {
            assert!(duration(text).unwrap_err().contains("such as"), "{text}");
        }
    }
}
