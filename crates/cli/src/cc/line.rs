//! Sorts a C compiler's command line by whom each part is for.

use std::{
    ffi::{OsStr, OsString},
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail};

/// Our flags that have a value, and those that have none.
const OURS_WITH_VALUE: [&str; 2] = ["--arch", "--device"];
const OURS: [&str; 3] = ["--cpu-check", "--help", "-h"];

/// Clang's flags whose value may be the next argument.
const WITH_VALUE: [&str; 17] = [
    "-D",
    "-I",
    "-MF",
    "-MQ",
    "-MT",
    "-U",
    "-Xclang",
    "-Xpreprocessor",
    "-idirafter",
    "-imacros",
    "-include",
    "-iquote",
    "-isystem",
    "-mllvm",
    "-target",
    "-x",
    "--param",
];

/// Flags with which clang makes no object, and the starts of more.
const WITHOUT_OBJECT: [&str; 8] =
    ["-E", "-M", "-MM", "-S", "-fsyntax-only", "-?", "-###", "--version"];
const QUERIES: [&str; 3] = ["-dump", "-print-", "--print-"];

/// The starts of flags for a system's linker.
const UNSUPPORTED: [&str; 5] = ["-Wl,", "-Xlinker", "-shared", "-nostdlib", "-nostartfiles"];

/// The libraries of which a program always has all that there is.
const BUILT_IN: [&str; 4] = ["c", "m", "c++", "stdc++"];

/// How far to go, in order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    Other,
    Compile,
    #[default]
    Link,
}

pub enum Input {
    Source(OsString),
    /// An object or an archive.
    Object(PathBuf),
    /// The name behind `-l`.
    Library(OsString),
}

impl Input {
    pub fn source(&self) -> Option<&OsStr> {
        if let Self::Source(path) = self { Some(path) } else { None }
    }
}

#[derive(Default)]
pub struct Line {
    pub ours: Vec<OsString>,
    /// Clang's.
    pub flags: Vec<OsString>,
    pub inputs: Vec<Input>,
    /// Where libraries are.
    pub folders: Vec<PathBuf>,
    pub output: Option<PathBuf>,
    pub stage: Stage,
}

impl Line {
    pub fn sort(args: &[OsString]) -> Result<Self> {
        let (mut line, mut args) = (Self::default(), args.iter().cloned());
        while let Some(arg) = args.next() {
            let text = &*arg.to_string_lossy();
            let starts = |starts: &[&str]| starts.iter().any(|start| text.starts_with(start));
            let mut next = || args.next().with_context(|| format!("`{text}` needs a value"));
            let mut value = || match &arg.as_bytes()[2..] {
                [] => next(),
                joined => Ok(OsStr::from_bytes(joined).to_owned()),
            };
            match text {
                _ if starts(&["-o"]) => line.output = Some(value()?.into()),
                _ if starts(&["-L"]) => line.folders.push(value()?.into()),
                _ if starts(&["-l"]) => {
                    let name = Some(value()?).filter(|name| BUILT_IN.iter().all(|own| name != own));
                    line.inputs.extend(name.map(Input::Library));
                }
                _ if OURS_WITH_VALUE.contains(&text) => line.ours.extend([arg.clone(), next()?]),
                _ if OURS.contains(&text) || starts(&OURS_WITH_VALUE) => {
                    line.ours.push(arg.clone())
                }
                _ if WITH_VALUE.contains(&text) => line.flags.extend([arg.clone(), next()?]),
                _ if starts(&UNSUPPORTED) => {
                    bail!(
                        "`{text}` is for a system's linker, and gpu-rt has a link step of its own"
                    )
                }
                _ if starts(&["-"]) && text != "-" => {
                    if WITHOUT_OBJECT.contains(&text) || starts(&QUERIES) {
                        line.stage = Stage::Other;
                    } else if text == "-c" {
                        line.stage = line.stage.min(Stage::Compile);
                    }
                    line.flags.push(arg.clone());
                }
                _ => line.inputs.push(match Path::new(&arg).extension().and_then(OsStr::to_str) {
                    Some("o" | "obj" | "bc" | "a" | "so") => Input::Object(arg.clone().into()),
                    _ => Input::Source(arg.clone()),
                }),
            }
        }
        Ok(line)
    }

    /// Whether to link for speed. A makefile's link line often has no `-O`, which means yes.
    pub fn optimizes(&self) -> bool {
        let level = self.flags.iter().rev().find_map(|flag| flag.to_str()?.strip_prefix("-O"));
        !matches!(level, Some("0" | "g"))
    }
}
