//! Module-scope declarations. Function bodies and initializers are only located here.

use std::fmt;

use anyhow::{Context, Result, bail, ensure};

use super::lexer::{Lexer, quote_statement};
use crate::types::{StateSpace, Type};

/// The size and alignment of a variable or a parameter. Two parameters match if these do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    pub is_array: bool,
}

impl Layout {
    /// The number of 64-bit registers that hold a parameter of this layout.
    pub fn word_count(self) -> u32 {
        self.size.div_ceil(8) as u32
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.is_array {
            true => write!(f, ".align {} .b8[{}]", self.alignment, self.size),
            false => write!(f, ".b{}", 8 * self.size),
        }
    }
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub element: Type,
    pub layout: Layout,
}

impl<'a> Variable<'a> {
    /// Parses what follows the state space, up to the initializer.
    pub fn parse(lexer: &mut Lexer<'a>) -> Result<Self> {
        let (mut alignment, mut element, mut count, mut is_pointer) = (None, None, 1, false);
        let name = loop {
            match lexer.expect_word()? {
                // After `.ptr`, a state space and an alignment describe the pointee.
                ".ptr" => is_pointer = true,
                ".global" | ".const" | ".shared" | ".local" if is_pointer => {}
                ".align" if is_pointer => _ = lexer.expect_integer()?,
                ".align" => alignment = Some(lexer.expect_integer()?),
                ".v2" => count = 2,
                ".v4" => count = 4,
                word => match word.strip_prefix('.') {
                    Some(name) => element = Some(Type::parse(name).context("unknown type")?),
                    None => break word,
                },
            }
        };
        let element = element.filter(|&element| element != Type::Pred);
        let element = element.with_context(|| format!("`{name}` has no addressable type"))?;
        let size = count * u64::from(element.size());
        let mut layout = Layout { size, alignment: alignment.unwrap_or(size), is_array: false };
        ensure!(layout.alignment.is_power_of_two(), "the alignment of `{name}` is invalid");
        while lexer.accept(b'[') {
            let length = if lexer.is_at(b']') { 0 } else { lexer.expect_integer()? };
            lexer.expect(b']')?;
            layout.size = layout.size.checked_mul(length).context("an array is too large")?;
            layout.is_array = true;
        }
        Ok(Self { name, element, layout })
    }
}

/// The layouts of a function's results and parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prototype {
    pub results: Vec<Layout>,
    pub parameters: Vec<Layout>,
}

impl fmt::Display for Prototype {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [results, parameters] = [&self.results, &self.parameters]
            .map(|list| list.iter().map(Layout::to_string).collect::<Vec<_>>().join(", "));
        write!(f, "({parameters}) -> ({results})")
    }
}

/// What follows `.func`, `.entry` or `.callprototype`, up to the body.
pub struct Signature<'a> {
    pub name: &'a str,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// The product of the operands of `.maxntid` or `.reqntid`.
    pub max_threads: Option<u32>,
    /// The operand of `.maxnreg`.
    pub max_registers: Option<u32>,
}

fn parse_parameters<'a>(lexer: &mut Lexer<'a>) -> Result<Vec<Variable<'a>>> {
    if !lexer.accept(b'(') {
        return Ok(Vec::new());
    }
    lexer.parse_list(b')', |lexer| {
        ensure!(lexer.expect_word()? == ".param", "a parameter is not in the .param state space");
        Variable::parse(lexer)
    })
}

fn parse_product(lexer: &mut Lexer<'_>) -> Result<u32> {
    let mut product = lexer.expect_integer()?;
    while lexer.accept(b',') {
        product = product.saturating_mul(lexer.expect_integer()?);
    }
    Ok(product.try_into()?)
}

impl<'a> Signature<'a> {
    pub fn parse(lexer: &mut Lexer<'a>) -> Result<Self> {
        let results = parse_parameters(lexer)?;
        let name = lexer.expect_word()?;
        let parameters = parse_parameters(lexer)?;
        let (mut max_threads, mut max_registers) = (None, None);
        while lexer.is_at(b'.') {
            match lexer.expect_word()? {
                ".maxntid" | ".reqntid" => max_threads = Some(parse_product(lexer)?),
                ".maxnreg" => max_registers = Some(parse_product(lexer)?),
                ".minnctapersm" | ".maxclusterrank" => _ = lexer.expect_integer()?,
                ".noreturn" => {}
                directive => bail!("unknown directive `{directive}`"),
            }
        }
        Ok(Self { name, results, parameters, max_threads, max_registers })
    }

