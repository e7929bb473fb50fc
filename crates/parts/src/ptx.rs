//! PTX as LLVM lays it out: joins the link step's parts into one image, and splits an image into
//! parts for NVIDIA's compiler.
//!
//! That compiler uses one thread, and its time and memory grow faster than its input: 60 MB in one
//! piece needs more than 20 GB. Parts compile in parallel, and the driver caches each.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::cut;

/// About how large a part is. Data compiles twenty times as fast as code.
const CODE_SIZE: usize = 64 << 10;
const DATA_SIZE: usize = 256 << 10;

const LARGEST_HEAD: usize = 4 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Variable,
    Function,
    Kernel,
    /// A declaration of what another module has.
    Foreign,
}

/// LLVM starts each on a line of its own, and indents all of a body.
struct Item<'a> {
    kind: Kind,
    name: &'a str,
    /// Without `.visible`.
    text: &'a str,
}

impl Item<'_> {
    fn is_code(&self) -> bool {
        matches!(self.kind, Kind::Function | Kind::Kernel)
    }

    fn declaration(&self) -> &str {
        let end = if self.is_code() { self.text.find("\n{") } else { self.text.find([';', '=']) };
        &self.text[..end.unwrap_or(0)]
    }
}

/// Names and numbers, but not registers, instructions or directives.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let is_in_name = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$');
    let words =
        text.as_bytes().split(move |byte| !is_in_name(byte) && !matches!(byte, b'%' | b'.'));
    let names = words.filter(move |word| !word.is_empty() && word.iter().all(is_in_name));
    names.filter_map(|name| str::from_utf8(name).ok())
}

/// The directives that a module starts with, and its items but for the declarations of its own.
fn parse(ptx: &str) -> (String, Vec<Item<'_>>) {
    let (mut head, mut items) = (String::new(), Vec::new());
    let mut rest = ptx;
    while let Some(line) = rest.split_inclusive('\n').next() {
        let text = rest.strip_prefix(".visible ").unwrap_or(rest);
        let first_line = &line[rest.len() - text.len()..];
        let own = first_line.strip_prefix(".extern ").unwrap_or(first_line);
        let (kind, len) = match own.split([' ', '\t']).next() {
            Some(".global" | ".const" | ".shared") => (Kind::Variable, first_line.len()),
            Some(directive @ (".func" | ".entry")) => {
                let signature = text.find(['{', ';']).unwrap_or(text.len());
                let end = if text[signature..].starts_with('{') { "\n}\n" } else { "\n" };
                let len = text[signature..].find(end).map(|found| signature + found + end.len());
                let kind = if directive == ".func" { Kind::Function } else { Kind::Kernel };
                (kind, len.unwrap_or(text.len()))
            }
            _ => {
                head.extend(line.starts_with('.').then_some(line));
                rest = &rest[line.len()..];
                continue;
            }
        };
        let before_name = match kind {
            Kind::Variable => own.split(['[', ';', '=']).next().unwrap_or(own),
            _ => own.strip_suffix("()\n").unwrap_or(own),
        };
        let kind = if own.len() < first_line.len() { Kind::Foreign } else { kind };
        let item = words(before_name).last().map(|name| Item { kind, name, text: &text[..len] });
        items.extend(item.filter(|item| !item.is_code() || !item.declaration().is_empty()));
        rest = &text[len..];
    }
    (head, items)
}

/// One module with all that `modules` define. Only what `is_exported` is visible in it.
///
/// A variable may have in its initializer only functions, and variables that come before it.
pub fn join(modules: &[String], is_exported: impl Fn(&str) -> bool) -> String {
    let (heads, items): (Vec<_>, Vec<_>) = modules.iter().map(|module| parse(module)).unzip();
    let (foreign, own): (Vec<_>, Vec<_>) =
        items.iter().flatten().partition(|item| item.kind == Kind::Foreign);
    let mut text = heads.into_iter().next().unwrap_or_default();
    text.reserve(modules.iter().map(String::len).sum());

    let mut known: HashSet<_> = own.iter().map(|item| item.name).collect();
    text.extend(foreign.iter().filter(|item| known.insert(item.name)).map(|item| item.text));
    let linkage = |item: &Item<'_>| if is_exported(item.name) { ".visible " } else { "" };
    for item in own.iter().filter(|item| item.kind == Kind::Function) {
        text.extend([linkage(item), item.declaration(), ";\n"]);
    }
    let (code, data): (Vec<_>, Vec<_>) = own.into_iter().partition(|item| item.is_code());
    text.extend(data.into_iter().chain(code).flat_map(|item| [linkage(item), item.text]));
    text
}

