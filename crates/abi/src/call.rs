//! The operations that the host performs, and the mailbox in which it answers.
//!
//! The body of every record but a [posted write](Op::is_posted) is a [`Call`] and then the
//! operation's input. The answer is a count or other value, or a negated Linux `errno`.
//!
//! An error to which the host's `std` gives a text of its own has an `errno` of the same kind in
//! the low half of the negated answer, and a number for [`Op::Describe`] in the high half.
//!
//! This file is also compiled as a part of the device's `std`, so it uses nothing but `core` and
//! the macros `numbered!`, `plain!` and `bitflags!`.

use core::net::{Ipv4Addr, SocketAddr, SocketAddrV6};

/// The descriptor of standard input.
pub const STDIN: u32 = 0;
/// The descriptor of standard output.
pub const STDOUT: u32 = 1;
/// The descriptor of standard error.
pub const STDERR: u32 = 2;

numbered! {
    /// What a record asks for.
    pub enum Op {
        /// Writes the whole body for a buffered stream of C's. There is no response. After an
        /// error, the descriptor's posted writes are dropped until [`Op::FlushPosted`] or
        /// [`Op::Close`] has returned that error.
        Post = 0,
        /// Writes the whole input, or with no input the whole buffer, and waits if the descriptor
        /// is non-blocking. If the first argument is set, an error is also kept as for [`Op::Post`].
        WriteAll = 1,
        /// Responds once all earlier writes are done.
        Flush = 2,
        /// Reads into the buffer and answers with the count.
        Read = 3,
        /// Opens the input path with [`OpenFlags`] and answers with a descriptor.
        Open = 4,
        /// Closes the descriptor, and responds with the error of a posted write or of `close`.
        Close = 5,
        /// Moves by the offset in the second argument, from the [`Whence`] in the first.
        Seek = 6,
        /// Puts the descriptor's [`Status`] into the buffer, which may end after the [`Metadata`].
        Metadata = 7,
        /// The same for the input path, following links.
        PathMetadata = 8,
        /// Sets the file's length to the first argument.
        SetLen = 9,
        /// Waits until the file is on its storage: only its data, if the first argument is set.
        Sync = 10,
        /// Removes the file at the input path.
        RemoveFile = 11,
        /// Answers with the nanoseconds since the Unix epoch.
        Now = 12,
        /// Puts the text for the negated answer in the first argument into the buffer.
        Describe = 13,
        /// Backs at least as many heap pages as the first argument; answers with their number.
        Grow = 14,
        /// Launches workers until there are as many as the first argument; answers with their number.
        Workers = 15,
        /// Launches the region whose number is the first argument, and answers when it has finished.
        Region = 16,
        /// One of an application's own calls. The arguments are its key and its request's shape, the
        /// input is the request, and the buffer gets the response.
        Custom = 17,
        /// Moves bytes to the buffer from the address in the first argument, or if the second is set
        /// fills it with the byte in the first. After an error, nothing has been written.
        Bulk = 18,
        /// Writes the whole body for `print!`. There is no response. An error ends the program with
        /// the status of a panic, and no later record takes effect.
        Print = 19,

        /// Answers with a second descriptor for the same file or socket.
        Duplicate = 20,
        /// Answers with whether the descriptor is a terminal.
        IsTerminal = 21,
        /// Makes a pipe, and puts the descriptors of its reader and its writer into the buffer.
        Pipe = 22,
        /// Does to the file what the [`Locking`] in the first argument says.
        Lock = 23,
        /// Gives the file the mode in the first argument.
        SetMode = 24,
        /// Gives the file the input [`Times`].
        SetTimes = 25,
        /// Opens the folder at the input path and answers with a descriptor.
        OpenDir = 26,
        /// Puts the folder's next entries into the buffer, and none at its end. Each is the bits
        /// 8 to 15 of its mode, or 0 if those are not known, and then its name and a NUL.
        ReadDir = 27,
        /// Puts the [`Status`] of the folder's entry that has the input name into the buffer.
        EntryMetadata = 28,
        /// Writes the input, or with no input the buffer, as one `write` system call would, and
        /// responds with the count. (Number 29 is retired.)
        Write = 30,
        /// [`Op::Flush`] that responds with the kept error of an [`Op::Post`] to the descriptor, or
        /// to any descriptor if the first argument is set.
        FlushPosted = 31,

        /// [`Op::PathMetadata`] without following a last link.
        LinkMetadata = 40,
        /// Answers with whether there is something at the input path.
        Exists = 41,
        /// Gives the input path the mode in the first argument.
        SetPathMode = 42,
        /// The input is [`Times`] and a path to give them. The first argument says to follow links.
        SetPathTimes = 43,
        /// Creates a folder at the input path.
        CreateDir = 44,
        /// Removes the empty folder at the input path.
        RemoveDir = 45,
        /// Removes the folder at the input path, with all that is in it.
        RemoveDirAll = 46,
        /// Puts the target of the link at the input path into the buffer.
        ReadLink = 47,
        /// Puts the canonical form of the input path into the buffer.
        Canonicalize = 48,
        /// Renames a file. The input is two paths, and the first argument the length of the first.
        Rename = 49,
        /// Copies a file, and answers with its length. The paths are as in [`Op::Rename`].
        Copy = 50,
        /// Makes a hard link. The paths are as in [`Op::Rename`].
        HardLink = 51,
        /// Makes a symbolic link. The paths are as in [`Op::Rename`].
        Symlink = 52,

        /// Puts the path of the current folder into the buffer.
        CurrentDir = 60,
        /// Makes the input path the current folder.
        SetCurrentDir = 61,
        /// Puts the home folder of the user's account into the buffer.
        HomeDir = 62,
        /// Answers with the number of the loader's process.
        ProcessId = 63,
        /// Puts random bytes, fit for keys, into the buffer.
        Random = 64,

        /// Puts each [`Address`] of the input name, with the port in the first argument, into the
        /// buffer.
        Lookup = 80,
        /// Connects by TCP to the input [`Address`] within the nanoseconds in the first argument,
        /// and answers with a descriptor.
        Connect = 81,
        /// Listens for TCP on the input [`Address`], and answers with a descriptor.
        Listen = 82,
        /// Waits for a connection, and puts it into the buffer as [`Accepted`].
        Accept = 83,
        /// Shuts down reading if the first argument is set, and writing if the second is.
        Shutdown = 84,
        /// Binds a UDP socket to the input [`Address`], and answers with a descriptor.
        Bind = 85,
        /// Makes the input [`Address`] the UDP socket's peer.
        SetPeer = 86,
        /// Sends some of the input, or with no input some of the buffer; answers with the count.
        Send = 87,
        /// Sends the buffer to the input [`Address`], and answers with the count.
        SendTo = 88,
        /// Receives into the buffer, and leaves the bytes queued if the first argument is set.
        Receive = 89,
        /// [`Op::Receive`] with the sender's [`Address`] before the bytes.
        ReceiveFrom = 90,
        /// Puts the socket's own [`Address`] into the buffer.
        LocalAddress = 91,
        /// Puts the peer's [`Address`] into the buffer.
        PeerAddress = 92,
        /// Answers with the value of the [`SocketOption`] in the first argument.
        GetOption = 93,
        /// Sets the [`SocketOption`] in the first argument to the second.
        SetOption = 94,
        /// Joins the multicast group at the input [`Address`] if the first argument is set, and
        /// else leaves it. The second is the interface: its IPv4 address, or its index for IPv6.
        Membership = 95,
    }
}

