//! Has the runtime, but no `main`.

#![no_std]
#![no_main]

gpu_rt::__freestanding!();
