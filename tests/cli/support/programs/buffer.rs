// Works under a buffer that is larger than any copy of the stack.
use std::hint::black_box;

#[inline(never)]
fn leaf() {
    for i in 0..100_000_000u64 {
        black_box(i);
    }
}

#[inline(never)]
fn with_buffer() {
    let mut buffer = [1u8; 100_000];
    black_box(&mut buffer);
    leaf();
    black_box(&mut buffer);
}

fn main() {
    with_buffer();
    black_box(0);
}
