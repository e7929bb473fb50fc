//! Turns a conditional branch over a jump into one branch on the opposite condition.
//!
//! LLVM leaves the two in its PTX. NVIDIA's compiler, in CUDA 13.0 and 13.1 at least, crashes on
//! some functions that have them, such as one that compares `Ipv6Addr`s, and not on the short form.

/// For a branch, a jump and the branch's label, the branch that means the same.
fn shorten(lines: &[&str]) -> Option<String> {
    let [branch, jump, label, ..] = lines else { return None };
    let (predicate, near) = branch.strip_prefix("\t@%")?.split_once(" bra \t")?;
    let far = jump.strip_prefix("\tbra.uni \t")?;
    (near.strip_suffix(';')? == label.strip_suffix(':')?)
        .then(|| format!("\t@!%{predicate} bra \t{far}"))
}

pub fn run(ptx: &str) -> String {
    let lines: Vec<_> = ptx.lines().collect();
    let (mut result, mut index) = (String::with_capacity(ptx.len()), 0);
    while let Some(line) = lines.get(index) {
        let short = shorten(&lines[index..]);
        result.extend([short.as_deref().unwrap_or(line), "\n"]);
        index += if short.is_some() { 2 } else { 1 };
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_branch_to_the_next_label_is_turned_around() {
        let before = |label| format!("\t@%p1 bra \t$L1;\n\tbra.uni \t$L2;\n{label}:\n\tret;\n");
        assert_eq!(run(&before("$L1")), "\t@!%p1 bra \t$L2;\n$L1:\n\tret;\n");
        assert_eq!(run(&before("$L3")), before("$L3"));
    }
}
