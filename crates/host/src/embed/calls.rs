//! An application's own host calls.

use std::io;

use bytemuck::Pod;
use gpu_rt_abi::custom::{HostCall, Payload};

use crate::{Error, Process, Result, server::Handler};

impl Process {
    /// Answers the program's `gpu_rt::host::call`s of `call` with `handler`, in place of any earlier
    /// one. The program gets the text of an error.
    ///
    /// Many threads of the host may be in the handler at once, and it may block.
    pub fn serve<Request: ?Sized + Payload, Response: Pod>(
        &mut self,
        call: HostCall<Request, Response>,
        handler: impl Fn(&Request) -> io::Result<Response> + Send + Sync + 'static,
    ) -> Result<()> {
        let server = self
            .server
            .as_ref()
            .ok_or_else(|| Error::BadConfig("a foreign image makes no host calls".into()))?;
        let answer = move |bytes: &[u8]| {
            let count = bytes.len().checked_div(size_of::<Request::Item>()).unwrap_or(1);
            let mut items = vec![bytemuck::Zeroable::zeroed(); count];
            let room: &mut [u8] = bytemuck::cast_slice_mut::<Request::Item, _>(&mut items);
            room.copy_from_slice(bytes.get(..room.len()).unwrap_or_default());
            let request = Request::from_items(&items).ok_or(io::ErrorKind::InvalidInput)?;
            handler(request).map(|response| bytemuck::bytes_of(&response).into())
        };
        server.add_call(
            call.key(),
            Handler {
                shape: Request::SHAPE,
                response_size: size_of::<Response>(),
                answer: Box::new(answer),
            },
        );
        Ok(())
    }
}
