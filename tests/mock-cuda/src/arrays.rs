//! Arrays, and their texture and surface objects. The handle of an array is the address of its texels.

use std::{collections::BTreeMap, ffi::c_void};

use cudarc::driver::sys::{
    CU_TRSF_NORMALIZED_COORDINATES, CUDA_ARRAY3D_DESCRIPTOR, CUDA_ARRAY3D_SURFACE_LDST,
    CUDA_MEMCPY3D, CUDA_RESOURCE_DESC, CUDA_RESOURCE_VIEW_DESC, CUDA_TEXTURE_DESC, CUaddress_mode,
    CUarray, CUarray_format::*, CUfilter_mode, CUmemorytype::*, CUresourcetype, CUresult, CUstream,
};
use gpu_rt_abi::texture::{Channel, Edges, Filter, Format};
use gpu_rt_host::device::Direction;
use gpu_rt_ptx_executor::{Allocation, Image, Sampler};

use crate::{Status, context::current, put, stream::Transfer, take};

pub struct Array {
    /// The bytes of a row, the rows of a layer, and the layers.
    extent: [usize; 3],
    /// The description of a surface of the array.
    image: Image,
    _texels: Allocation,
    /// How many objects have been made of it.
    objects: usize,
}

pub type Arrays = BTreeMap<u64, Array>;

fn create_object(
    result: *mut u64,
    resource: *const CUDA_RESOURCE_DESC,
    sampler: Option<Sampler>,
) -> Result<(), Status> {
    let resource = take(resource);
    assert_eq!((resource.resType, resource.flags), (CUresourcetype::CU_RESOURCE_TYPE_ARRAY, 0));
    // SAFETY: the type says that this member is set.
    let handle = unsafe { resource.res.array.hArray } as u64;
    current(|context| {
        let array = context.arrays.get_mut(&handle).expect("this is not an array");
        let has_floats = matches!(array.image.format.channel, Channel::Byte | Channel::Float);
        assert!(has_floats || sampler.is_none(), "the texture gives no floats");
        array.objects += 1;
        put(result, context.gpu.create_image(Image { sampler, ..array.image }));
    })
}

fn destroy_object(handle: u64, is_texture: bool) -> Result<(), Status> {
    current(|context| {
        context.assert_idle();
        let image = context.gpu.destroy_image(handle).expect("this is not an object");
        assert_eq!(image.sampler.is_some(), is_texture, "the object is of the other kind");
        context.arrays.get_mut(&image.address).expect("the object's array is gone").objects -= 1;
    })
}

driver! {
    fn cuArray3DCreate_v2(result: *mut CUarray, shape: *const CUDA_ARRAY3D_DESCRIPTOR) {
        let shape = take(shape);
        assert!(shape.Width != 0 && (shape.Height != 0 || shape.Depth == 0), "an axis is missing");
        assert!([1, 2, 4].contains(&shape.NumChannels));
        assert_eq!(shape.Flags, CUDA_ARRAY3D_SURFACE_LDST, "no surface could be made of it");
        let channel = match shape.Format {
            CU_AD_FORMAT_UNSIGNED_INT8 => Channel::Byte,
            CU_AD_FORMAT_FLOAT => Channel::Float,
            CU_AD_FORMAT_UNSIGNED_INT32 => Channel::Unsigned,
            CU_AD_FORMAT_SIGNED_INT32 => Channel::Signed,
            format => unimplemented!("{format:?}"),
        };
        let format = Format { channel, channels: shape.NumChannels };
        let axes = [shape.Width, shape.Height, shape.Depth];
        let dimensions = axes.iter().filter(|&&length| length != 0).count();
        let size = axes.map(|length| length.max(1) as u32);
        let extent = [shape.Width * format.size(), shape.Height.max(1), shape.Depth.max(1)];
        current(|context| {
            context.assert_idle();
            let texels = context.gpu.memory().allocate(extent.into_iter().product::<usize>() as u64).unwrap();
            let address = texels.address();
            let image = Image { address, size, dimensions, format, sampler: None };
            context.arrays.insert(address, Array { extent, image, _texels: texels, objects: 0 });
            put(result, address as CUarray);
        })?;
    }

    fn cuArrayDestroy(array: CUarray) {
        current(|context| {
            context.assert_idle();
            let array = context.arrays.remove(&(array as u64)).expect("this is not an array");
            assert_eq!(array.objects, 0, "an object still has the array");
        })?;
    }

    fn cuMemcpy3DAsync_v2(copy: *const CUDA_MEMCPY3D, stream: CUstream) {
        let copy = take(copy);
        let (direction, array, host, pitches) = match (copy.srcMemoryType, copy.dstMemoryType) {
            (CU_MEMORYTYPE_HOST, CU_MEMORYTYPE_ARRAY) => (Direction::ToDevice, copy.dstArray, copy.srcHost, [copy.srcPitch, copy.srcHeight]),
            (CU_MEMORYTYPE_ARRAY, CU_MEMORYTYPE_HOST) => (Direction::ToHost, copy.srcArray, copy.dstHost as *const c_void, [copy.dstPitch, copy.dstHeight]),
            ends => unimplemented!("{ends:?}"),
        };
        let extent = [copy.WidthInBytes, copy.Height, copy.Depth];
        assert_eq!(pitches, extent[..2], "the mock copies no gaps");
        current(|context| {
            assert_eq!(context.arrays[&(array as u64)].extent, extent, "the mock copies whole arrays");
            let len = extent.into_iter().product();
            context.queue(stream).push(Transfer { direction, host: host as u64, device: array as u64, len });
        })?;
    }

    fn cuTexObjectCreate(result: *mut u64, resource: *const CUDA_RESOURCE_DESC, texture: *const CUDA_TEXTURE_DESC, view: *const CUDA_RESOURCE_VIEW_DESC) {
        let texture = take(texture);
        assert!(view.is_null() && texture.flags & !CU_TRSF_NORMALIZED_COORDINATES == 0);
        let is_clamped = texture.addressMode == [CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP; 3];
        assert!(is_clamped || texture.flags != 0, "the driver would clamp the edges all the same");
        assert_eq!(texture.addressMode, [texture.addressMode[0]; 3], "the mock has one mode for all axes");
        let address_mode = match texture.addressMode[0] {
            CUaddress_mode::CU_TR_ADDRESS_MODE_CLAMP => Edges::Clamp,
            CUaddress_mode::CU_TR_ADDRESS_MODE_WRAP => Edges::Repeat,
            CUaddress_mode::CU_TR_ADDRESS_MODE_MIRROR => Edges::Mirror,
            mode => unimplemented!("{mode:?}"),
        };
        let is_linear = texture.filterMode == CUfilter_mode::CU_TR_FILTER_MODE_LINEAR;
        let filter = if is_linear { Filter::Linear } else { Filter::Nearest };
        let sampler = Sampler { filter, address_mode, is_normalized: texture.flags != 0 };
        create_object(result, resource, Some(sampler))?;
    }

    fn cuSurfObjectCreate(result: *mut u64, resource: *const CUDA_RESOURCE_DESC) {
        create_object(result, resource, None)?;
    }

    fn cuTexObjectDestroy(object: u64) {
        destroy_object(object, true)?;
    }

    fn cuSurfObjectDestroy(object: u64) {
        destroy_object(object, false)?;
    }
}
