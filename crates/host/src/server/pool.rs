//! Threads for calls that may block. There are as many as there are such calls at once, and they
//! are never joined, since a call such as a read of a terminal may outlast the program.

use std::{collections::VecDeque, sync::Arc, thread, time::Duration};

use parking_lot::{Condvar, Mutex};

/// Past this many, calls wait for a thread.
const MOST_THREADS: usize = 4096;

/// How long a thread waits for another call before it ends.
const LINGER: Duration = Duration::from_secs(1);

#[derive(Default)]
struct State {
    jobs: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    idle: usize,
}

#[derive(Default)]
pub struct Pool(Arc<(Mutex<State>, Condvar)>);

impl Pool {
    pub fn run(&self, job: impl FnOnce() + Send + 'static) {
        let (state, arrived) = &*self.0;
        let mut state = state.lock();
        state.jobs.push_back(Box::new(job));
        if state.jobs.len() > state.idle && state.threads < MOST_THREADS {
            let pool = Self(self.0.clone());
            // If there can be no more threads, the job waits for one of those that there are.
            state.threads += usize::from(thread::Builder::new().spawn(move || pool.work()).is_ok());
        }
        arrived.notify_one();
    }

    fn work(&self) {
        let (state, arrived) = &*self.0;
        loop {
            let mut state = state.lock();
            state.idle += 1;
            arrived.wait_while_for(&mut state, |state| state.jobs.is_empty(), LINGER);
            state.idle -= 1;
            let Some(job) = state.jobs.pop_front() else {
                state.threads -= 1;
                return;
            };
            drop(state);
            job();
        }
    }
}
