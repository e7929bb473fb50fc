//! PTX: its header, its entries, its functions, and its split into parts.

use gpu_rt_host::ptx;

use crate::{bundle, image};

/// Each kind of entry, and each kind of item that the split knows.
const RICH: &str = "\
.version 7.1
.target sm_70
.address_size 64
.extern .shared .align 16 .b8 memory[];
.func (.param .b64 result) helper
(
\t.param .b64 helper_param_0
)
;
.visible .global .align 8 .b8 __gpu_rt_abi_v2[1300];
.visible .const .align 4 .u32 weights[2] = {1, 2};
.global .align 1 .b8 k[2] = {107};
.global .align 1 .b8 t[2] = {116};
.global .align 4 .u32 parameters[3] = {2, 16, 5};
.global .align 4 .u32 texel[2] = {1, 16};
.global .align 8 .u64 table[1] = {helper};
.visible .global .align 1 .b8 __gpu_rt_constructor_names[4] = {97, 10, 98, 10};
.visible .global .align 8 .u64 __gpu_rt_offload_entries[21] = {\
0, 131073, 0, generic(k), 0, 0, generic(parameters), \
0, 12885032961, generic(weights), generic(t), 24, 2, generic(texel), \
0, 4295098369, generic(table), generic(k), 8, 8, 0};
.func (.param .b64 result) helper(
\t.param .b64 helper_param_0
)
{
\t{ // callseq
\tld.const.u32 %r1, [weights];
\t}
}
.visible .entry _begin()
.maxntid 1, 1, 1
{
\tcall helper, table;
}
.visible .entry _start()
.maxnreg 64
{
\tret;
}
.visible .entry _end()
{
\tret;
}
";

pub fn seeds() -> Vec<Vec<u8>> {
    let released = String::from_utf8(bundle::released("sm_70")).unwrap();
    let outline =
        released.split_inclusive('\n').filter(|line| line.starts_with(['.', '{', '}', ')', ';']));
    vec![RICH.into(), outline.filter(|line| line.len() < 400).collect::<String>().into()]
}

pub fn check(input: &[u8]) -> bool {
    if let Ok(text) = str::from_utf8(input) {
        let parts = ptx::parts(text);
        for (name, body) in ptx::functions(text) {
            assert!(parts.iter().any(|part| part.contains(body)), "`{name}` is in no part");
        }
    }
    image::check(input)
}