impl Op {
    /// Whether the record is a posted write, whose body is only bytes and which gets no response.
    #[inline]
    pub const fn is_posted(self) -> bool {
        matches!(self, Self::Post | Self::Print)
    }
}

plain! {
    /// The fixed part of a call.
    pub struct Call {
        /// The caller's slot, whose mailbox gets the answer.
        pub slot: u32,
        /// A number that differs from that of the slot's previous call.
        pub ticket: u32,
        /// The operation's arguments.
        pub args: [u64; 2],
        /// The address of the caller's buffer, in global device memory.
        pub buffer: u64,
        /// The length of that buffer.
        pub buffer_len: u64,
    }
}

/// The bytes of the answer at the start of a mailbox.
///
/// Output that fits in the rest of the mailbox is put there instead of in the call's buffer.
pub const ANSWER_SIZE: u64 = 16;

/// The two mailbox words of an answer. Each bears the ticket, so they need no order.
pub const fn encode_answer(ticket: u32, value: i64) -> [u64; 2] {
    let tag = (ticket as u64) << 32;
    [tag | value as u32 as u64, tag | value as u64 >> 32]
}

/// The answer in these mailbox words, if both belong to `ticket`.
#[inline]
pub const fn decode_answer(ticket: u32, [low, high]: [u64; 2]) -> Option<i64> {
    if (low >> 32) as u32 == ticket && (high >> 32) as u32 == ticket {
        Some((high << 32 | low as u32 as u64) as i64)
    } else {
        None
    }
}

bitflags! {
    /// The options of [`Op::Open`], as in `std::fs::OpenOptions`.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct OpenFlags: u64 {
        /// Open for reading.
        const READ = 1;
        /// Open for writing.
        const WRITE = 1 << 1;
        /// Write at the end.
        const APPEND = 1 << 2;
        /// Cut the file to no length.
        const TRUNCATE = 1 << 3;
        /// Create the file if it is missing.
        const CREATE = 1 << 4;
        /// Create the file, and fail if it exists.
        const CREATE_NEW = 1 << 5;
    }
}

