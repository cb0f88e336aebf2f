// Two closures in one function, and a third inside the second.
use std::hint::black_box;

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
