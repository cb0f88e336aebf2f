// One thread keeps another waiting for a Mutex. The wait for a message is no wait for a lock.
use std::sync::{mpsc, Mutex};
use std::{thread, time::Duration};

static VAULT: Mutex<u32> = Mutex::new(0);

#[inline(never)]
fn count_money(is_held: mpsc::Sender<()>) -> u32 {
    let mut money = VAULT.lock().unwrap();
    thread::sleep(Duration::from_millis(50));
    is_held.send(()).unwrap();
    thread::sleep(Duration::from_millis(300));
    *money += 1;
    *money
}

#[inline(never)]
fn withdraw() -> u32 {
    *VAULT.lock().unwrap()
}

fn main() {
    let (sender, receiver) = mpsc::channel();
    let counter = thread::spawn(|| count_money(sender));
    receiver.recv().unwrap();
    assert_eq!(withdraw(), counter.join().unwrap());
}
