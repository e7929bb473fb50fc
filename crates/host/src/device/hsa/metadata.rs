//! What a code object's note says of its kernels, as LLVM's AMDGPU guide defines it.

use object::{elf, read::elf::ProgramHeader};
use serde::Deserialize;

use crate::Grid;

#[derive(Deserialize)]
pub struct Metadata {
    /// Such as `amdgcn-amd-amdhsa--gfx90a:xnack-`.
    #[serde(rename = "amdhsa.target")]
    pub target: String,
    #[serde(rename = "amdhsa.kernels")]
    pub kernels: Vec<KernelInfo>,
}

#[derive(Clone, Deserialize)]
pub struct KernelInfo {
    #[serde(rename = ".name")]
    pub name: String,
    /// The name of its descriptor.
    #[serde(rename = ".symbol")]
    pub symbol: String,
    #[serde(rename = ".args", default)]
    pub parameters: Vec<Parameter>,
    #[serde(rename = ".kernarg_segment_size")]
    pub kernarg_size: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    pub fixed_shared_bytes: u32,
    #[serde(rename = ".private_segment_fixed_size")]
    pub fixed_stack: u32,
    /// Whether it may recurse or call through a pointer, so that the compiler knows no bound.
    #[serde(rename = ".uses_dynamic_stack", default)]
    pub has_dynamic_stack: bool,
    #[serde(rename = ".max_flat_workgroup_size")]
    pub most_threads: u32,
    #[serde(rename = ".vgpr_count")]
    pub registers: u32,
    #[serde(rename = ".wavefront_size")]
    pub lanes: u32,
}

#[derive(Clone, Deserialize)]
pub struct Parameter {
    #[serde(rename = ".offset")]
    pub offset: u32,
    #[serde(rename = ".size")]
    pub size: u32,
    #[serde(rename = ".value_kind")]
    pub kind: String,
}

impl Metadata {
    /// The note of a code object of version 4 or later, if it has a sound one.
    pub fn read(code_object: &[u8]) -> Option<Self> {
        let file = crate::elf::parse(code_object).ok()?;
        let note = (file.elf_program_headers().iter())
            .filter_map(|segment| segment.notes(file.endian(), code_object).ok()?)
            .flat_map(|notes| notes.map_while(Result::ok))
            .find(|note| note.name() == b"AMDGPU" && note.n_type(file.endian()) == METADATA)?;
        let metadata: Self = rmp_serde::from_slice(note.desc()).ok()?;
        // The target goes into messages, so it may have nothing that a terminal would act on.
        let target = &metadata.target;
        let is_name = target.len() <= 128 && target.bytes().all(|byte| byte.is_ascii_graphic());
        (is_name && metadata.kernels.iter().all(KernelInfo::is_sound)).then_some(metadata)
    }

    /// The target without its triple and features, such as `gfx90a`.
    pub fn arch(&self) -> &str {
        // The triple has four components. LLVM 23 writes `unknown` for the last, which was empty before.
        let processor = self.target.splitn(5, '-').last().unwrap_or_default();
        processor.split(':').next().unwrap_or(processor)
    }
}

/// `NT_AMDGPU_METADATA`.
const METADATA: elf::NoteType = elf::NoteType(32);

/// Each queue has room for the largest kernarg segment. HIP's own limit is 4 KiB.
const LARGEST_KERNARGS: u32 = 64 << 10;

/// No architecture has more than 1,024 for a lane.
const MOST_REGISTERS: u32 = 4096;

impl KernelInfo {
    fn is_sound(&self) -> bool {
        let fits = |parameter: &Parameter| {
            u64::from(parameter.offset) + u64::from(parameter.size) <= self.kernarg_size.into()
        };
        matches!(self.lanes, 32 | 64)
            && self.kernarg_size <= LARGEST_KERNARGS
            && self.registers <= MOST_REGISTERS
            && self.parameters.iter().all(fits)
    }

    /// The kernarg segment for a launch. A parameter takes the low bytes of its argument.
    pub fn kernargs(&self, arguments: &[&[u8]], grid: Grid, shared_bytes: u32) -> Vec<u8> {
        let mut segment = vec![0; self.kernarg_size as usize];
        let mut arguments = arguments.iter().copied();
        for Parameter { offset, size, kind } in &self.parameters {
            let hidden = kind.strip_prefix("hidden_");
            let hidden = hidden.map(|name| hidden_value(name, grid, shared_bytes).to_le_bytes());
            let value = match &hidden {
                Some(value) => value,
                None => arguments.next().unwrap_or_default(),
            };
            let len = value.len().min(*size as usize);
            segment[*offset as usize..][..len].copy_from_slice(&value[..len]);
        }
        segment
    }
}

/// Zero is right for offsets and remainders, and stands for none of OpenCL's and HIP's services.
fn hidden_value(name: &str, grid: Grid, shared_bytes: u32) -> u32 {
    match name {
        "block_count_x" => grid.blocks[0],
        "block_count_y" => grid.blocks[1],
        "block_count_z" => grid.blocks[2],
        "group_size_x" => grid.threads[0],
        "group_size_y" => grid.threads[1],
        "group_size_z" => grid.threads[2],
        "grid_dims" => dimensions(grid).into(),
        "dynamic_lds_size" => shared_bytes,
        _ => 0,
    }
}

/// The number of axes, up to the last one that has more than one thread.
pub fn dimensions(grid: Grid) -> u16 {
    (1..3).rfind(|&axis| grid.blocks[axis] > 1 || grid.threads[axis] > 1).unwrap_or(0) as u16 + 1
}
