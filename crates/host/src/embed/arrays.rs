//! Arrays, and the textures and surfaces that they are bound to.

use std::{marker::PhantomData, sync::Arc};

use bytemuck::Zeroable;
use gpu_rt_abi::{
    offload::Flags,
    texture::{Binding, Edges, Filter, Texel},
};

use super::problem;
use crate::{
    Error, Process, Result,
    copier::Copier,
    device::{ArrayShape, Direction},
};

/// NVIDIA's limits on a surface of one, two and three dimensions, which hold on every device.
const LARGEST: [[usize; 3]; 3] = [[32_768, 1, 1], [131_072, 65_536, 1], [16_384; 3]];

/// Texels in a device's memory, in `D` dimensions, for textures and surfaces. They take that memory
/// as long as their process lasts.
pub struct Array<T, const D: usize> {
    /// The texture units' handle, or on other devices the address.
    handle: u64,
    shape: ArrayShape,
    owner: Arc<Copier>,
    texels: PhantomData<T>,
}

/// How a texture is sampled. The default is the nearest texel, with the edges clamped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampling {
    /// What it gives between the centres of its texels.
    pub filter: Filter,
    /// What it gives past its edges.
    pub edges: Edges,
}

impl Default for Sampling {
    fn default() -> Self {
        Self { filter: Filter::Nearest, edges: Edges::Clamp }
    }
}

impl Process {
    /// An array of `size` texels along x, y and z, which `texels` has row by row.
    pub fn array<T: Texel, const D: usize>(
        &mut self,
        size: [usize; D],
        texels: &[T],
    ) -> Result<Array<T, D>> {
        const { assert!(matches!(D, 1..=3), "an array has 1, 2 or 3 dimensions") };
        let largest = &LARGEST[D - 1][..D];
        if size.iter().zip(largest).any(|(size, &largest)| !(1..=largest).contains(size)) {
            return Err(Error::BadConfig(format!(
                "an array cannot have the size {size:?}: each axis has from 1 to {largest:?}"
            )));
        }
        let size = std::array::from_fn(|axis| size.get(axis).map_or(1, |&size| size as u32));
        let shape = ArrayShape { size, dimensions: D, format: T::FORMAT };
        check_len(shape, texels)?;
        let handle = match self.device.texture_units() {
            Some(units) => units.create_array(shape)?,
            None => self.device.allocate(shape.bytes() as u64)?,
        };
        let handle = handle.ok_or(Error::NoMemory {
            what: "an array",
            size: shape.bytes() as u64,
            help: "",
        })?;
        let array = Array { handle, shape, owner: self.copier.clone(), texels: PhantomData };
        self.write_array(&array, texels).map(|()| array)
    }

    /// Replaces the texels of `array`.
    pub fn write_array<T: Texel, const D: usize>(
        &mut self,
        array: &Array<T, D>,
        texels: &[T],
    ) -> Result<()> {
        check_len(array.shape, texels)?;
        self.copy_array(array, Direction::ToDevice, &mut texels.to_vec())
    }

    /// A copy of the texels of `array`.
    pub fn read_array<T: Texel, const D: usize>(&mut self, array: &Array<T, D>) -> Result<Vec<T>> {
        let mut texels = vec![T::zeroed(); array.shape.bytes() / size_of::<T>()];
        self.copy_array(array, Direction::ToHost, &mut texels).map(|()| texels)
    }

    fn copy_array<T: Texel, const D: usize>(
        &mut self,
        array: &Array<T, D>,
        direction: Direction,
        texels: &mut [T],
    ) -> Result<()> {
        self.check_owner(array)?;
        let bytes = bytemuck::cast_slice_mut(texels);
        match (self.device.texture_units(), direction) {
            (Some(units), _) => {
                return units.copy_array(array.handle, array.shape, direction, bytes);
            }
            (None, Direction::ToDevice) => self.copier.upload(array.handle, bytes),
            (None, Direction::ToHost) => self.copier.download(array.handle, bytes),
        }
        .map_err(Error::io("cannot copy an array"))
    }

    fn check_owner<T, const D: usize>(&self, array: &Array<T, D>) -> Result<()> {
        let is_own = Arc::ptr_eq(&array.owner, &self.copier);
        if is_own { Ok(()) } else { Err(Error::BadConfig("the array is another process's".into())) }
    }

    /// Has the texture `name` sample `array`, whose texels and dimensions must be the texture's.
    pub fn bind_texture<T: Texel, const D: usize>(
        &mut self,
        name: &str,
        array: &Array<T, D>,
        sampling: Sampling,
    ) -> Result<()> {
        const TEXTURE: &str = "a texture";
        let normalized = self.check_binding(name, TEXTURE, array)?.contains(Flags::NORMALIZED);
        if sampling.edges != Edges::Clamp && !normalized {
            return Err(problem(name, "is not normalized, so its edges can only be clamped"));
        }
        let handle = match self.device.texture_units() {
            Some(units) => units.texture(array.handle, sampling, normalized)?,
            None => array.handle,
        };
        let binding = Binding {
            handle,
            size: array.shape.size,
            filter: sampling.filter as u16,
            edges: sampling.edges as u16,
        };
        self.store(name, &[TEXTURE], bytemuck::bytes_of(&binding))
    }

    /// Has the surface `name` read and write `array`, whose texels and dimensions must be the surface's.
    pub fn bind_surface<T: Texel, const D: usize>(
        &mut self,
        name: &str,
        array: &Array<T, D>,
    ) -> Result<()> {
        const SURFACE: &str = "a surface";
        self.check_binding(name, SURFACE, array)?;
        let handle = self
            .device
            .texture_units()
            .map_or(Ok(array.handle), |units| units.surface(array.handle))?;
        self.store(
            name,
            &[SURFACE],
            bytemuck::bytes_of(&Binding { handle, size: array.shape.size, ..Zeroable::zeroed() }),
        )
    }

    fn check_binding<T: Texel, const D: usize>(
        &self,
        name: &str,
        what: &str,
        array: &Array<T, D>,
    ) -> Result<Flags> {
        let entry = self.registry.find(name, &[what])?;
        self.check_owner(array)?;
        if (entry.format, entry.data) != (Some(T::FORMAT), D as u64) {
            let format =
                entry.format.map_or("no known type".into(), |format| format!("`{format}`"));
            return Err(problem(
                name,
                format!(
                    "is {}D with texels of {format}, and the array is {D}D with `{}`",
                    entry.data,
                    T::FORMAT
                ),
            ));
        }
        Ok(entry.flags)
    }
}

fn check_len<T>(shape: ArrayShape, texels: &[T]) -> Result<()> {
    match shape.bytes() / size_of::<T>() {
        len if len == texels.len() => Ok(()),
        len => Err(Error::BadConfig(format!(
            "the array has {len} texels, and was given {}",
            texels.len()
        ))),
    }
}
