//! Texture fetches, and unformatted surface accesses that trap when out of bounds.

use anyhow::{Result, bail, ensure};

use super::memory::{load_bits, store_bits};
use crate::{
    FaultKind, Image,
    decode::{Decoder, Fit},
    runtime::{
        address::Access,
        code::{Context, Flow, Source, Suspended},
    },
    syntax::operand::Operand,
    types::{StateSpace, Type::*},
};

/// The operand `[handle, {coordinates}]`, with the instruction's geometry.
#[derive(Clone, Copy)]
struct ImageOperand {
    handle: Source,
    coordinates: [Source; 3],
    dimensions: usize,
}

impl ImageOperand {
    fn take(decoder: &mut Decoder<'_>) -> Result<Self> {
        let dimensions =
            usize::from(decoder.modifiers.require_any(&["1d", "2d", "3d"])?.as_bytes()[0] - b'0');
        let Operand::Address(elements) = decoder.take_operand()? else {
            bail!("expected a handle and coordinates in brackets")
        };
        let [handle, Operand::Vector(vector)] = &elements[..] else {
            bail!("expected a handle and a vector of coordinates")
        };
        // The fourth coordinate of a 3D image is ignored.
        let expected = dimensions.next_power_of_two();
        ensure!(
            vector.len() == expected,
            "expected {expected} coordinates, found {}",
            vector.len()
        );
        let mut coordinates = [Source::ZERO; 3];
        for (coordinate, operand) in coordinates.iter_mut().zip(vector) {
            *coordinate = decoder.resolve_source(operand, Fit::Exact(32))?;
        }
        Ok(Self {
            handle: decoder.resolve_source(handle, Fit::Exact(64))?,
            coordinates,
            dimensions,
        })
    }

    fn get_image(&self, context: &mut Context<'_>, is_texture: bool) -> Result<Image, Suspended> {
        let (handle, dimensions) = (context.read(self.handle), self.dimensions);
        let image = context.thread.launch().images.get(handle);
        image
            .filter(|image| image.dimensions == dimensions && image.sampler.is_some() == is_texture)
            .ok_or_else(|| {
                let kind = if is_texture { "texture" } else { "surface" };
                let reason =
                    format!("{handle:#x} is not the handle of a {dimensions}D {kind} object");
                context.thread.raise(FaultKind::IllegalAddress, reason)
            })
    }

    /// Returns a pointer to `size` bytes of a surface. The first coordinate counts bytes.
    fn translate(
        &self,
        context: &mut Context<'_>,
        size: u64,
        access: Access,
    ) -> Result<*mut u8, Suspended> {
        let image = self.get_image(context, false)?;
        let coordinates = self.coordinates.map(|source| context.read::<u32>(source));
        let Some(address) = image.locate(coordinates, size) else {
            let reason = format!("the coordinates {coordinates:?} are outside the surface");
            return Err(context.thread.raise(FaultKind::IllegalAddress, reason));
        };
        context.thread.translate(StateSpace::Global, address, size, access)
    }
}

pub fn decode_tex(decoder: &mut Decoder<'_>) -> Result<()> {
    decoder.modifiers.require_any(&["v4"])?;
    decoder.modifiers.require_type_of(&[F32])?;
    decoder.modifiers.require_type_of(&[F32])?;
    let destinations = decoder.take_destinations(4, Fit::Exact(32))?;
    let operand = ImageOperand::take(decoder)?;
    decoder.emit(move |context| {
        let image = operand.get_image(context, true)?;
        let point = operand.coordinates.map(|source| context.read(source));
        let sampler = image.sampler.expect("a texture has a sampler");
        let channels = image.sample(sampler, point, |address, size| {
            let pointer =
                context.thread.translate(StateSpace::Global, address, size, Access::Load)?;
            // SAFETY: `translate` has checked the access.
            Ok(unsafe { load_bits(pointer, size) } as u32)
        })?;
        destinations.iter().zip(channels).for_each(|(&d, channel)| context.write(d, channel));
        Ok(Flow::Next)
    });
    Ok(())
}

pub fn decode_surface_access(decoder: &mut Decoder<'_>, mnemonic: &str) -> Result<()> {
    decoder.modifiers.require_any(&["b"])?;
    decoder.modifiers.require_any(&["trap"])?;
    let length = decoder.modifiers.take_vector_length();
    let element = decoder.modifiers.require_type_of(&[B8, B16, B32, B64])?;
    let (fit, size) = (Fit::AtLeast(element.bits()), element.size() as usize);
    if mnemonic == "suld" {
        let (destinations, operand) =
            (decoder.take_destinations(length, fit)?, ImageOperand::take(decoder)?);
        decoder.emit(move |context| {
            let pointer = operand.translate(context, (size * length) as u64, Access::Load)?;
            for (index, &d) in destinations.iter().enumerate() {
                // SAFETY: `translate` has checked the whole vector.
                context.write(d, unsafe { load_bits(pointer.add(index * size), size as u64) });
            }
            Ok(Flow::Next)
        });
    } else {
        let (operand, sources) = (ImageOperand::take(decoder)?, decoder.take_sources(length, fit)?);
        decoder.emit(move |context| {
            let pointer = operand.translate(context, (size * length) as u64, Access::Store)?;
            for (index, &a) in sources.iter().enumerate() {
                // SAFETY: `translate` has checked the whole vector.
                unsafe { store_bits(pointer.add(index * size), size as u64, context.read(a)) };
            }
            Ok(Flow::Next)
        });
    }
    Ok(())
}
