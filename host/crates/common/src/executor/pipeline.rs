//! A producer thread behind a bounded channel, whose buffers are reused.

use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::{io, mem, thread};

use super::{Executor, STACK_SIZE};

/// The number of filled buffers at which the producer blocks.
const QUEUE_CAPACITY: usize = 4;

impl Executor {
    /// Runs `produce` on a dedicated thread and `consume` on this one, and waits for both. Each
    /// sees the pipeline disconnect only after the other has returned.
    pub fn run_pipeline<B: Default + Send, T>(
        &self,
        produce: impl FnOnce(&PipelineSender<B>) + Send,
        consume: impl FnOnce(&PipelineReceiver<B>) -> T,
    ) -> io::Result<T> {
        thread::scope(|scope| {
            let (sender, receiver) = create_pipeline();
            create_thread_builder().spawn_scoped(scope, move || produce(&sender))?;
            Ok(consume(&receiver))
        })
    }

    /// [`Executor::run_pipeline`] for a consumer that outlives the call. Nothing waits for
    /// `produce`, which must return when sending fails.
    pub fn spawn_producer<B: Default + Send + 'static>(
        &self,
        produce: impl FnOnce(&PipelineSender<B>) + Send + 'static,
    ) -> io::Result<PipelineReceiver<B>> {
        let (sender, receiver) = create_pipeline();
        create_thread_builder().spawn(move || produce(&sender))?;
        Ok(receiver)
    }
}

fn create_thread_builder() -> thread::Builder {
    thread::Builder::new().stack_size(STACK_SIZE)
}

fn create_pipeline<B>() -> (PipelineSender<B>, PipelineReceiver<B>) {
    let (filled_sender, filled_receiver) = mpsc::sync_channel(QUEUE_CAPACITY);
    let (consumed_sender, consumed_receiver) = mpsc::channel();
    (
        PipelineSender { filled_sender, consumed_receiver },
        PipelineReceiver { filled_receiver, consumed_sender },
    )
}

/// The producer's end of a pipeline of buffers of type `B`.
pub struct PipelineSender<B> {
    filled_sender: SyncSender<B>,
    consumed_receiver: Receiver<B>,
}

impl<B: Default> PipelineSender<B> {
    /// Sends `buffer`, and replaces it with a consumed one, which has its old contents, or with a
    /// default one. Blocks while the queue is full. Returns `false` if the consumer has ended.
    #[must_use]
    pub fn send(&self, buffer: &mut B) -> bool {
        let is_connected = self.filled_sender.send(mem::take(buffer)).is_ok();
        *buffer = self.consumed_receiver.try_recv().unwrap_or_default();
        is_connected
    }
}

/// The consumer's end of a pipeline of buffers of type `B`.
pub struct PipelineReceiver<B> {
    filled_receiver: Receiver<B>,
    consumed_sender: Sender<B>,
}

impl<B> PipelineReceiver<B> {
    /// Replaces `buffer` with the next filled one, and returns the old one to the producer. Returns
    /// `false`, with `buffer` unchanged, if the producer has ended and the queue is empty.
    #[must_use]
    pub fn receive(&self, buffer: &mut B) -> bool {
        let Ok(filled) = self.filled_receiver.recv() else { return false };
        // Sending fails for the last buffers, because the producer has ended.
        _ = self.consumed_sender.send(mem::replace(buffer, filled));
        true
    }
}
