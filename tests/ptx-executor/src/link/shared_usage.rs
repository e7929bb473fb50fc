//! Measures the static shared memory of a kernel, which counts against the limit of its launch.

use foldhash::HashSet;

use super::{Module, Symbol};
use crate::{
    syntax::lexer::{Lexer, Token},
    types::StateSpace,
};

/// Returns the total size of the shared variables that function number `kernel` names, directly or
/// through the functions that it names.
pub fn measure(module: &Module, kernel: usize) -> u64 {
    if module.dynamic_shared_offset == 0 {
        return 0;
    }
    let (mut pending, mut visited) = (vec![kernel], HashSet::from_iter([kernel]));
    let mut variables = HashSet::default();
    while let Some(index) = pending.pop() {
        let function = &module.functions[index];
        variables.extend(function.shared_variables.iter().map(|&(_, symbol)| symbol));
        let (mut lexer, mut depth) = (Lexer::new(&module.source, function.offset), 0);
        loop {
            match lexer.next_token() {
                Token::Punctuation(b'{') => depth += 1,
                Token::Punctuation(b'}') if depth > 1 => depth -= 1,
                Token::Punctuation(b'}') | Token::End => break,
                Token::Word(word) if !word.starts_with('%') => {
                    match module.files[function.file].get(word).and_then(|entry| entry.symbol) {
                        Some(Symbol::Function(callee)) if visited.insert(callee) => {
                            pending.push(callee);
                        }
                        Some(symbol @ Symbol::Variable { space: StateSpace::Shared, .. }) => {
                            variables.insert(symbol);
                        }
                        _ => {}
                    }
                }
                _ => {}
            }
        }
    }
    let get_size = |symbol| if let Symbol::Variable { size, .. } = symbol { size } else { 0 };
    variables.into_iter().map(get_size).sum()
}
