//! Turns amdgcn's IR into that of `spirv64-amd-amdhsa`, which numbers its address spaces otherwise.
//!
//! LLVM cannot change a value's type, so this works on the module's text.

use crate::llvm::Module;

pub const TRIPLE: &str = "spirv64-amd-amdhsa";

/// Private memory is 0 there, constant memory 2 and generic pointers 4.
fn renumber(space: &str) -> &str {
    match space {
        "0" => "4",
        "4" => "2",
        "5" => "0",
        global_or_local => global_or_local,
    }
}

pub fn translate(module: &Module<'_>) -> String {
    let mut ir = format!("target triple = \"{TRIPLE}\"\n");
    for line in module
        .to_text()
        .lines()
        .filter(|line| !line.starts_with("target ") && !line.starts_with('!'))
    {
        let line =
            if line.starts_with(' ') { line.split(", !").next().unwrap_or(line) } else { line };
        // Names and strings are in quotes, and have none in them.
        let parts = line.split('"').enumerate();
        let parts: Vec<_> = parts
            .map(|(index, part)| if index % 2 == 0 { code(part) } else { part.into() })
            .collect();
        ir += &parts.join("\"");
        ir.push('\n');
    }
    ir
}

fn code(mut text: &str) -> String {
    let is_word = |letter: char| letter.is_ascii_alphanumeric() || "%@!$._-".contains(letter);
    let mut result = String::new();
    while let Some(start) = text.find(is_word) {
        let end =
            text[start..].find(|letter| !is_word(letter)).map_or(text.len(), |len| start + len);
        let (word, rest) = (&text[start..end], &text[end..]);
        result += &text[..end];
        text = rest;
        if word == "ptr" && !rest.starts_with(" addrspace(") {
            result += &format!(" addrspace({})", renumber("0"));
        } else if let ("addrspace", Some((space, rest))) = (word, rest.split_once(')')) {
            result += &format!("({})", renumber(&space[1..]));
            text = rest;
        }
    }
    result + text
}
