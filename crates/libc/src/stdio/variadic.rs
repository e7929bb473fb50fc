//! The `printf` and `scanf` families, in terms of `vfprintf`, `vsnprintf`, `vfscanf` and `vsscanf`.

use super::{
    File, STDIN, STDOUT,
    arguments::Arguments,
    scan::{vfscanf, vsscanf},
    write::{vfprintf, vsnprintf},
};
use crate::text::Text;

#[unsafe(no_mangle)]
extern "C" fn vprintf(template: Text, arguments: Arguments<'_>) -> i32 {
    vfprintf(&STDOUT, template, arguments)
}

#[unsafe(no_mangle)]
extern "C" fn vscanf(template: Text, arguments: Arguments<'_>) -> i32 {
    vfscanf(&STDIN, template, arguments)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn vsprintf(buffer: *mut u8, template: Text, arguments: Arguments<'_>) -> i32 {
    // SAFETY: the caller's `buffer` is large enough for the output and a NUL.
    unsafe { vsnprintf(buffer, usize::MAX, template, arguments) }
}

/// Defines each variadic function as a call of its counterpart that takes a `va_list`.
macro_rules! define_variadics {
    ($($name:ident($($parameter:ident: $type:ty),*) => $counterpart:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type,)* template: Text, list: ...) -> i32 {
            // SAFETY: the caller passes the arguments that `template` specifies, and the contract
            // of the other parameters is the counterpart's.
            unsafe { $counterpart($($parameter,)* template, Arguments::new(list)) }
        }
    )*};
}

define_variadics! {
    printf() => vprintf;
    fprintf(file: &File) => vfprintf;
    sprintf(buffer: *mut u8) => vsprintf;
    snprintf(buffer: *mut u8, size: usize) => vsnprintf;
    scanf() => vscanf;
    fscanf(file: &File) => vfscanf;
    sscanf(input: Text) => vsscanf;
}
