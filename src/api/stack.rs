//! Gives each call a stack that is large enough for graphs that nest deeply.

#[cfg(not(target_family = "wasm"))]
thread_local!(static IS_DEEP: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

/// Says that this thread's stack has [`STACK_BYTES`](crate::base::limits::STACK_BYTES), so calls need no other.
#[cfg(not(target_family = "wasm"))]
pub(crate) fn use_own_stack() {
    IS_DEEP.set(true);
}

/// The caller's stack may be too small, so the work gets a thread.
#[cfg(not(target_family = "wasm"))]
pub(super) fn with_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    use std::thread;
    if IS_DEEP.get() {
        return work();
    }
    thread::scope(|scope| {
        let thread =
            thread::Builder::new().stack_size(crate::base::limits::STACK_BYTES).spawn_scoped(scope, work);
        thread.expect("a thread starts").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

/// There are no threads, and the stack's size is set when the module is linked.
#[cfg(target_family = "wasm")]
pub(super) fn with_stack<T>(work: impl FnOnce() -> T) -> T {
    work()
}
