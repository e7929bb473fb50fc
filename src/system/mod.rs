//! What `std` calls. It is built before any crate, so it knows the runtime only by C symbols.
//!
//! Its platform layer is Hermit's with our overlay. What is still Hermit's makes [Hermit's system
//! calls](hermit). The overlay makes [host calls](calls), and uses what `env`, `panic` and `thread`
//! export. The link step drops all that a program does not reach.

mod c;
mod calls;
mod hermit;
