//! Calls every stable function of `std::net`'s sockets, on the loopback interface only.

use std::{
    io::{self, ErrorKind, IoSlice, IoSliceMut, prelude::*},
    net::{Ipv4Addr, Ipv6Addr, Shutdown, TcpListener, TcpStream, ToSocketAddrs, UdpSocket},
    os::fd::OwnedFd,
    thread,
    time::Duration,
};

use plain::{attempt, pattern, show};

/// A whole number of the kernel's ticks, so that it reads back as it was set.
const MOMENT: Duration = Duration::from_millis(20);
const AGES: Duration = Duration::from_secs(600);

fn main() -> io::Result<()> {
    names();
    listening()?;
    streams()?;
    waiting()?;
    datagrams()?;
    multicast()?;
    // Not every host has IPv6.
    attempt! { version_6(); }
    Ok(())
}

fn names() {
    let lookup = |name: &str| name.to_socket_addrs().map(Vec::from_iter);
    attempt! {
        lookup("localhost:80");
        lookup("127.0.0.1:80");
        lookup("localhost");
        lookup("localhost:99999");
        lookup("nul\0byte:80");
    }
}

fn listening() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let _by_name = TcpStream::connect(("localhost", address.port()))?;
    show! { address.ip(); }
    attempt! {
        TcpListener::bind(address).map(drop);
        TcpListener::bind(&[][..]).map(drop);
        listener.set_ttl(42);
        listener.set_ttl(1000);
        listener.try_clone()?.ttl();
        listener.take_error();
        listener.incoming().next().expect("there is no end").map(drop);
        listener.set_nonblocking(true);
        listener.accept().map(drop);
        TcpStream::connect_timeout(&address, AGES).map(drop);
        TcpStream::connect_timeout(&address, Duration::ZERO).map(drop);
    }
    // The port of a connected socket is ours, and nothing listens on it.
    let closed = TcpStream::connect(address)?;
    attempt! {
        TcpStream::connect(closed.local_addr()?).map(drop);
        TcpStream::connect_timeout(&closed.local_addr()?, AGES).map(drop);
    }
    Ok(())
}

fn streams() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let mut client = TcpStream::connect(listener.local_addr()?)?;
    let (server, peer) = listener.accept()?;
    let mut server = TcpStream::from(OwnedFd::from(server));
    let (mut peeked, mut head, mut tail) = ([0; 3], [0; 2], [0; 9]);
    show! {
        peer == client.local_addr()?;
        server.peer_addr()? == peer;
        format!("{server:?}").contains(&format!("peer: {peer}"));
    }
    attempt! {
        client.nodelay();
        client.set_nodelay(true);
        client.nodelay();
        client.set_ttl(7);
        client.ttl();
        client.take_error();
        client.write_vectored(&[IoSlice::new(b"hel"), IoSlice::new(b"lo")]);
        client.write(b"");
        client.flush();
        server.peek(&mut peeked);
        server.read_vectored(&mut [IoSliceMut::new(&mut head), IoSliceMut::new(&mut tail)]);
        server.read_timeout();
        server.set_read_timeout(Some(Duration::ZERO));
        server.set_read_timeout(Some(MOMENT));
        server.read_timeout();
        server.read(&mut [0]);
        server.set_read_timeout(Some(Duration::MAX));
        server.read_timeout();
        server.set_write_timeout(Some(AGES));
        server.write_timeout();
        server.set_write_timeout(None);
        server.write_timeout();
        client.set_nonblocking(true);
        client.read(&mut [0]);
    }
    show! { (peeked, head, tail); }

    // More than the kernel holds, so writes are partial and then refused.
    let bytes = pattern(1 << 20);
    let mut sent = 0;
    let refusal = loop {
        match client.write(&bytes[sent % 251..]) {
            Ok(len) => sent += len,
            Err(error) => break error.kind(),
        }
    };
    client.try_clone()?.shutdown(Shutdown::Write)?;
    let mut received = Vec::new();
    server.read_to_end(&mut received)?;
    show! { (refusal == ErrorKind::WouldBlock, received == pattern(sent)); }
    attempt! {
        client.write(b"late");
        client.set_nonblocking(false);
        client.shutdown(Shutdown::Read);
        client.read(&mut [0]);
        server.shutdown(Shutdown::Both);
    }
    Ok(())
}

