//! The table of an image's kernels and exported variables, in the format of LLVM 23's offload
//! entries (`llvm/Frontend/Offloading/Utility.h`). Earlier releases of LLVM had another.

use static_assertions::{const_assert, const_assert_eq};

/// The name of the table in an image.
pub const TABLE: &str = "__gpu_rt_offload_entries";

/// The section that has the table in an ELF file, and in the host objects that clang makes.
pub const SECTION: &str = "llvm_offload_entries";

/// What precedes a managed variable's name in that of the pointer by which device code finds it.
pub const MANAGED_PREFIX: &str = "__gpu_rt_managed_";

/// The most that a managed variable may be aligned to.
pub const MAX_MANAGED_ALIGN: usize = 256;

/// The only value of [`Entry::version`].
pub const VERSION: u16 = 1;

/// One kernel or variable. `P` is a pointer, or its bits.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Entry<P = u64> {
    /// Zero, where the earlier format had the address.
    pub reserved: u64,
    /// [`VERSION`].
    pub version: u16,
    /// The number of a [`Language`].
    pub language: u16,
    /// A [`Kind`] in the bits of [`KIND_MASK`], and [`Flags`] above.
    pub flags: u32,
    /// The kernel or the variable. It is null for a kernel in PTX, which is found by its name.
    pub address: P,
    /// Its name, a C string.
    pub name: P,
    /// The bytes of a variable, or 0 for a kernel.
    pub size: u64,
    /// The dimensions of a texture or a surface, or the alignment of a managed variable.
    pub data: u64,
    /// In gpu-rt's images, null or `u32`s: their count, and then a kernel's
    /// [parameters](crate::kernel::Parameter) or the [format](crate::texture::Format) of the texels.
    pub auxiliary: P,
}
const_assert_eq!(size_of::<Entry>(), 56);

impl<P> Entry<P> {
    /// An entry of an image for `language`'s devices.
    pub const fn new(
        language: Language,
        kind: Kind,
        flags: Flags,
        [address, name, auxiliary]: [P; 3],
        size: usize,
        data: usize,
    ) -> Self
    where
        P: Copy,
    {
        let (language, flags) = (language as u16, kind as u32 | flags.bits());
        Self {
            reserved: 0,
            version: VERSION,
            language,
            flags,
            address,
            name,
            size: size as u64,
            data: data as u64,
            auxiliary,
        }
    }
}

// SAFETY: the fields are integers, and by the size above there is no padding.
unsafe impl bytemuck::Zeroable for Entry {}
// SAFETY: as above.
unsafe impl bytemuck::Pod for Entry {}

numbered! {
    /// The runtime that an entry is for. gpu-rt's are CUDA's, and on AMD HIP's.
    pub enum Language {
        /// OpenMP, whose flags mean other things.
        OpenMp = 1,
        /// CUDA.
        Cuda = 2,
        /// HIP.
        Hip = 4,
        /// SYCL.
        Sycl = 8,
    }
}

numbered! {
    /// What an entry is.
    pub enum Kind {
        /// A kernel if its size is 0, and else a variable in the device's memory.
        Global = 0,
        /// A variable that host and device share.
        Managed = 1,
        /// An array that the device reads and writes.
        Surface = 2,
        /// An array that the device samples.
        Texture = 3,
    }
}

/// The bits of [`Entry::flags`] that hold the [`Kind`].
pub const KIND_MASK: u32 = 0b111;

bitflags! {
    /// What else is known of a variable.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Flags: u32 {
        /// The image has no value for it.
        const EXTERN = 1 << 3;
        /// The device only reads it.
        const CONSTANT = 1 << 4;
        /// Its coordinates go from 0 to 1.
        const NORMALIZED = 1 << 5;
    }
}

// No flag overlaps another or the kind: only then is the sum of the masks their union.
const_assert_eq!(
    KIND_MASK + Flags::EXTERN.bits() + Flags::CONSTANT.bits() + Flags::NORMALIZED.bits(),
    KIND_MASK | Flags::all().bits()
);
const_assert!(Kind::Texture as u32 <= KIND_MASK);

/// The names of variables that list an image's constructors and destructors in the order of their
/// calls, each a symbol and a newline, with a NUL at the end.
pub const ORDER_LISTS: [&str; 2] = ["__gpu_rt_constructor_names", "__gpu_rt_destructor_names"];
