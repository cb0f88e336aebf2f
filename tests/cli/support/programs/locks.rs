// One thread keeps another waiting for a Mutex, and for a RwLock both ways. The wait for a message
// is no wait for a lock.
use std::sync::{mpsc, Mutex, RwLock};
use std::{thread, time::Duration};

static VAULT: Mutex<u32> = Mutex::new(0);
static RATES: RwLock<()> = RwLock::new(());

fn hold(is_held: &mpsc::Sender<()>) {
    thread::sleep(Duration::from_millis(50));
    is_held.send(()).unwrap();
    thread::sleep(Duration::from_millis(300));
}

// With nothing to return, it ends by jumping to the function that wakes a waiter.
#[inline(never)]
fn count_money(is_held: &mpsc::Sender<()>) {
    let mut money = VAULT.lock().unwrap();
    hold(is_held);
    *money += 1;
}

#[inline(never)]
fn study(is_held: &mpsc::Sender<()>) {
    let _rates = RATES.read().unwrap();
    hold(is_held);
}

#[inline(never)]
fn rewrite(is_held: &mpsc::Sender<()>) {
    let _rates = RATES.write().unwrap();
    hold(is_held);
}

#[inline(never)]
fn withdraw() -> u32 {
    *VAULT.lock().unwrap()
}

#[inline(never)]
fn amend() -> bool {
    RATES.write().is_ok()
}

#[inline(never)]
fn quote() -> bool {
    RATES.read().is_ok()
}

fn contend<T>(holder: impl FnOnce(&mpsc::Sender<()>) + Send + 'static, waiter: fn() -> T) -> T {
    let (sender, receiver) = mpsc::channel();
    let other = thread::spawn(move || holder(&sender));
    receiver.recv().unwrap();
    let result = waiter();
    other.join().unwrap();
    result
}

fn main() {
    assert_eq!(contend(count_money, withdraw), 1);
    assert!(contend(study, amend));
    assert!(contend(rewrite, quote));
}
