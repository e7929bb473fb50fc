//! What the loader needs from a device that has hardware for textures and surfaces.

use gpu_rt_abi::texture::Format;

use super::Direction;
use crate::{Result, Sampling};

#[derive(Clone, Copy)]
pub struct ArrayShape {
    /// The texels along each axis; 1 along those that it does not have.
    pub size: [u32; 3],
    pub dimensions: usize,
    pub format: Format,
}

impl ArrayShape {
    pub fn bytes(self) -> usize {
        self.size.iter().fold(self.format.size(), |bytes, &size| bytes * size as usize)
    }
}

/// Arrays, textures and surfaces are handles, which last as long as the device.
pub trait TextureUnits {
    /// An array, if there is room.
    fn create_array(&mut self, shape: ArrayShape) -> Result<Option<u64>>;

    /// `texels` has all of the array's, row by row.
    fn copy_array(
        &mut self,
        array: u64,
        shape: ArrayShape,
        direction: Direction,
        texels: &mut [u8],
    ) -> Result<()>;

    fn texture(&mut self, array: u64, sampling: Sampling, normalized: bool) -> Result<u64>;

    fn surface(&mut self, array: u64) -> Result<u64>;
}
