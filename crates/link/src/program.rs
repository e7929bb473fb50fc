//! A program between the two halves of a link.

const MAGIC: &[u8] = b"gpu-rt bitcode\n";

/// How hard a link optimizes, which follows from the build's profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effort {
    /// Enough for the code to load quickly.
    Debug,
    /// All that can gain from being linked is optimized for speed.
    Release,
    /// So is all the rest, as `lto` in a profile asks.
    WholeProgram,
    /// As [`Self::Debug`], but the CPU device gets the program's own functions as they were written.
    Debugger,
}

impl Effort {
    /// The effort that has this number, as `as u8` gives it.
    pub fn numbered(number: u8) -> Option<Self> {
        [Self::Debug, Self::Release, Self::WholeProgram, Self::Debugger]
            .get(usize::from(number))
            .copied()
    }
}

/// A whole program's bitcode. Its bytes are a build's intermediate, and not a stable format.
pub struct Program {
    pub(crate) code: Vec<u8>,
    /// `compiler_builtins`, kept apart since what is needed of it is known only after optimizing.
    pub(crate) builtins: Vec<u8>,
    pub(crate) effort: Effort,
    pub(crate) lacks_runtime: bool,
}

impl Program {
    /// Whether it calls the runtime and does not have it, as one that has only `std` does.
    pub fn lacks_runtime(&self) -> bool {
        self.lacks_runtime
    }

    /// The program as the contents of a file.
    pub fn to_bytes(&self) -> Vec<u8> {
        let facts = [self.effort as u8, self.lacks_runtime.into()];
        let len = (self.code.len() as u64).to_le_bytes();
        [MAGIC, &facts, &len, &self.code, &self.builtins].concat()
    }

    /// The program in `bytes`, if they came from [`Self::to_bytes`].
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[effort, lacks_runtime], rest) = bytes.strip_prefix(MAGIC)?.split_first_chunk()?;
        let (len, rest) = rest.split_first_chunk()?;
        let (code, builtins) = rest.split_at_checked(u64::from_le_bytes(*len) as usize)?;
        Some(Self {
            code: code.into(),
            builtins: builtins.into(),
            effort: Effort::numbered(effort)?,
            lacks_runtime: lacks_runtime != 0,
        })
    }
}
