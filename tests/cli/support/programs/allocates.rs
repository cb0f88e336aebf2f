// Known allocations, through Rust's standard allocator.
use std::hint::black_box;

#[inline(never)]
fn forgotten() {
    std::mem::forget(black_box(vec![1u8; 3 << 20]));
}

#[inline(never)]
fn dropped() {
    black_box(vec![0u8; 5 << 20]);
}

fn main() {
    forgotten();
    std::thread::spawn(dropped).join().unwrap();
}
