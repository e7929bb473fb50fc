//! What a texture or a surface is bound to.

use core::fmt;

use bytemuck::Pod;

numbered! {
    /// The type of each channel of a texel.
    pub enum Channel {
        /// `u8`, which is sampled as a fraction from 0 to 1.
        Byte = 0,
        /// `u32`.
        Unsigned = 1,
        /// `i32`.
        Signed = 2,
        /// `f32`.
        Float = 3,
    }
}

/// The type of a texel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    /// The type of each channel.
    pub channel: Channel,
    /// How many there are: 1, 2 or 4.
    pub channels: u32,
}

impl Format {
    /// The number for an offload entry.
    pub const fn encode(self) -> u32 {
        self.channels << 2 | self.channel as u32
    }

    /// The format that has this number, if any has.
    pub fn decode(number: u32) -> Option<Self> {
        let (channel, channels) = (Channel::from_number(number & 3)?, number >> 2);
        matches!(channels, 1 | 2 | 4).then_some(Self { channel, channels })
    }

    /// The bytes of a texel.
    pub const fn size(self) -> usize {
        self.channels as usize * if let Channel::Byte = self.channel { 1 } else { 4 }
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let channel = ["u8", "u32", "i32", "f32"][self.channel as usize];
        if self.channels == 1 {
            f.write_str(channel)
        } else {
            write!(f, "[{channel}; {}]", self.channels)
        }
    }
}

/// An element of an array for textures and surfaces: `u8`, `u32`, `i32` or `f32`, or two or four.
///
/// # Safety
///
/// The format must be that of the type.
pub unsafe trait Texel: Pod {
    /// What it is made of.
    const FORMAT: Format;
}

macro_rules! texels {
    ($($type:ty: $channel:ident),*) => {$(
        texels!(@one $type, $channel, 1);
        texels!(@one [$type; 2], $channel, 2);
        texels!(@one [$type; 4], $channel, 4);
    )*};
    (@one $type:ty, $channel:ident, $channels:literal) => {
        // SAFETY: the type is this many of these channels.
        unsafe impl Texel for $type {
            const FORMAT: Format = Format { channel: Channel::$channel, channels: $channels };
        }
    };
}
texels!(u8: Byte, u32: Unsigned, i32: Signed, f32: Float);

numbered! {
    /// What a texture gives between the centres of its texels.
    pub enum Filter {
        /// The texel that the point lies in.
        Nearest = 0,
        /// A blend of the nearest ones along each axis.
        Linear = 1,
    }
}

numbered! {
    /// What a texture gives past its edges.
    pub enum Edges {
        /// The texel at the edge.
        Clamp = 0,
        /// The texture again. Its coordinates must be normalized.
        Repeat = 1,
        /// The texture again, mirrored each time. Its coordinates must be normalized.
        Mirror = 2,
    }
}

plain! {
    /// The variable of a texture or a surface. It is all zeros until the host binds an array.
    pub struct Binding {
        /// CUDA's texture or surface object. On other devices, the address of the texels, which lie
        /// row by row with no gaps.
        pub handle: u64,
        /// The texels along each axis; 1 along those that it does not have.
        pub size: [u32; 3],
        /// The number of a [`Filter`].
        pub filter: u16,
        /// The number of an [`Edges`].
        pub edges: u16,
    }
}
