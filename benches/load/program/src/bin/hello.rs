//! The smallest program on `std`.

fn main() {
    println!("Hello, world!");
}
