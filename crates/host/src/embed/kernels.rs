//! Launching a kernel by its name.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable};
use gpu_rt_abi::{
    kernel::{Parameter, Passing},
    region,
};

use super::{Buffer, problem};
use crate::{Grid, Process, Result, copier::Copier};

/// The arguments that have been laid out so far.
#[doc(hidden)]
pub struct Packer<'a> {
    copier: &'a Arc<Copier>,
    parameters: Vec<Parameter>,
    bytes: Vec<u8>,
    has_foreign_buffer: bool,
}

impl Packer<'_> {
    fn push(&mut self, passing: Passing, size: usize, bytes: &[u8]) {
        self.parameters.push(Parameter { passing, size });
        self.bytes.extend(bytes);
        self.bytes.resize(self.bytes.len().next_multiple_of(8), 0);
    }

    fn push_buffer<T: Pod>(&mut self, passing: Passing, buffer: &Buffer<T>) {
        self.has_foreign_buffer |= !Arc::ptr_eq(self.copier, &buffer.copier);
        self.push(
            passing,
            size_of::<T>(),
            bytemuck::bytes_of(&[buffer.address, buffer.len() as u64]),
        );
    }
}

/// What a kernel can be given: plain data, or a reference to a [`Buffer`].
pub trait Argument {
    #[doc(hidden)]
    fn pack(&self, packer: &mut Packer<'_>);
}

impl<T: Pod> Argument for T {
    fn pack(&self, packer: &mut Packer<'_>) {
        packer.push(Passing::Value, size_of::<T>(), bytemuck::bytes_of(self));
    }
}

impl<T: Pod> Argument for &Buffer<T> {
    fn pack(&self, packer: &mut Packer<'_>) {
        packer.push_buffer(Passing::Slice, self);
    }
}

impl<T: Pod> Argument for &mut Buffer<T> {
    fn pack(&self, packer: &mut Packer<'_>) {
        packer.push_buffer(Passing::MutableSlice, self);
    }
}

/// A tuple of up to 12 [`Argument`]s.
pub trait Arguments {
    #[doc(hidden)]
    fn pack(&self, packer: &mut Packer<'_>);
}

macro_rules! tuples {
    ($($first:ident $($rest:ident)*)?) => {
        impl<$($first: Argument, $($rest: Argument),*)?> Arguments for ($($first, $($rest),*)?) {
            #[allow(non_snake_case, unused_variables)]
            fn pack(&self, packer: &mut Packer<'_>) {
                $(
                    let ($first, $($rest),*) = self;
                    $first.pack(packer);
                    $($rest.pack(packer);)*
                )?
            }
        }
        $(tuples!($($rest)*);)?
    };
}
tuples!(A B C D E F G H I J K L);

impl Process {
    /// Runs the kernel `name` on `grid`, and waits for it. The program's constructors run first, if
    /// they have not.
    ///
    /// The arguments must have the sizes that the kernel's parameters have. If the kernel ends the
    /// program, as by a panic, the error is [`Error::Ended`](crate::Error::Ended).
    pub fn launch(&mut self, name: &str, grid: Grid, arguments: impl Arguments) -> Result<()> {
        self.launch_with_shared(name, grid, 0, arguments)
    }

    /// [`Self::launch`] with this much memory for each block's shared slices.
    pub fn launch_with_shared(
        &mut self,
        name: &str,
        grid: Grid,
        shared_bytes: u32,
        arguments: impl Arguments,
    ) -> Result<()> {
        let expected =
            self.registry.find(name, &["a kernel"])?.parameters.as_deref().unwrap_or_default();
        let mut packer = Packer {
            copier: &self.copier,
            parameters: Vec::new(),
            bytes: Vec::new(),
            has_foreign_buffer: false,
        };
        arguments.pack(&mut packer);
        if packer.parameters != expected {
            let list = |all: &[Parameter]| {
                all.iter().map(Parameter::to_string).collect::<Vec<_>>().join(", ")
            };
            return Err(problem(
                name,
                format!("takes ({}), and was given ({})", list(expected), list(&packer.parameters)),
            ));
        }
        if packer.has_foreign_buffer {
            return Err(problem(name, "was given a buffer of another process"));
        }
        let mut parameter = region::Parameter { shared_len: shared_bytes, ..Zeroable::zeroed() };
        let room = bytemuck::bytes_of_mut(&mut parameter.closure).get_mut(..packer.bytes.len());
        room.ok_or_else(|| problem(name, "has more arguments than a kernel can"))?
            .copy_from_slice(&packer.bytes);
        self.run_kernel(name, grid, parameter)?
            .map_err(|error| problem(name, format!("cannot be launched: {error}")))
    }
}
