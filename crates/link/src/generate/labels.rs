//! Takes out of a function's PTX all that depends on its place in the module.
//!
//! LLVM numbers labels and calls through a whole module, so one more of either would change the
//! text of all functions after it, and the driver would compile those again. Each of these names
//! has its function for a scope.

use std::collections::HashMap;

pub fn run(ptx: &str) -> String {
    let mut result = String::with_capacity(ptx.len());
    // The prefix of the current function's parameter names, and the new labels of its prototypes.
    let (mut parameter, mut prototypes) = (String::from("$param_"), HashMap::new());
    for line in ptx.lines() {
        let mut rest = line.split_once(" // callseq").map_or(line, |(code, _)| code);
        if let Some(name) = function_name(rest) {
            parameter = format!("{name}_param_");
        } else if let Some((label, _)) = rest.split_once(" : .callprototype") {
            prototypes.insert(label.trim_start(), format!("$prototype_{}", prototypes.len()));
        } else if rest == "}" {
            prototypes.clear();
        }
        while let Some(start) = rest.find(is_in_name) {
            let (before, from) = rest.split_at(start);
            let (word, after) =
                from.split_at(from.find(|letter| !is_in_name(letter)).unwrap_or(from.len()));
            result.push_str(before);
            match prototypes.get(word) {
                Some(label) => result.push_str(label),
                None => result.extend(plain(word, &parameter)),
            }
            rest = after;
        }
        result.extend([rest, "\n"]);
    }
    result
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || matches!(letter, '_' | '$')
}

/// The name on the first line of the definition of a function that has parameters.
fn function_name(line: &str) -> Option<&str> {
    line.strip_prefix(".visible ")?.strip_suffix('(')?.rsplit(' ').next()
}

/// `word` without its function's number, or without its name, which is a tenth of all text.
fn plain<'a>(word: &'a str, parameter: &str) -> [&'a str; 2] {
    let numbered = ["$L__BB", "__local_depot"].into_iter().find_map(|prefix| {
        Some([prefix, word.strip_prefix(prefix)?.trim_start_matches(|l: char| l.is_ascii_digit())])
    });
    numbered
        .or(word.strip_prefix(parameter).map(|number| ["$param_", number]))
        .unwrap_or([word, ""])
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Arch, llvm};

    const FUNCTION: &str = "(ptr %first, ptr %second, i1 %condition) {
        %slot = alloca i64
        br i1 %condition, label %call, label %exit
        call:
        call void %first(ptr %slot)
        br label %exit
        exit:
        call i32 %second(i32 1, i32 2)
        ret void
    }";

    /// Returns the normalized PTX of the last function, in a module that defines all of `names`.
    fn compile_last_function(names: &[&str]) -> String {
        llvm::load_for_test();
        let ir: String =
            names.iter().map(|name| format!("define void @{name}{FUNCTION}\n")).collect();
        let (context, machine) = (llvm::Context::new(), Arch::Nvidia(70).machine().unwrap());
        let module = context.parse("test", ir.as_bytes()).unwrap();
        machine.adopt(&module);
        let ptx = run(str::from_utf8(&machine.emit(module, true).unwrap()).unwrap());
        gpu_rt_parts::ptx::functions(&ptx).last().unwrap().1.to_owned()
    }

    #[test]
    fn function_text_is_independent_of_its_position() {
        assert_eq!(compile_last_function(&["f"]), compile_last_function(&["g", "h", "f"]));
    }

    #[test]
    fn each_indirect_call_keeps_its_own_prototype() {
        let ptx = compile_last_function(&["g", "f"]);
        let labels = ptx.lines().filter(|line| line.contains("call ") && line.ends_with(';'));
        let parameter_counts = labels.map(|call| {
            let label = call.trim_end_matches(';').rsplit(' ').next().unwrap();
            let definitions: Vec<_> =
                ptx.lines().filter(|line| line.contains(&format!("{label} : "))).collect();
            assert_eq!(definitions.len(), 1, "{label} in {ptx}");
            definitions[0].matches(".param").count()
        });
        // The second prototype has a result and two parameters.
        assert_eq!(parameter_counts.collect::<Vec<_>>(), [1, 3], "{ptx}");
    }
}