    pub fn prototype(&self) -> Prototype {
        let [results, parameters] = [&self.results, &self.parameters]
            .map(|list| list.iter().map(|variable| variable.layout).collect());
        Prototype { results, parameters }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    Internal,
    Visible,
    Weak,
    Extern,
}

pub enum Item<'a> {
    Variable {
        space: StateSpace,
        variable: Variable<'a>,
        initializer_offset: Option<usize>,
    },
    Function {
        signature: Signature<'a>,
        is_kernel: bool,
        has_body: bool,
        /// The `.shared` variables that the body declares, each with its source offset.
        shared_variables: Vec<(usize, Layout)>,
    },
}

pub struct Declaration<'a> {
    pub linkage: Linkage,
    /// The source offset of what follows `.func`, `.entry` or the state space.
    pub offset: usize,
    pub item: Item<'a>,
}

impl<'a> Declaration<'a> {
    pub fn name(&self) -> &'a str {
        match &self.item {
            Item::Variable { variable, .. } => variable.name,
            Item::Function { signature, .. } => signature.name,
        }
    }

    fn parse(lexer: &mut Lexer<'a>, first_word: &str) -> Result<Self> {
        let linkage = match first_word {
            ".visible" => Linkage::Visible,
            ".weak" | ".common" => Linkage::Weak,
            ".extern" => Linkage::Extern,
            _ => Linkage::Internal,
        };
        let directive =
            if linkage == Linkage::Internal { first_word } else { lexer.expect_word()? };
        let offset = lexer.offset();
        let item = match (directive, directive.strip_prefix('.').and_then(StateSpace::parse)) {
            (".func" | ".entry", _) => {
                let signature = Signature::parse(lexer)?;
                let has_body = !lexer.accept(b';');
                let mut shared_variables = Vec::new();
                if has_body {
                    let body = *lexer;
                    lexer.skip_block()?;
                    shared_variables.extend(
                        body.find_directives(".shared", lexer.offset()).filter_map(|mut lexer| {
                            Some((lexer.offset(), Variable::parse(&mut lexer).ok()?.layout))
                        }),
                    );
                }
                let is_kernel = directive == ".entry";
                Item::Function { signature, is_kernel, has_body, shared_variables }
            }
            (_, Some(space @ (StateSpace::Global | StateSpace::Const | StateSpace::Shared))) => {
                let variable = Variable::parse(lexer)?;
                let initializer_offset = lexer.accept(b'=').then(|| lexer.offset());
                match initializer_offset {
                    Some(_) => lexer.skip_statement(),
                    None => lexer.expect(b';')?,
                }
                Item::Variable { space, variable, initializer_offset }
            }
            _ => bail!("unknown directive `{directive}`"),
        };
        Ok(Self { linkage, offset, item })
    }
}

/// Returns the declarations of each file in `source`. A file starts at its `.version` directive.
pub fn parse_files(source: &str) -> Result<Vec<Vec<Declaration<'_>>>> {
    let (mut lexer, mut files) = (Lexer::new(source, 0), Vec::new());
    while !lexer.is_at_end() {
        let start = lexer.offset();
        let mut parse_directive = || {
            match lexer.expect_word()? {
                ".version" => {
                    lexer.expect_word()?;
                    files.push(Vec::new());
                }
                ".address_size" => {
                    ensure!(lexer.expect_integer()? == 64, "addresses must be 64-bit")
                }
                ".target" | ".file" => lexer.skip_line(start),
                ".pragma" => lexer.skip_statement(),
                ".section" => {
                    lexer.expect_word()?;
                    lexer.skip_block()?;
                }
                word => {
                    let file =
                        files.last_mut().context("the file does not start with `.version`")?;
                    file.push(Declaration::parse(&mut lexer, word)?);
                }
            }
            Ok(())
        };
        parse_directive().map_err(|error| {
            anyhow::anyhow!("{error:#}, in `{}`", quote_statement(source, start))
        })?;
    }
    Ok(files)
}
