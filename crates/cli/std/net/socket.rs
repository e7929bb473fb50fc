//! A socket of any protocol. Its writes are never posted, since they may be partial or time out.

use crate::{
    io::{self, BorrowedCursor, IoSlice, IoSliceMut},
    net::SocketAddr,
    sys::{
        abi::{Address, NO_LIMIT, Op, SocketOption},
        fd::{self, FileDesc, wraps_descriptor},
        host::{self, Request},
    },
    time::Duration,
};

pub struct Socket(FileDesc);
wraps_descriptor!(Socket(FileDesc));

/// The value of a [`SocketOption`].
trait Value {
    fn encode(self) -> u64;
    fn decode(number: u64) -> Self;
}

impl Value for bool {
    fn encode(self) -> u64 {
        self.into()
    }

    fn decode(number: u64) -> Self {
        number != 0
    }
}

impl Value for u32 {
    fn encode(self) -> u64 {
        self.into()
    }

    fn decode(number: u64) -> Self {
        number as u32
    }
}

impl Value for Option<Duration> {
    fn encode(self) -> u64 {
        host::limit(self)
    }

    fn decode(number: u64) -> Self {
        (number < NO_LIMIT).then(|| Duration::from_nanos(number))
    }
}

macro_rules! options {
    ($($option:ident: $type:ty, $get:ident, $set:ident;)*) => {$(
        pub fn $get(&self) -> io::Result<$type> {
            self.get(SocketOption::$option)
        }

        pub fn $set(&self, value: $type) -> io::Result<()> {
            self.set(SocketOption::$option, value)
        }
    )*};
}

impl Socket {
    pub(super) fn request<'a>(&self, op: Op) -> Request<'a> {
        self.0.request(op)
    }

    pub(super) fn duplicate(&self) -> io::Result<Self> {
        self.0.try_clone().map(Self)
    }

    pub fn socket_addr(&self) -> io::Result<SocketAddr> {
        self.request(Op::LocalAddress).fetch().map(Address::into)
    }

    pub fn peer_addr(&self) -> io::Result<SocketAddr> {
        self.request(Op::PeerAddress).fetch().map(Address::into)
    }

    pub fn peek(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.request(Op::Receive).args(true.into(), 0).read(buffer)
    }

    pub fn read(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.request(Op::Receive).read(buffer)
    }

    pub fn read_buf(&self, cursor: BorrowedCursor<'_, u8>) -> io::Result<()> {
        self.request(Op::Receive).read_buf(cursor)
    }

    pub fn read_vectored(&self, buffers: &mut [IoSliceMut<'_>]) -> io::Result<usize> {
        fd::scatter(self.request(Op::Receive), buffers)
    }

    pub fn is_read_vectored(&self) -> bool {
        true
    }

    pub fn write(&self, bytes: &[u8]) -> io::Result<usize> {
        self.request(Op::Send).send_with(bytes).map(|len| len as usize)
    }

    pub fn write_vectored(&self, slices: &[IoSlice<'_>]) -> io::Result<usize> {
        fd::gather(slices, |bytes| self.write(bytes))
    }

    pub fn is_write_vectored(&self) -> bool {
        true
    }

    fn get<T: Value>(&self, option: SocketOption) -> io::Result<T> {
        self.request(Op::GetOption).args(option as u64, 0).send().map(T::decode)
    }

    fn set(&self, option: SocketOption, value: impl Value) -> io::Result<()> {
        self.request(Op::SetOption).args(option as u64, value.encode()).run()
    }

    options! {
        ReadTimeout: Option<Duration>, read_timeout, set_read_timeout;
        WriteTimeout: Option<Duration>, write_timeout, set_write_timeout;
        Linger: Option<Duration>, linger, set_linger;
        NoDelay: bool, nodelay, set_nodelay;
        Ttl: u32, ttl, set_ttl;
        OnlyV6: bool, only_v6, set_only_v6;
        Broadcast: bool, broadcast, set_broadcast;
        MulticastLoopV4: bool, multicast_loop_v4, set_multicast_loop_v4;
        MulticastLoopV6: bool, multicast_loop_v6, set_multicast_loop_v6;
        MulticastTtlV4: u32, multicast_ttl_v4, set_multicast_ttl_v4;
    }

    pub fn set_nonblocking(&self, on: bool) -> io::Result<()> {
        self.set(SocketOption::NonBlocking, on)
    }

    pub fn take_error(&self) -> io::Result<Option<io::Error>> {
        let errno: u32 = self.get(SocketOption::Error)?;
        Ok((errno != 0).then(|| io::Error::from_raw_os_error(errno as i32)))
    }
}
