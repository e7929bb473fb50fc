//! Code objects. The handle of a symbol, and of a kernel, is the address of a [`Symbol`].

use std::{
    ffi::{CStr, c_char, c_void},
    slice,
};

use gpu_rt_abi::HANDOVER_PREFIX;
use gpu_rt_host::device::{Device, hsa::api::*};
use object::{Object as _, ObjectSection, ObjectSymbol};

use crate::{
    agent::is_gpu,
    put, setting,
    state::{Object, state, unpack},
    take,
};

#[derive(Clone, Copy)]
pub struct Symbol {
    pub name: &'static str,
    pub descriptor: Option<Descriptor>,
}

/// What the hardware reads of a kernel. The loader has the same facts from the metadata.
#[derive(Clone, Copy)]
pub struct Descriptor {
    pub shared_bytes: u32,
    pub fixed_stack: u32,
    pub kernarg_size: u32,
    pub has_dynamic_stack: bool,
}

fn find(code: &[u8], name: &'static str) -> Option<Symbol> {
    let file = object::File::parse(code).unwrap();
    let symbol = file.dynamic_symbols().find(|symbol| symbol.name() == Ok(name))?;
    let descriptor = name.ends_with(".kd").then(|| {
        let section = file.section_by_index(symbol.section_index().unwrap()).unwrap();
        let bytes = section.data_range(symbol.address(), 64).unwrap().unwrap();
        let words: [u32; 16] = bytemuck::pod_read_unaligned(bytes);
        let [shared_bytes, fixed_stack, kernarg_size, .., properties, _] = words;
        Descriptor {
            shared_bytes,
            fixed_stack,
            kernarg_size,
            has_dynamic_stack: properties & 1 << 11 != 0,
        }
    });
    Some(Symbol { name: name.trim_end_matches(".kd"), descriptor })
}

runtime! {
    fn hsa_code_object_reader_create_from_memory(
        bytes: *const c_void, len: usize, result: *mut hsa_code_object_reader_t,
    ) {
        // SAFETY: the runtime's contract has the caller pass this many bytes.
        let code = unsafe { slice::from_raw_parts(bytes.cast(), len) };
        put(result, state().add(Object::Reader(code.to_vec())));
    }

    fn hsa_code_object_reader_destroy(reader: hsa_code_object_reader_t) {
        unpack!(Object::Reader(_) = state().remove(reader.handle));
    }

    fn hsa_executable_create_alt(
        _profile: hsa_profile_t, _rounding: hsa_default_float_rounding_mode_t,
        _options: *const c_char, result: *mut hsa_executable_t,
    ) {
        put(result, state().add(Object::Executable { code: Vec::new(), is_frozen: false }));
    }

    fn hsa_executable_load_agent_code_object(
        executable: hsa_executable_t, agent: hsa_agent_t, reader: hsa_code_object_reader_t,
        _options: *const c_char, _loaded: *mut hsa_loaded_code_object_t,
    ) -> hsa_status_t {
        assert!(is_gpu(agent));
        let mut state = state();
        unpack!(Object::Reader(code) = state.get(reader.handle));
        let code = code.clone();
        unpack!(Object::Executable { code: loaded, is_frozen: false } = state.get(executable.handle));
        *loaded = code;
        setting("LOAD_STATUS").unwrap_or(HSA_STATUS_SUCCESS)
    }

    fn hsa_executable_freeze(executable: hsa_executable_t, _options: *const c_char) {
        let mut state = state();
        unpack!(Object::Executable { is_frozen, .. } = state.get(executable.handle));
        *is_frozen = true;
    }

    fn hsa_executable_destroy(executable: hsa_executable_t) {
        unpack!(Object::Executable { .. } = state().remove(executable.handle));
    }

    fn hsa_executable_get_symbol_by_name(
        executable: hsa_executable_t, name: *const c_char, agent: *const hsa_agent_t,
        result: *mut hsa_executable_symbol_t,
    ) {
        assert!(is_gpu(take(agent)));
        let mut state = state();
        unpack!(Object::Executable { code, is_frozen: true } = state.get(executable.handle));
        // SAFETY: the runtime's contract has the caller pass a C string.
        let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap().to_owned().leak();
        let Some(symbol) = find(code, name) else { return HSA_STATUS_ERROR };
        put(result, Box::into_raw(Box::new(symbol)));
    }

    fn hsa_executable_symbol_get_info(
        symbol: hsa_executable_symbol_t, attribute: hsa_executable_symbol_info_t, value: *mut c_void,
    ) {
        let Symbol { name, descriptor } = take(symbol.handle as *const Symbol);
        match (attribute, descriptor) {
            (HSA_EXECUTABLE_SYMBOL_INFO_KERNEL_OBJECT, Some(_)) => put(value, symbol.handle),
            (HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, None) => {
                let mut state = state();
                let address = state.idle().symbol(name).unwrap();
                if name.starts_with(HANDOVER_PREFIX) {
                    state.handover = address;
                }
                put(value, address);
            }
            _ => panic!("`{name}` has no attribute {attribute}"),
        }
    }
}
