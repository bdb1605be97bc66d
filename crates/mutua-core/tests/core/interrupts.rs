use mutua_core::Error;
use mutua_core::parallel::{Interrupt, checkpoint, join, map_indices};

#[test]
fn an_interrupt_stops_nested_tasks_and_nothing_after_them() {
    let interrupt = Interrupt::default();
    let endless = |_| {
        interrupt.raise();
        loop {
            checkpoint();
        }
    };
    let stopped =
        interrupt.run(|| join(|| map_indices::<()>(8, endless), || map_indices(8, endless)));
    assert_eq!(stopped, Err(Error::Interrupted));
    assert_eq!(join(|| map_indices(100, |i| i).len(), || 'b'), (100, 'b'));
}

#[test]
fn serial_work_stays_on_its_thread() {
    let own = std::thread::current().id();
    let threads =
        mutua_core::parallel::serially(|| map_indices(64, |_| std::thread::current().id()));
    assert_eq!(threads, [own; 64]);
}
