//! `gpu-rt cc` and `gpu-rt c++` as commands: their flags, their inputs and their errors.

use std::{fs, process::Command};

use gpu_rt_testing::{Finished, Run, assemble, cargo_gpu_rt, check_code_object, gpu_rt, root};
use tempfile::{TempDir, tempdir};

struct Folder(TempDir);

impl Folder {
    fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempdir().unwrap());
        for (name, contents) in files {
            let path = folder.0.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents).unwrap();
        }
        folder
    }

    fn run(&self, mut program: Command, line: &str) -> Finished {
        program.args(line.split_whitespace()).current_dir(&self.0).run()
    }

    fn gpu_rt(&self, line: &str) -> Finished {
        self.run(gpu_rt(), line)
    }
}

/// Compiles and links one file for the CPU device.
fn build(name: &str, source: &str) -> Finished {
    Folder::with(&[(name, source)]).gpu_rt(&format!("cc --arch cpu {name}"))
}

#[test]
fn objects_archives_and_sources_link_as_with_any_compiler() {
    let main = "#include <stdio.h>
        #include \"api.h\"
        int main(void) { printf(\"%d %s\\n\", twice(NUMBER), language()); }";
    let unused = "#include <stdio.h>
        int add(int one, int other) { return one - other; }
        __attribute__((constructor)) static void announce(void) { puts(\"not needed\"); }";
    let folder = Folder::with(&[
        ("main.c", main),
        // A declaration without a prototype is called as a variadic function.
        ("api/api.h", "int twice(); const char *language(void);"),
        ("lib/twice.c", "int add(int, int); int twice(int number) { return add(number, number); }"),
        ("lib/add.c", "int add(int one, int other) { return one + other; }"),
        ("lib/unused.c", unused),
        (
            "language.cpp",
            "extern \"C\" const char *language() { return __cplusplus > 201703 ? \"20\" : \"\"; }",
        ),
    ]);
    folder.gpu_rt("cc -c -O1 lib/add.c lib/twice.c lib/unused.c").stderr("").succeeds();
    folder.run(Command::new("ar"), "rcS lib/libparts.a add.o twice.o unused.o").succeeds();
    folder.gpu_rt("c++ -std=c++20 -c language.cpp -o other.o").stderr("").succeeds();
    let link = "cc -g -w -std=c89 -I api -DNUMBER=21 main.c other.o -Llib -lparts -lm";
    folder.gpu_rt(&format!("{link} --arch=cpu --cpu-check")).stderr("").succeeds();
    folder.gpu_rt("run --device cpu a.so").stdout("42 20\n").succeeds();

    folder
        .gpu_rt(&format!("{link} --arch gfx942"))
        .stderr_has("was compiled for nvptx64")
        .status(125);
    assert!(folder.gpu_rt("cc main.c -E -Iapi -D NUMBER=__GPU_RT__").out().contains("twice(1)"));
}

#[test]
fn a_program_can_replace_parts_of_the_library() {
    let source = "#include <cmath>
        #include <cstdio>
        #include <cstring>
        static char arena[64];
        extern \"C\" void *malloc(size_t) { return arena; }
        extern \"C\" void free(void *) { std::puts(\"freed\"); }
        extern \"C\" double fmod(double x, double y) { return __builtin_fmod(x, y); }
        int main(int argc, char **) {
            char *volatile text = strdup(\"copied\"), *volatile object = new char;
            double (*volatile own)(double, double) = fmod;
            std::printf(\"%d %d %g\\n\", text == arena, object == arena, own(7.5, argc + 1));
            delete object;
        }";
    let folder = Folder::with(&[("own.cpp", source)]);
    folder.gpu_rt("c++ -O2 --arch cpu own.cpp -o own").succeeds();
    folder.gpu_rt("run --device cpu own").stdout("1 1 1.5\nfreed\n").succeeds();
}

#[test]
fn every_header_stands_alone_and_all_that_it_declares_is_there() {
    let entries = fs::read_dir(root().join("crates/libc/include")).unwrap();
    let names: Vec<_> =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    let includes = |names: &[&String]| -> String {
        names.iter().map(|name| format!("#include <{name}>\n")).collect()
    };
    let in_c: Vec<_> = names.iter().filter(|name| name.ends_with(".h")).collect();
    let folder = Folder::with(&[("all.c", &includes(&in_c))]);
    let manual = fs::read_to_string(root().join("docs/c.md")).unwrap();
    let mut line = "c++ -fsyntax-only -std=c++11".to_owned();
    for name in &names {
        assert!(name.starts_with("__") || manual.contains(&format!("`<{name}>`")), "{name}");
        fs::write(folder.0.path().join(format!("{name}.cpp")), includes(&[name])).unwrap();
        line += &format!(" {name}.cpp");
    }
    folder.gpu_rt(&line).succeeds();

    // Each function is a node at the top of clang's tree, with its name before its quoted type.
    let tree = folder.gpu_rt("cc -fsyntax-only -Xclang -ast-dump all.c").succeeds().out();
    let functions = tree.lines().filter(|line| line.get(1..14) == Some("-FunctionDecl"));
    let names = functions.filter_map(|line| line.split(" '").next()?.rsplit(' ').next());
    let names: Vec<_> = names.filter(|name| !name.starts_with("__builtin")).collect();
    assert!(names.contains(&"vfscanf") && names.contains(&"remquof"));
    let table = format!("void *volatile table[] = {{{}}};", names.join(","));
    let source =
        includes(&in_c) + &table + "int main(int argc, char **argv) { return !table[argc]; }";
    build("all.c", &source).succeeds();
}

#[test]
fn what_is_outside_the_library_is_named() {
    build("header.c", "#include <unistd.h>").stderr_has("'unistd.h' file not found").status(1);
    build("call.c", "#include <stdlib.h>\nint main() { return system(\"\"); }")
        .stderr_has("undeclared function 'system'")
        .status(1);
    build("own.c", "int fork(void); int main() { return fork(); }")
        .stderr_has("undefined symbol `fork`, used by `main`")
        .status(125);
    build(
        "own.cpp",
        "namespace shapes { int area(float); } int main() { return shapes::area(1); }",
    )
    .stderr_has("undefined symbol `shapes::area(float)`")
    .status(125);
    build("throw.cpp", "int main() { throw 1; }").stderr_has("exceptions disabled").status(1);
    build("empty.c", "int number;").stderr_has("no `main`\nhelp: `-c`").status(125);
}

#[test]
fn what_no_pass_handles_is_refused() {
    for (body, what) in [
        ("void *to[] = {&&one, &&two}; goto *to[argc]; one: return 1; two:;", "a computed `goto`"),
        ("while (argc--) *argv++ = __builtin_alloca(8);", "`alloca`"),
        ("__asm__ volatile(\"pause\");", "inline assembly"),
        ("*argv = __builtin_return_address(0);", "the builtin `llvm.returnaddress"),
        ("static __attribute__((address_space(3))) int all; all = argc;", "the address space of"),
    ] {
        let source = format!("int main(int argc, char **argv) {{ {body} return 0; }}");
        build("odd.c", &source).stderr_has(&format!("` uses {what}")).status(125);
    }
    let folder = Folder::with(&[("own.c", "_Thread_local int own;")]);
    for (arch, status) in [("cpu", 1), ("gfx942", 125)] {
        folder
            .gpu_rt(&format!("cc own.c --arch {arch}"))
            .stderr_has("thread-local storage")
            .status(status);
    }
    let unreached =
        "void spin(void) { __asm__(\"pause\"); } int main() { __asm__(\"\" ::: \"memory\"); }";
    build("odd.c", unreached).succeeds();
}

#[test]
fn a_bad_command_line_is_explained() {
    let folder = Folder::with(&[("main.c", "int main(void) { return 0; }")]);
    folder.run(Command::new("cc"), "-c main.c -o native.o").succeeds();
    for (line, message) in [
        ("", "there are no input files"),
        ("main.c -o", "`-o` needs a value"),
        ("main.c -lz", "no folder that `-L` names has `libz.a`"),
        ("main.c -Wl,--gc-sections", "`-Wl,--gc-sections` is for a system's linker"),
        ("native.o", "`native.o` is not LLVM bitcode for a GPU: it is machine code"),
        ("missing.o", "cannot read `missing.o`"),
        ("main.c main.c", "symbol multiply defined"),
    ] {
        folder.gpu_rt(&format!("cc --arch cpu {line}")).stderr_has(message).status(125);
    }
    for (clang, message) in
        [("no-such-clang", "there is no `no-such-clang`"), ("true", "is not that")]
    {
        let mut compiler = gpu_rt();
        compiler.env("GPU_RT_CLANG", clang);
        folder
            .run(compiler, "cc -c main.c")
            .stderr_has("need clang 23")
            .stderr_has(message)
            .status(125);
    }
}

#[test]
fn ptx_has_one_barrier_and_none_of_nvidias_names() {
    let source = "#include <gpu_rt.h>
        #include <stdlib.h>
        void *volatile function_name, *volatile WARP_SZ;
        int main(int argc, char **argv) {
            if (argc > 1) function_name = malloc(argc);
            gpu_rt_sync_block();
            if (argc > 1) WARP_SZ = argv;
        }";
    let folder = Folder::with(&[("main.c", source)]);
    folder.gpu_rt("cc -O2 main.c -o main.ptx --arch sm_90").succeeds();
    let image = folder.0.path().join("main.ptx");
    assert_eq!(fs::read_to_string(&image).unwrap().matches("barrier.sync").count(), 1);
    assert!(!assemble(&image).contains("'malloc'"));
}

#[test]
fn an_object_for_amd_links_for_any_of_its_gpus() {
    let source = "int named(void) __asm__(\"other\"); int main(void) { return named(); }";
    let folder = Folder::with(&[("main.c", source), ("other.c", "int other(void) { return 0; }")]);
    folder.gpu_rt("cc -c main.c other.c --arch gfx942").succeeds();
    folder.gpu_rt("cc main.o other.o --arch gfx1100").succeeds();
    check_code_object(&folder.0.path().join("a.hsaco"));
}

#[test]
fn a_structure_that_cannot_pass_between_rust_and_c_is_refused() {
    let main = r#"#[repr(C)] struct Id(u32);
        unsafe extern "C" { safe fn apply(id: Id, to: extern "C" fn(Id)); }
        extern "C" fn show(id: Id) { println!("{}", id.0) }
        fn main() { apply(Id(1), show) }"#;
    let script = r#"fn main() {
        println!("cargo::rustc-link-arg={}.o", std::env::var("CARGO_CFG_TARGET_ARCH").unwrap());
    }"#;
    let folder = Folder::with(&[
        ("Cargo.toml", "[package]\nname = 'ids'\nedition = '2024'"),
        ("build.rs", script),
        ("src/main.rs", main),
        ("id.c", "struct id { int n; }; void apply(struct id id, void to(struct id)) { to(id); }"),
    ]);
    for (arch, family, message) in [
        ("cpu", "nvptx64", "`apply` uses a pointer that may pass a structure by value"),
        ("gfx942", "amdgpu", "calls `apply` as `void (ptr, ptr)`, but it is `void (i32, ptr)`"),
    ] {
        folder.gpu_rt(&format!("cc -c id.c --arch {arch} -o {family}.o")).succeeds();
        folder.run(cargo_gpu_rt(), &format!("build --arch {arch}")).stderr_has(message);
    }
}

#[test]
fn a_structure_of_one_pointer_is_refused_for_amd() {
    let main = r#"#[repr(C)] struct Name(*const u8);
        unsafe extern "C" { safe fn initial(name: Name) -> u8; }
        fn main() { println!("{}", initial(Name(b"a".as_ptr()))) }"#;
    let folder = Folder::with(&[
        ("Cargo.toml", "[package]\nname = 'names'\nedition = '2024'"),
        ("build.rs", r#"fn main() { println!("cargo::rustc-link-arg=name.o") }"#),
        ("src/main.rs", main),
        ("name.c", "struct name { char *text; }; char initial(struct name n) { return *n.text; }"),
    ]);
    folder.gpu_rt("cc -c name.c --arch gfx942").succeeds();
    let run = folder.run(cargo_gpu_rt(), "build --arch gfx942");
    run.stderr_has("a structure by value in a call of `initial`");
}