/// Each side waits for the other, so a call that held up more than its caller would hang.
fn waiting() -> io::Result<()> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let echo = thread::spawn(move || {
        let (stream, _) = listener.accept()?;
        io::copy(&mut &stream, &mut &stream)
    });
    thread::sleep(MOMENT);
    let (mut client, mut answer) = (TcpStream::connect(address)?, String::new());
    thread::sleep(MOMENT);
    attempt! {
        client.write_all(b"echo");
        client.shutdown(Shutdown::Write);
        client.read_to_string(&mut answer);
        echo.join().expect("the thread does not panic");
    }
    show! { answer; }
    Ok(())
}

fn datagrams() -> io::Result<()> {
    let (near, far) = (UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("127.0.0.1:0")?);
    let (near_address, far_address) = (near.local_addr()?, far.local_addr()?);
    let from_near = |(len, from)| (len, from == near_address);
    let (mut short, mut long) = ([0; 4], vec![0; 70_000]);
    attempt! {
        UdpSocket::bind(far_address).map(drop);
        near.peer_addr();
        near.send(b"to nobody");
        near.send_to(b"cut short", far_address);
        far.peek_from(&mut long).map(from_near);
        far.recv_from(&mut short).map(from_near);
        near.send_to(b"", far_address);
        far.recv_from(&mut long).map(from_near);
        near.send_to(&long, far_address);
        near.connect(far_address);
        near.peer_addr().map(|peer| peer == far_address);
        near.try_clone()?.send(&pattern(60_000));
        far.peek(&mut []);
        far.recv(&mut long).map(|len| long[..len] == pattern(60_000));
        far.set_read_timeout(Some(MOMENT));
        far.read_timeout();
        far.recv_from(&mut long);
        far.set_write_timeout(Some(AGES));
        far.write_timeout();
        far.set_nonblocking(true);
        far.recv(&mut long);
        far.broadcast();
        far.set_broadcast(true);
        far.broadcast();
        far.set_ttl(9);
        far.ttl();
    }
    show! { short; }

    // A connected socket refuses all but its peer.
    far.connect(far_address)?;
    near.send(b"refused")?;
    let error = loop {
        if let Some(error) = near.take_error()? {
            break error;
        }
    };
    attempt! { Err::<(), _>(error); near.take_error(); }
    Ok(())
}

fn multicast() -> io::Result<()> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    let (group, loopback) = (Ipv4Addr::new(239, 1, 2, 3), Ipv4Addr::LOCALHOST);
    attempt! {
        socket.multicast_loop_v4();
        socket.set_multicast_loop_v4(false);
        socket.multicast_loop_v4();
        socket.set_multicast_ttl_v4(0);
        socket.multicast_ttl_v4();
        socket.join_multicast_v4(&group, &loopback);
        socket.join_multicast_v4(&group, &loopback);
        socket.leave_multicast_v4(&group, &loopback);
        socket.leave_multicast_v4(&group, &loopback);
        socket.multicast_loop_v6();
    }
    Ok(())
}

#[expect(deprecated, reason = "`only_v6` is still public")]
fn version_6() -> io::Result<()> {
    const LOOPBACK_INTERFACE: u32 = 1;
    let (listener, socket) = (TcpListener::bind("[::1]:0")?, UdpSocket::bind("[::1]:0")?);
    let client = TcpStream::connect(listener.local_addr()?)?;
    let group = Ipv6Addr::new(0xff01, 0, 0, 0, 0, 0, 0, 0x123);
    show! { (listener.accept()?.1 == client.local_addr()?, client.peer_addr()?.ip()); }
    attempt! {
        listener.only_v6();
        listener.set_only_v6(false);
        socket.send_to(b"six", socket.local_addr()?);
        socket.recv_from(&mut [0; 8]).map(|(len, from)| (len, from.ip()));
        socket.set_multicast_loop_v6(false);
        socket.multicast_loop_v6();
        socket.join_multicast_v6(&group, LOOPBACK_INTERFACE);
        socket.leave_multicast_v6(&group, LOOPBACK_INTERFACE);
        socket.leave_multicast_v6(&group, LOOPBACK_INTERFACE);
    }
    Ok(())
}
