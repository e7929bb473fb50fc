//! `memmove`, `memset`, `memcmp` and `strlen` for one lane, and a thread's share of a bulk move.
//!
//! A lane waits for each load that it uses, so its speed is the bytes that it has in flight. These
//! issue all loads of a step before the first store, which also makes a step safe for any overlap.
//!
//! They are in crt1 since no profile changes its flags: it has no checks that could panic, and no
//! optimizer sees these loops while it may turn them into calls of `memmove`. The link step gives
//! them their C names. They are optimized for size, so they are unrolled only as they are written.

use core::{intrinsics::unchecked_funnel_shl, simd::u32x4};

/// The widest access of a GPU. Its address must be a multiple of its size.
type Piece = u32x4;
const PIECE: usize = size_of::<Piece>();

/// From this length on, a range has a body, whatever its alignment.
const LONG: usize = 48;

/// A range as a head, a body of whole pieces and a tail: where the body starts and ends.
///
/// The body is aligned at `to`. Where it is not at `from`, there is room for [`Skew::load`] around it.
#[inline(always)]
fn body(to: usize, from: usize, len: usize) -> (usize, usize) {
    let margin = if (to ^ from).is_multiple_of(PIECE) { 0 } else { 4 };
    let start = margin + (to + margin).wrapping_neg() % PIECE;
    (start, start + (len - start - margin) / PIECE * PIECE)
}

/// How far an address is from the alignment of a piece. All addresses in a [`body`] have one skew.
#[derive(Clone, Copy)]
struct Skew(u32);

impl Skew {
    #[inline(always)]
    fn of(address: *const u8) -> Self {
        Self((address.addr() % PIECE) as u32)
    }

    /// Piece number `piece` from an address with this skew, out of the five aligned words around it.
    ///
    /// # Safety
    ///
    /// The piece must be readable, and four bytes on each side of it.
    #[inline(always)]
    unsafe fn load(self, from: *const u8, piece: usize) -> Piece {
        let short_by = self.0.wrapping_neg() % 4;
        // SAFETY: the words start up to four bytes before the piece, and the shift is below 32.
        unsafe {
            let words = from.sub(4 - short_by as usize).add(piece * PIECE).cast::<[u32; 5]>();
            let join =
                |low: usize| unchecked_funnel_shl((*words)[low + 1], (*words)[low], 8 * short_by);
            Piece::from_array([join(0), join(1), join(2), join(3)])
        }
    }
}

/// The pieces with these numbers from an address in a [`body`].
macro_rules! load {
    ($from:expr, $skew:expr, [$($piece:literal),*]) => {
        match ($from, $skew) {
            (from, Skew(0)) => [$(*from.cast::<Piece>().add($piece)),*],
            (from, skew) => [$(skew.load(from, $piece)),*],
        }
    };
}

/// Whether a move must start at its end, since it overwrites bytes that come later.
#[inline(always)]
fn is_backward(to: *mut u8, from: *const u8, len: usize) -> bool {
    to.addr().wrapping_sub(from.addr()) < len
}

/// # Safety
///
/// As for C's `memmove`, in a direction that suits the overlap.
#[inline(always)]
unsafe fn move_bytes(to: *mut u8, from: *const u8, len: u32, is_backward: bool) {
    let (mut at, step) = if is_backward { (len.wrapping_sub(4), -4) } else { (0, 4) };
    let mut left = len;
    // SAFETY: each access is to one of the `left` bytes that are still to be moved.
    unsafe {
        while left >= 4 {
            let (to, from) = (to.add(at as usize), from.add(at as usize));
            let [a, b, c, d] = [*from, *from.add(1), *from.add(2), *from.add(3)];
            (*to, *to.add(1), *to.add(2), *to.add(3)) = (a, b, c, d);
            (at, left) = (at.wrapping_add_signed(step), left - 4);
        }
        if left != 0 {
            let first = if is_backward { 0 } else { at };
            let (a, b, c) =
                (first as usize, (first + left / 2) as usize, (first + left - 1) as usize);
            (*to.add(a), *to.add(b), *to.add(c)) = (*from.add(a), *from.add(b), *from.add(c));
        }
    }
}

/// Apart from its caller, so that a short move does not save the registers that this takes.
///
/// # Safety
///
/// As for C's `memmove`, with at least [`LONG`] bytes.
#[inline(never)]
#[optimize(size)]
unsafe fn move_long(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
    let (start, end) = body(to.addr(), from.addr(), len);
    let (is_backward, skew) = (is_backward(to, from, len), Skew::of(from.wrapping_add(start)));
    let (head, tail) = ((0, start as u32), (end, (len - end) as u32));
    let (mut edge, last_edge) = if is_backward { (tail, head) } else { (head, tail) };
    let mut left = end - start;
    // SAFETY: the edges and the steps divide the range, and come in an order that suits an overlap.
    unsafe {
        // It goes round twice, so that the code for an edge is there once.
        loop {
            move_bytes(to.add(edge.0), from.add(edge.0), edge.1, is_backward);
            if left == 0 {
                return to;
            }
            let next = |left: usize, step: usize| {
                if is_backward { start + left - step } else { end - left }
            };
            while left >= 4 * PIECE {
                let at = next(left, 4 * PIECE);
                let [a, b, c, d] = load!(from.add(at), skew, [0, 1, 2, 3]);
                let to = to.add(at).cast::<Piece>();
                (*to, *to.add(1), *to.add(2), *to.add(3)) = (a, b, c, d);
                left -= 4 * PIECE;
            }
            while left != 0 {
                let at = next(left, PIECE);
                [*to.add(at).cast::<Piece>()] = load!(from.add(at), skew, [0]);
                left -= PIECE;
            }
            edge = last_edge;
        }
    }
}