numbered! {
    /// What the offset of [`Op::Seek`] counts from.
    pub enum Whence {
        /// The start of the file.
        Start = 0,
        /// The current position.
        Current = 1,
        /// The end of the file.
        End = 2,
    }
}

plain! {
    /// What the host knows of a file.
    pub struct Metadata {
        /// The length in bytes.
        pub len: u64,
        /// The type and permissions, as in Linux's `st_mode`.
        pub mode: u64,
    }
}

plain! {
    /// A time on the host's calendar clock.
    pub struct Timestamp {
        /// The seconds since the Unix epoch, rounded down.
        pub seconds: i64,
        /// The rest, below 10⁹.
        pub nanoseconds: u64,
    }
}

impl Timestamp {
    /// A time that is not known, or is to stay as it is.
    pub const NONE: Self = Self { seconds: 0, nanoseconds: u64::MAX };
}

plain! {
    /// The times of a file that can be set.
    pub struct Times {
        /// When it was last read.
        pub accessed: Timestamp,
        /// When it was last written.
        pub modified: Timestamp,
    }
}

plain! {
    /// A file's [`Metadata`] with its times.
    pub struct Status {
        /// Its length and mode.
        pub metadata: Metadata,
        /// When it was last read and written.
        pub times: Times,
        /// When it was created, which not every file system records.
        pub created: Timestamp,
    }
}

numbered! {
    /// What [`Op::Lock`] does.
    pub enum Locking {
        /// Waits for the only lock.
        Exclusive = 0,
        /// Waits for a lock that others may share.
        Shared = 1,
        /// Takes the only lock, or fails with `EWOULDBLOCK`.
        TryExclusive = 2,
        /// Takes a lock that others may share, or fails with `EWOULDBLOCK`.
        TryShared = 3,
        /// Gives up the lock.
        Unlock = 4,
    }
}

plain! {
    /// The address of a socket.
    pub struct Address {
        ip: [u8; 16],
        flow: u32,
        scope: u32,
        port: u16,
        is_v6: u16,
    }
}

impl From<SocketAddr> for Address {
    fn from(address: SocketAddr) -> Self {
        let (ip, flow, scope) = match address {
            SocketAddr::V4(address) => (address.ip().to_ipv6_mapped(), 0, 0),
            SocketAddr::V6(address) => (*address.ip(), address.flowinfo(), address.scope_id()),
        };
        Self { ip: ip.octets(), flow, scope, port: address.port(), is_v6: address.is_ipv6().into() }
    }
}

impl From<Address> for SocketAddr {
    fn from(Address { ip, flow, scope, port, is_v6 }: Address) -> Self {
        match (is_v6, ip) {
            (0, [.., a, b, c, d]) => (Ipv4Addr::new(a, b, c, d), port).into(),
            _ => SocketAddrV6::new(ip.into(), port, flow, scope).into(),
        }
    }
}

plain! {
    /// The output of [`Op::Accept`].
    pub struct Accepted {
        /// The connection.
        pub descriptor: u32,
        /// Where it comes from.
        pub peer: Address,
    }
}

/// The nanoseconds that stand for no time limit. Any more do too.
pub const NO_LIMIT: u64 = i64::MAX as u64;

numbered! {
    /// A setting of a socket. A time is in nanoseconds, or [`NO_LIMIT`].
    pub enum SocketOption {
        /// How long a read may wait.
        ReadTimeout = 0,
        /// How long a write may wait.
        WriteTimeout = 1,
        /// How long closing waits for unsent bytes; with no limit, it does not wait.
        Linger = 2,
        /// Whether TCP sends small writes at once.
        NoDelay = 3,
        /// The hops that a packet may take.
        Ttl = 4,
        /// Whether an IPv6 socket refuses IPv4.
        OnlyV6 = 5,
        /// Whether UDP may broadcast.
        Broadcast = 6,
        /// Whether the host gets its own IPv4 multicasts.
        MulticastLoopV4 = 7,
        /// Whether the host gets its own IPv6 multicasts.
        MulticastLoopV6 = 8,
        /// The hops that an IPv4 multicast may take.
        MulticastTtlV4 = 9,
        /// Whether a call fails instead of waiting. It can only be set.
        NonBlocking = 10,
        /// The pending `errno` or 0, which reading clears. It cannot be set.
        Error = 11,
    }
}

/// The Linux error numbers that the runtime itself reports.
pub mod errno {
    /// An argument makes no sense.
    pub const INVALID: i32 = 22;
    /// A write has made no progress.
    pub const EIO: i32 = 5;
    /// A path is too long.
    pub const NAME_TOO_LONG: i32 = 36;
}