/// The parts of `ptx`, which link to the same program. Code and data are never in one, since a
/// new line of source changes the data of all panics below it, and none of their code.
pub fn parts(ptx: &str) -> Vec<String> {
    let (mut head, items) = parse(ptx);
    head.extend(items.iter().filter(|item| item.kind == Kind::Foreign).map(|item| item.text));
    // Each part gets a copy, and the link step writes only a few lines of it.
    if head.len() > LARGEST_HEAD {
        return vec![ptx.into()];
    }
    let code: Vec<_> = items.iter().filter(|item| item.is_code()).collect();
    let data: Vec<_> = items.iter().filter(|item| item.kind == Kind::Variable).collect();
    // Nothing refers to a kernel, though its name may be a word of a comment.
    let named = items.iter().filter(|item| matches!(item.kind, Kind::Variable | Kind::Function));
    let by_name: HashMap<_, _> = named.map(|item| (item.name, item)).collect();

    let part = |own: &[&Item<'_>]| {
        let own_names: HashSet<_> = own.iter().map(|item| item.name).collect();
        let used = own.iter().flat_map(|item| words(item.text));
        let used: BTreeMap<_, _> = used.filter_map(|word| by_name.get_key_value(word)).collect();
        let mut text = head.clone();
        for (name, item) in used {
            match (own_names.contains(name), item.kind) {
                // These come in an order in which each is defined before its uses.
                (true, Kind::Variable) => {}
                (true, _) => text.extend([".visible ", item.declaration(), ";\n"]),
                (false, _) => text.extend([".extern ", item.declaration(), ";\n"]),
            }
        }
        text.extend(own.iter().flat_map(|item| [".visible ", item.text]));
        text
    };
    let runs = [(&code, CODE_SIZE), (&data, DATA_SIZE)]
        .map(|(items, size)| cut(items, size, |item| (item.name, item.text.len())));
    runs.into_iter().flatten().map(part).collect()
}

/// The name and the text of each function and kernel.
pub fn functions(ptx: &str) -> impl Iterator<Item = (&str, &str)> {
    parse(ptx).1.into_iter().filter(Item::is_code).map(|item| (item.name, item.text))
}

/// The product of the numbers that a directive of `kernel` has.
pub fn directive(kernel: &str, name: &str) -> Option<u32> {
    let numbers =
        kernel.split('{').next()?.lines().find_map(|line| line.trim().strip_prefix(name))?;
    words(numbers).try_fold(1_u32, |product, number| product.checked_mul(number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    const HEAD: &str = ".version 7.1\n.target sm_70\n.extern .shared .b8 memory[];\n";

    fn signature(n: usize) -> String {
        format!(".func  (.param .b64 func_retval0) f{n}(\n\t.param .b64 f{n}_param_0\n)")
    }

    /// A program in which each function calls the next, and reads a variable that points to it.
    fn program(functions: usize) -> String {
        let mut ptx = format!("// comment\n{HEAD}");
        (0..functions)
            .for_each(|n| ptx += &format!("{}\n;\n", signature(n).replace("(\n", "\n(\n")));
        (0..functions).for_each(|n| ptx += &format!(".global .align 8 .u64 v{n}[1] = {{f{n}}};\n"));
        for n in 0..functions {
            let (next, padding) = ((n + 1) % functions, "\t{ // callseq\n\t}\n".repeat(1000));
            ptx += &format!("{}\n{{\n\tcall f{next}, v{next};\n{padding}}}\n", signature(n));
        }
        ptx + ".visible .entry _start()\n.maxntid 1, 1, 1\n{\n\tcall f0;\n}\n"
    }

    #[test]
    fn each_symbol_is_defined_once_and_declared_where_it_is_used() {
        let parts = parts(&program(60));
        assert!(parts.len() > 8);
        let having =
            |text: &str| parts.iter().filter(|part| part.contains(text)).collect::<Vec<_>>();
        assert_eq!(having(HEAD).len(), parts.len());
        assert_eq!(having(".visible .entry _start()\n.maxntid 1, 1, 1\n{").len(), 1);
        for n in 0..60 {
            assert_eq!(having(&format!(".visible {}\n{{", signature(n))).len(), 1);
            assert_eq!(having(&format!(".visible .global .align 8 .u64 v{n}[1] = ")).len(), 1);
            let caller = having(&format!("call f{n}, v{n};"))[0];
            assert!(caller.contains(&format!("{};", signature(n))));
            assert!(caller.contains(&format!(".extern .global .align 8 .u64 v{n}[1] ;")));
        }
    }

    #[test]
    fn joining_undoes_splitting() {
        let split = parts(&program(60));
        let joined = join(&split, |name| ["_start", "v7"].contains(&name));
        assert_eq!(parts(&joined), split);
        assert_eq!((joined.matches(".visible").count(), joined.matches(".extern").count()), (2, 1));
        let place = |text: &str| joined.find(text).unwrap();
        assert!(place(&format!("{};", signature(59))) < place(".u64 v0[1] ="));
        assert!(place(".u64 v59[1] =") < place("call f1,"));
    }

    #[test]
    fn a_long_head_is_not_multiplied() {
        let ptx = ".file 1\n".repeat(1000) + &program(20);
        assert_eq!(parts(&ptx), [ptx]);
    }

    #[test]
    fn a_kernel_is_never_declared() {
        let parts = parts(&(program(60) + ".visible .entry callseq()\n{\n\tret;\n}\n"));
        assert_eq!(parts.concat().matches(".entry callseq").count(), 1);
    }

    #[test]
    fn a_damaged_program_is_left_for_the_driver_to_refuse() {
        let (ptx, mut random) = (program(20), fastrand::Rng::with_seed(1));
        for _ in 0..5 {
            let cut = random.usize(4 * CODE_SIZE..ptx.len());
            assert!(parts(&format!("{}\n.func é\n.global", &ptx[..cut])).len() > 1);
        }
    }
}
