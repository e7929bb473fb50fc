//! `<ctype.h>`, in the "C" locale.

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t'..=b'\r')
}

macro_rules! classes {
    ($($name:ident: $test:expr,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(character: i32) -> i32 {
            u8::try_from(character).ok().filter($test).is_some().into()
        }
    )*};
}

classes! {
    isalnum: u8::is_ascii_alphanumeric,
    isalpha: u8::is_ascii_alphabetic,
    isblank: |byte| matches!(byte, b' ' | b'\t'),
    iscntrl: u8::is_ascii_control,
    isdigit: u8::is_ascii_digit,
    isgraph: u8::is_ascii_graphic,
    islower: u8::is_ascii_lowercase,
    isprint: |byte| matches!(byte, b' '..=b'~'),
    ispunct: u8::is_ascii_punctuation,
    isspace: |&byte| is_space(byte),
    isupper: u8::is_ascii_uppercase,
    isxdigit: u8::is_ascii_hexdigit,
}

#[unsafe(no_mangle)]
extern "C" fn tolower(character: i32) -> i32 {
    u8::try_from(character).map_or(character, |byte| byte.to_ascii_lowercase().into())
}

#[unsafe(no_mangle)]
extern "C" fn toupper(character: i32) -> i32 {
    u8::try_from(character).map_or(character, |byte| byte.to_ascii_uppercase().into())
}
