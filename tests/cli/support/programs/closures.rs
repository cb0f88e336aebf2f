// Two closures in one function, and a third inside the second.

// The standard library has its own only from Rust 1.66 on.
fn black_box<T: Copy>(value: T) -> T {
    unsafe { std::ptr::read_volatile(&value) }
}

#[inline(never)]
fn parse(count: u64) -> u64 {
    (0..count)
        .map(|n| black_box(n * n))
        .map(|n| black_box(Some(n)).map_or(0, |m| black_box(m + 3)))
        .sum()
}

fn main() {
    black_box(parse(black_box(5)));
}
