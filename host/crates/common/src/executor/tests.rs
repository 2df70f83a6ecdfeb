use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Barrier, mpsc};
use std::time::Duration;
use std::{iter, thread};

use super::*;

const TIMEOUT: Duration = Duration::from_secs(60);

fn spawn_task<T: Send + 'static>(
    executor: &Executor,
    task: impl FnOnce() -> T + Send + 'static,
) -> TaskHandle<T> {
    executor.try_acquire_permit().unwrap().spawn_task(task).unwrap()
}

#[test]
fn a_single_worker_runs_on_the_calling_thread() {
    let (executor, thread_ids) = (Executor::new(4), Mutex::new(Vec::new()));
    executor.run_workers(1, |_| thread_ids.lock().push(thread::current().id())).unwrap();
    assert_eq!(*thread_ids.lock(), [thread::current().id()]);
    assert!(executor.0.pool.get().is_none());
}

#[test]
fn phases_run_concurrently_on_the_same_threads() {
    let (executor, workers) = (Executor::new(3), Mutex::new(Vec::new()));
    for worker_count in [3, 2] {
        let barrier = Barrier::new(worker_count);
        let worker = |index| {
            barrier.wait();
            workers.lock().push((index, thread::current().id()));
        };
        executor.run_workers(worker_count, worker).unwrap();
    }
    assert_eq!(workers.lock().len(), 5);
    assert_eq!(workers.lock().iter().collect::<HashSet<_>>().len(), 3);
}

#[test]
fn permits_are_limited_and_released() {
    let acquire_all =
        |executor: &Executor| Vec::from_iter(iter::from_fn(|| executor.try_acquire_permit()));
    assert_eq!(acquire_all(&Executor::default()).len(), 0);
    let executor = Executor::new(2);
    assert_eq!(acquire_all(&executor).len(), 4);
    assert_eq!(spawn_task(&executor, || 7).join(), 7);
    assert_eq!(acquire_all(&executor).len(), 4);
}

#[test]
fn tasks_run_in_parallel_while_workers_occupy_the_pool() {
    let (executor, is_done) = (Executor::new(2), AtomicBool::new(false));
    let worker = |index| {
        if index == 1 {
            return executor.wait_until(|| is_done.load(Relaxed));
        }
        // Each task succeeds only if the other runs at the same time.
        let [(sender_a, receiver_a), (sender_b, receiver_b)] = [(); 2].map(|()| mpsc::channel());
        let handles = [(sender_a, receiver_b), (sender_b, receiver_a)].map(|(sender, receiver)| {
            spawn_task(&executor, move || {
                sender.send(()).is_ok() && receiver.recv_timeout(TIMEOUT).is_ok()
            })
        });
        let results = handles.map(TaskHandle::join);
        is_done.store(true, Relaxed);
        executor.notify_waiters();
        assert_eq!(results, [true; 2]);
    };
    executor.run_workers(2, worker).unwrap();
}

#[test]
#[should_panic(expected = "in the task")]
fn a_panic_in_a_task_reaches_the_joining_thread() {
    spawn_task::<()>(&Executor::new(2), || panic!("in the task")).join();
}

#[test]
fn a_pipeline_delivers_all_buffers_in_order() {
    let produce = |sender: &PipelineSender<u32>| {
        (0..100).for_each(|mut value| assert!(sender.send(&mut value)))
    };
    let consume = |receiver: &PipelineReceiver<u32>| {
        let mut value = 0;
        Vec::from_iter(iter::from_fn(|| receiver.receive(&mut value).then_some(value)))
    };
    assert_eq!(Executor::default().run_pipeline(produce, consume).unwrap(), Vec::from_iter(0..100));
}

#[test]
fn dropping_the_receiver_stops_the_producer() {
    let (exit_sender, exit_receiver) = mpsc::channel();
    let produce = move |sender: &PipelineSender<u32>| {
        while sender.send(&mut 0) {}
        exit_sender.send(()).unwrap();
    };
    drop(Executor::default().spawn_producer(produce).unwrap());
    assert_eq!(exit_receiver.recv_timeout(TIMEOUT), Ok(()));
}
