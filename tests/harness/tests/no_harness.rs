//! A test with a `main` of its own.

fn main() {
    println!("own main with {:?}", std::env::args().skip(1).collect::<Vec<_>>());
}
