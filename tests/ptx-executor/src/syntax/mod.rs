//! The syntax of PTX. Everything here borrows from the source text.

pub mod declaration;
pub mod lexer;
pub mod operand;
