//! The host's sockets, by protocol. All that they have in common is [`Socket`]'s.

mod socket;

pub use self::socket::Socket;
use super::each_addr;
use crate::{
    fmt, io, iter,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, ToSocketAddrs},
    ops::Deref,
    os::fd::{AsRawFd, FromRawFd, RawFd},
    sys::{
        FromInner,
        abi::{Accepted, Address, Op, Plain},
        fd::FileDesc,
        host::{self, Request},
    },
    time::Duration,
};

/// No datagram is longer.
const LONGEST_DATAGRAM: usize = 64 << 10;

pub fn lookup_host(name: &str, port: u16) -> io::Result<impl Iterator<Item = SocketAddr>> {
    let bytes = Request::new(Op::Lookup).args(port.into(), 0).input(name.as_bytes()).read_all()?;
    let mut taken = 0;
    Ok(iter::from_fn(move || {
        let (address, _) = Address::split(&bytes[taken..])?;
        taken += size_of::<Address>();
        Some(address.into())
    }))
}

macro_rules! protocols {
    ($($name:ident)*) => {$(
        pub struct $name(Socket);

        impl $name {
            fn create(request: Request<'_>, address: SocketAddr) -> io::Result<Self> {
                let address = Address::from(address);
                let descriptor = FileDesc::create(request.input(address.as_bytes()))?;
                Ok(Self(Socket::from_inner(descriptor)))
            }

            pub fn duplicate(&self) -> io::Result<Self> {
                self.0.duplicate().map(Self)
            }

            pub fn socket(&self) -> &Socket {
                &self.0
            }

            pub fn into_socket(self) -> Socket {
                self.0
            }
        }

        impl Deref for $name {
            type Target = Socket;

            fn deref(&self) -> &Socket {
                &self.0
            }
        }

        impl FromInner<Socket> for $name {
            fn from_inner(socket: Socket) -> Self {
                Self(socket)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                let mut fields = f.debug_struct(stringify!($name));
                for (name, address) in [("addr", self.socket_addr()), ("peer", self.peer_addr())] {
                    if let Ok(address) = address {
                        fields.field(name, &address);
                    }
                }
                fields.field("fd", &self.as_raw_fd()).finish()
            }
        }
    )*};
}
protocols!(TcpStream TcpListener UdpSocket);

impl TcpStream {
    fn connect_within(address: SocketAddr, timeout: Option<Duration>) -> io::Result<Self> {
        Self::create(Request::new(Op::Connect).args(host::limit(timeout), 0), address)
    }

    pub fn connect(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        each_addr(addresses, |&address| Self::connect_within(address, None))
    }

    pub fn connect_timeout(address: &SocketAddr, timeout: Duration) -> io::Result<Self> {
        Self::connect_within(*address, Some(timeout))
    }

    /// The host has no socket option for this unstable method, or for its setter.
    pub fn keepalive(&self) -> io::Result<bool> {
        crate::sys::unsupported()
    }

    pub fn set_keepalive(&self, _keepalive: bool) -> io::Result<()> {
        crate::sys::unsupported()
    }

    pub fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        let (reading, writing) = (how != Shutdown::Write, how != Shutdown::Read);
        self.request(Op::Shutdown).args(reading.into(), writing.into()).run()
    }
}

impl TcpListener {
    pub fn bind(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        each_addr(addresses, |&address| Self::create(Request::new(Op::Listen), address))
    }

    pub fn accept(&self) -> io::Result<(TcpStream, SocketAddr)> {
        let Accepted { descriptor, peer } = self.request(Op::Accept).fetch()?;
        // SAFETY: the host has just opened it.
        let descriptor = unsafe { FileDesc::from_raw_fd(descriptor as RawFd) };
        Ok((TcpStream(Socket::from_inner(descriptor)), peer.into()))
    }
}

impl UdpSocket {
    pub fn bind(addresses: impl ToSocketAddrs) -> io::Result<Self> {
        each_addr(addresses, |&address| Self::create(Request::new(Op::Bind), address))
    }

    pub fn connect(&self, addresses: impl ToSocketAddrs) -> io::Result<()> {
        each_addr(addresses, |&peer| {
            self.request(Op::SetPeer).input(Address::from(peer).as_bytes()).run()
        })
    }

    pub fn send(&self, bytes: &[u8]) -> io::Result<usize> {
        self.write(bytes)
    }

    pub fn send_to(&self, bytes: &[u8], peer: &SocketAddr) -> io::Result<usize> {
        let peer = Address::from(*peer);
        self.request(Op::SendTo).input(peer.as_bytes()).send_with(bytes).map(|len| len as usize)
    }

    pub fn recv(&self, buffer: &mut [u8]) -> io::Result<usize> {
        self.read(buffer)
    }

    fn receive_from(&self, buffer: &mut [u8], peek: bool) -> io::Result<(usize, SocketAddr)> {
        let limit = size_of::<Address>() + buffer.len().min(LONGEST_DATAGRAM);
        let output = self.request(Op::ReceiveFrom).args(peek.into(), 0).read_up_to(limit)?;
        let (peer, bytes) = Address::split(&output).ok_or(io::ErrorKind::InvalidData)?;
        buffer[..bytes.len()].copy_from_slice(bytes);
        Ok((bytes.len(), peer.into()))
    }

    pub fn recv_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.receive_from(buffer, false)
    }

    pub fn peek_from(&self, buffer: &mut [u8]) -> io::Result<(usize, SocketAddr)> {
        self.receive_from(buffer, true)
    }

    fn membership(&self, join: bool, group: IpAddr, interface: u32) -> io::Result<()> {
        let group = Address::from(SocketAddr::new(group, 0));
        let request = self.request(Op::Membership).args(join.into(), interface.into());
        request.input(group.as_bytes()).run()
    }

    pub fn join_multicast_v4(&self, group: &Ipv4Addr, interface: &Ipv4Addr) -> io::Result<()> {
        self.membership(true, (*group).into(), interface.to_bits())
    }

    pub fn leave_multicast_v4(&self, group: &Ipv4Addr, interface: &Ipv4Addr) -> io::Result<()> {
        self.membership(false, (*group).into(), interface.to_bits())
    }

    pub fn join_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.membership(true, (*group).into(), interface)
    }

    pub fn leave_multicast_v6(&self, group: &Ipv6Addr, interface: u32) -> io::Result<()> {
        self.membership(false, (*group).into(), interface)
    }
}
