//! What a program shares with an application that embeds it through `gpu-rt-host`.
//!
//! The program exports [kernels](macro@crate::kernel), [variables](macro@crate::global),
//! [textures](macro@crate::texture) and [surfaces](macro@crate::surface) by attributes, and makes
//! the application's own host calls with [`call`].

#[cfg(any(gpu, doc))]
pub(crate) mod arguments;
#[cfg(any(gpu, doc))]
pub(crate) mod entry;
mod sampling;
mod texture;
#[cfg(all(gpu, target_arch = "nvptx64"))]
mod texture_units;
mod variables;

use alloc::string::String;
use core::{error, fmt};

use bytemuck::Pod;
pub use gpu_rt_abi::{
    custom::{HostCall, Payload},
    texture::Texel,
};

pub use self::{
    texture::{Sampled, Surface, Texture},
    variables::{Constant, Exportable, External, Global, Managed},
};

/// Makes one of the application's host calls, and waits for its response.
///
/// ```no_run
/// use gpu_rt::host::{self, HostCall};
///
/// const LOOK_UP: HostCall<[u8], u64> = HostCall::new("look_up");
///
/// let price = host::call(LOOK_UP, b"tea")?;
/// # Ok::<(), host::CallError>(())
/// ```
///
/// # Errors
///
/// Fails if the host's handler does, or if the host has none of this name and these types.
pub fn call<Request: ?Sized + Payload, Response: Pod>(
    call: HostCall<Request, Response>,
    request: &Request,
) -> Result<Response, CallError> {
    let mut response = Response::zeroed();
    let (request, room) =
        (bytemuck::cast_slice(request.items()), bytemuck::bytes_of_mut(&mut response));
    match crate::sys::custom_call(call.key(), Request::SHAPE, request, room) {
        Ok(()) => Ok(response),
        Err(reason) => Err(CallError { name: call.name(), reason }),
    }
}

/// Why a host call has failed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CallError {
    name: &'static str,
    reason: String,
}

impl fmt::Display for CallError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the host call `{}` failed: {}", self.name, self.reason)
    }
}

impl error::Error for CallError {}
