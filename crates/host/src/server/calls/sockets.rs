//! TCP, UDP and the lookup of names.

use std::{
    io,
    mem::ManuallyDrop,
    net::{
        IpAddr, Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs, UdpSocket,
    },
    ops::Deref,
    os::fd::{AsRawFd, FromRawFd, OwnedFd},
    time::Duration,
};

use gpu_rt_abi::call::{Accepted, Address, NO_LIMIT, SocketOption};
use rustix::net::sockopt;

use super::{Caller, Handle, invalid, uninterrupted, value, variant};
use crate::server::handles::Handles;

/// Borrows the handle as one of `std`'s sockets. Their methods are single system calls, so each
/// works on any protocol that has the call, and fails on any other descriptor.
fn view<T: FromRawFd>(handle: &Handle) -> impl Deref<Target = T> {
    // SAFETY: the result borrows the handle, which keeps the descriptor open, and never closes it.
    ManuallyDrop::new(unsafe { T::from_raw_fd(handle.file.as_raw_fd()) })
}

fn insert(handles: &Handles, socket: impl Into<OwnedFd>) -> io::Result<u32> {
    handles.insert(socket.into().into(), "a socket".into())
}

fn address(input: &[u8]) -> io::Result<SocketAddr> {
    value::<Address>(input).map(SocketAddr::from)
}

fn duration(nanoseconds: u64) -> Option<Duration> {
    (nanoseconds < NO_LIMIT).then(|| Duration::from_nanos(nanoseconds))
}

fn nanoseconds(duration: Option<Duration>) -> u64 {
    duration.map_or(NO_LIMIT, |duration| duration.as_nanos().min(NO_LIMIT.into()) as u64)
}

pub fn lookup(name: &[u8], port: u64) -> io::Result<Vec<Address>> {
    let name = str::from_utf8(name).map_err(|_| invalid())?;
    Ok((name, port as u16).to_socket_addrs()?.map(Address::from).collect())
}

pub fn connect(handles: &Handles, peer: &[u8], timeout: u64) -> io::Result<u32> {
    let stream = match duration(timeout) {
        Some(timeout) => TcpStream::connect_timeout(&address(peer)?, timeout)?,
        None => TcpStream::connect(address(peer)?)?,
    };
    insert(handles, stream)
}

pub fn listen(handles: &Handles, own: &[u8]) -> io::Result<u32> {
    insert(handles, TcpListener::bind(address(own)?)?)
}

pub fn bind(handles: &Handles, own: &[u8]) -> io::Result<u32> {
    insert(handles, UdpSocket::bind(address(own)?)?)
}

pub fn accept(handles: &Handles, listener: &Handle) -> io::Result<Accepted> {
    let (stream, peer) = view::<TcpListener>(listener).accept()?;
    Ok(Accepted { descriptor: insert(handles, stream)?, peer: peer.into() })
}

pub fn shutdown(handle: &Handle, reading: bool, writing: bool) -> io::Result<()> {
    view::<TcpStream>(handle).shutdown(match (reading, writing) {
        (true, true) => Shutdown::Both,
        (true, false) => Shutdown::Read,
        (false, true) => Shutdown::Write,
        (false, false) => return Err(invalid()),
    })
}

pub fn set_peer(handle: &Handle, peer: &[u8]) -> io::Result<()> {
    view::<UdpSocket>(handle).connect(address(peer)?)
}

pub fn local_address(handle: &Handle) -> io::Result<Address> {
    view::<UdpSocket>(handle).local_addr().map(Address::from)
}

pub fn peer_address(handle: &Handle) -> io::Result<Address> {
    view::<UdpSocket>(handle).peer_addr().map(Address::from)
}

/// The start of the caller's buffer. It is more than any datagram, so a long one still fails.
fn download(caller: &Caller) -> io::Result<Vec<u8>> {
    let mut bytes = caller.chunk();
    caller.host.copier.download(caller.call.buffer, &mut bytes)?;
    Ok(bytes)
}

pub fn send(caller: &Caller, handle: &Handle, input: &[u8]) -> io::Result<u64> {
    let bytes = if input.is_empty() { &download(caller)? } else { input };
    uninterrupted(|| view::<UdpSocket>(handle).send(bytes)).map(|len| len as u64)
}