/// Also `memcpy`.
#[unsafe(no_mangle)]
#[optimize(size)]
unsafe extern "C" fn __gpu_rt_memmove(to: *mut u8, from: *const u8, len: usize) -> *mut u8 {
    // SAFETY: the caller keeps the contract of `memmove`.
    unsafe {
        if len >= LONG {
            return move_long(to, from, len);
        }
        move_bytes(to, from, len as u32, is_backward(to, from, len));
    }
    to
}

#[inline(always)]
fn splat(byte: u8) -> Piece {
    Piece::splat(u32::from(byte) * 0x0101_0101)
}

#[unsafe(no_mangle)]
#[optimize(size)]
unsafe extern "C" fn __gpu_rt_memset(start: *mut u8, byte: i32, len: usize) -> *mut u8 {
    let (mut to, mut left, piece) = (start, len, splat(byte as u8));
    // SAFETY: `left` bytes from `to` on are the caller's, and a piece is stored only where aligned.
    unsafe {
        while left != 0 {
            if left < PIECE || !to.addr().is_multiple_of(PIECE) {
                (*to, to, left) = (byte as u8, to.add(1), left - 1);
                continue;
            }
            while left >= 4 * PIECE {
                let at = to.cast::<Piece>();
                (*at, *at.add(1), *at.add(2), *at.add(3)) = (piece, piece, piece, piece);
                (to, left) = (to.add(4 * PIECE), left - 4 * PIECE);
            }
            while left >= PIECE {
                (*to.cast(), to, left) = (piece, to.add(PIECE), left - PIECE);
            }
        }
    }
    start
}

#[inline(always)]
fn any(piece: Piece) -> bool {
    piece[0] | piece[1] | piece[2] | piece[3] != 0
}

/// Also `bcmp`.
#[unsafe(no_mangle)]
#[optimize(size)]
unsafe extern "C" fn __gpu_rt_memcmp(left: *const u8, right: *const u8, len: usize) -> i32 {
    let (start, end) = if len < LONG { (len, len) } else { body(left.addr(), right.addr(), len) };
    let mut offset = 0;
    // SAFETY: the caller has `len` bytes at both addresses, and pieces are taken from the body.
    unsafe {
        loop {
            // This only skips what is equal. Single bytes then find the difference.
            if offset == start {
                while end - offset >= 2 * PIECE {
                    let own = left.add(offset).cast::<Piece>();
                    let [a, b] = load!(right.add(offset), Skew::of(right.add(start)), [0, 1]);
                    if any((a ^ *own) | (b ^ *own.add(1))) {
                        break;
                    }
                    offset += 2 * PIECE;
                }
            }
            if offset == len {
                return 0;
            }
            match i32::from(*left.add(offset)) - i32::from(*right.add(offset)) {
                0 => offset += 1,
                difference => return difference,
            }
        }
    }
}

#[unsafe(no_mangle)]
#[optimize(size)]
unsafe extern "C" fn __gpu_rt_strlen(text: *const u8) -> usize {
    let has_zero = |piece: Piece| any((piece - splat(1)) & !piece & splat(0x80));
    let mut end = text;
    // SAFETY: `end` never passes the NUL. A piece may, but memory of any kind comes in larger aligned
    // units, and the optimizer never sees this function together with a caller's array.
    unsafe {
        loop {
            while end.addr().is_multiple_of(PIECE) && !has_zero(*end.cast()) {
                end = end.add(PIECE);
            }
            if *end == 0 {
                return end.addr() - text.addr();
            }
            end = end.add(1);
        }
    }
}

/// What thread `index` of `count` does of a move whose ranges do not overlap, or with `is_fill` of a
/// fill with the byte in `from`. There are at least 32 threads, and neighbours take neighbouring
/// pieces.
#[unsafe(no_mangle)]
#[optimize(size)]
unsafe extern "C" fn __gpu_rt_bulk_share(
    to: *mut u8,
    from: *const u8,
    len: usize,
    is_fill: bool,
    index: usize,
    count: usize,
) {
    // A short range is all head and tail.
    let (start, end) =
        if len < LONG { (len / 2, len / 2) } else { body(to.addr(), from.addr(), len) };
    let byte = from.addr() as u8;
    // SAFETY: the caller vouches for the ranges, of which each byte is one thread's.
    unsafe {
        let move_byte = |at: usize| *to.add(at) = if is_fill { byte } else { *from.add(at) };
        if index < start {
            move_byte(index);
        }
        if end + index < len {
            move_byte(end + index);
        }
        let mut offset = start + index * PIECE;
        while offset < end {
            [*to.add(offset).cast()] = if is_fill {
                [splat(byte)]
            } else {
                load!(from.add(offset), Skew::of(from.add(start)), [0])
            };
            offset += count * PIECE;
        }
    }
}
