//! The least that an ordinary program does.

fn main() {
    println!("Hello, world!");
}