pub fn send_to(caller: &Caller, handle: &Handle, peer: &[u8]) -> io::Result<u64> {
    let (bytes, peer) = (download(caller)?, address(peer)?);
    uninterrupted(|| view::<UdpSocket>(handle).send_to(&bytes, peer)).map(|len| len as u64)
}

pub fn receive(caller: &Caller, handle: &Handle, peek: bool) -> io::Result<u64> {
    let receive = if peek { UdpSocket::peek } else { UdpSocket::recv };
    let mut buffer = caller.chunk();
    let len = uninterrupted(|| receive(&view(handle), &mut buffer))?;
    caller.output(&buffer[..len])
}

pub fn receive_from(caller: &Caller, handle: &Handle, peek: bool) -> io::Result<u64> {
    let receive = if peek { UdpSocket::peek_from } else { UdpSocket::recv_from };
    let mut output = caller.chunk();
    let (head, buffer) = output.split_at_mut_checked(size_of::<Address>()).ok_or_else(invalid)?;
    let (len, peer) = uninterrupted(|| receive(&view(handle), buffer))?;
    head.copy_from_slice(bytemuck::bytes_of(&Address::from(peer)));
    caller.output(&output[..size_of::<Address>() + len])
}

pub fn option(handle: &Handle, option: u64) -> io::Result<u64> {
    let socket = view::<UdpSocket>(handle);
    Ok(match variant(option, SocketOption::from_number)? {
        SocketOption::ReadTimeout => nanoseconds(socket.read_timeout()?),
        SocketOption::WriteTimeout => nanoseconds(socket.write_timeout()?),
        SocketOption::Linger => nanoseconds(sockopt::socket_linger(&*socket)?),
        SocketOption::NoDelay => sockopt::tcp_nodelay(&*socket)?.into(),
        SocketOption::Ttl => socket.ttl()?.into(),
        SocketOption::OnlyV6 => sockopt::ipv6_v6only(&*socket)?.into(),
        SocketOption::Broadcast => socket.broadcast()?.into(),
        SocketOption::MulticastLoopV4 => socket.multicast_loop_v4()?.into(),
        SocketOption::MulticastLoopV6 => socket.multicast_loop_v6()?.into(),
        SocketOption::MulticastTtlV4 => socket.multicast_ttl_v4()?.into(),
        SocketOption::Error => {
            socket.take_error()?.and_then(|error| error.raw_os_error()).unwrap_or(0) as u64
        }
        SocketOption::NonBlocking => return Err(invalid()),
    })
}

pub fn set_option(handle: &Handle, option: u64, value: u64) -> io::Result<()> {
    let (socket, on) = (view::<UdpSocket>(handle), value != 0);
    match variant(option, SocketOption::from_number)? {
        SocketOption::ReadTimeout => socket.set_read_timeout(duration(value)),
        SocketOption::WriteTimeout => socket.set_write_timeout(duration(value)),
        SocketOption::Linger => Ok(sockopt::set_socket_linger(&*socket, duration(value))?),
        SocketOption::NoDelay => Ok(sockopt::set_tcp_nodelay(&*socket, on)?),
        SocketOption::Ttl => socket.set_ttl(value as u32),
        SocketOption::OnlyV6 => Ok(sockopt::set_ipv6_v6only(&*socket, on)?),
        SocketOption::Broadcast => socket.set_broadcast(on),
        SocketOption::MulticastLoopV4 => socket.set_multicast_loop_v4(on),
        SocketOption::MulticastLoopV6 => socket.set_multicast_loop_v6(on),
        SocketOption::MulticastTtlV4 => socket.set_multicast_ttl_v4(value as u32),
        SocketOption::NonBlocking => socket.set_nonblocking(on),
        SocketOption::Error => Err(invalid()),
    }
}

pub fn membership(handle: &Handle, group: &[u8], join: bool, interface: u64) -> io::Result<()> {
    let (socket, index) = (view::<UdpSocket>(handle), interface as u32);
    match (address(group)?.ip(), join) {
        (IpAddr::V4(group), true) => socket.join_multicast_v4(&group, &Ipv4Addr::from(index)),
        (IpAddr::V4(group), false) => socket.leave_multicast_v4(&group, &Ipv4Addr::from(index)),
        (IpAddr::V6(group), true) => socket.join_multicast_v6(&group, index),
        (IpAddr::V6(group), false) => socket.leave_multicast_v6(&group, index),
    }
}
