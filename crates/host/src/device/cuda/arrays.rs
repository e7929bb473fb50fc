//! CUDA's arrays, and its texture and surface objects.

use std::{mem, ptr};

use cudarc::driver::sys::{
    CU_TRSF_NORMALIZED_COORDINATES, CUDA_ARRAY3D_DESCRIPTOR, CUDA_ARRAY3D_SURFACE_LDST,
    CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_TEXTURE_DESC, CUaddress_mode::*, CUarray,
    CUarray_format::*, CUfilter_mode::*, CUmemorytype::*,
};
use gpu_rt_abi::texture::{Channel, Edges, Filter};

use super::{Cuda, api::Status, context::Resource};
use crate::{
    Result, Sampling,
    device::{ArrayShape, Direction, TextureUnits},
};

/// What an object was made of: an array, and for a texture its settings.
pub type View = (u64, Option<(Sampling, bool)>);

fn resource(array: u64) -> CUDA_RESOURCE_DESC {
    // SAFETY: zero is valid for each field, and as the type it stands for an array.
    let mut resource: CUDA_RESOURCE_DESC = unsafe { mem::zeroed() };
    resource.res.array.hArray = array as CUarray;
    resource
}

impl Cuda {
    /// Destroying an object could wait for a kernel, so one that is bound again is used again.
    fn view(&mut self, view: View, create: impl FnOnce() -> Result<u64>) -> Result<u64> {
        if let Some(&(_, object)) = self.views.iter().find(|(known, _)| *known == view) {
            return Ok(object);
        }
        let _guard = self.context.enter()?;
        let object = create()?;
        self.context.own(if view.1.is_some() {
            Resource::Texture(object)
        } else {
            Resource::Surface(object)
        });
        self.views.push((view, object));
        Ok(object)
    }
}

impl TextureUnits for Cuda {
    fn create_array(
        &mut self,
        ArrayShape { size, dimensions, format }: ArrayShape,
    ) -> Result<Option<u64>> {
        // An axis that the array does not have has a size of 0 here.
        let along = |axis: usize| if axis < dimensions { size[axis] as usize } else { 0 };
        let descriptor = CUDA_ARRAY3D_DESCRIPTOR {
            Width: along(0),
            Height: along(1),
            Depth: along(2),
            Format: match format.channel {
                Channel::Byte => CU_AD_FORMAT_UNSIGNED_INT8,
                Channel::Unsigned => CU_AD_FORMAT_UNSIGNED_INT32,
                Channel::Signed => CU_AD_FORMAT_SIGNED_INT32,
                Channel::Float => CU_AD_FORMAT_FLOAT,
            },
            NumChannels: format.channels,
            Flags: CUDA_ARRAY3D_SURFACE_LDST,
        };
        let mut array = ptr::null_mut();
        let _guard = self.context.enter()?;
        match status!(cuArray3DCreate_v2(&raw mut array, &raw const descriptor)) {
            Status::OUT_OF_MEMORY => return Ok(None),
            status => status.check("cuArray3DCreate")?,
        }
        self.context.own(Resource::Array(array));
        Ok(Some(array as u64))
    }

    fn copy_array(
        &mut self,
        array: u64,
        shape: ArrayShape,
        direction: Direction,
        texels: &mut [u8],
    ) -> Result<()> {
        let ([width, height, depth], array) =
            (shape.size.map(|size| size as usize), array as CUarray);
        let (row, host) = (width * shape.format.size(), texels.as_mut_ptr().cast());
        // The driver ignores the fields that are not for an end's type of memory.
        let (from, to) = match direction {
            Direction::ToDevice => (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY),
            Direction::ToHost => (CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST),
        };
        #[rustfmt::skip]
        let copy = CUDA_MEMCPY3D {
            srcMemoryType: from, srcHost: host, srcArray: array, srcPitch: row, srcHeight: height,
            srcXInBytes: 0, srcY: 0, srcZ: 0, srcLOD: 0, srcDevice: 0, reserved0: ptr::null_mut(),
            dstMemoryType: to, dstHost: host, dstArray: array, dstPitch: row, dstHeight: height,
            dstXInBytes: 0, dstY: 0, dstZ: 0, dstLOD: 0, dstDevice: 0, reserved1: ptr::null_mut(),
            WidthInBytes: row, Height: height, Depth: depth,
        };
        let _guard = self.context.enter()?;
        call!(cuMemcpy3DAsync_v2(&raw const copy, self.stream))?;
        call!(cuStreamSynchronize(self.stream))
    }

    fn texture(&mut self, array: u64, sampling: Sampling, normalized: bool) -> Result<u64> {
        // SAFETY: zero is valid for each field.
        let mut texture: CUDA_TEXTURE_DESC = unsafe { mem::zeroed() };
        texture.addressMode = [match sampling.edges {
            Edges::Clamp => CU_TR_ADDRESS_MODE_CLAMP,
            Edges::Repeat => CU_TR_ADDRESS_MODE_WRAP,
            Edges::Mirror => CU_TR_ADDRESS_MODE_MIRROR,
        }; 3];
        texture.filterMode = if sampling.filter == Filter::Linear {
            CU_TR_FILTER_MODE_LINEAR
        } else {
            CU_TR_FILTER_MODE_POINT
        };
        texture.flags = if normalized { CU_TRSF_NORMALIZED_COORDINATES } else { 0 };
        let resource = resource(array);
        self.view((array, Some((sampling, normalized))), || {
            get!(cuTexObjectCreate(&raw const resource, &raw const texture, ptr::null()))
        })
    }

    fn surface(&mut self, array: u64) -> Result<u64> {
        let resource = resource(array);
        self.view((array, None), || get!(cuSurfObjectCreate(&raw const resource)))
    }
}
