fn main() {
    println!("cargo::rerun-if-changed=src/points.c");
    cc::Build::new().file("src/points.c").warnings_into_errors(true).compile("points");
    println!("cargo::rustc-link-lib=m");
}
