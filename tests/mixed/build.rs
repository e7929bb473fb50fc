fn main() {
    println!("cargo::rerun-if-changed=src/counter.cpp");
    let mut build = cc::Build::new();
    build.cpp(true).file("src/counter.cpp").warnings_into_errors(true).compile("counter");
}
