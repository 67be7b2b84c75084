//! Delivers different objects' changes side by side, and moves the saved version only past what is done.

use std::{collections::VecDeque, pin::pin};

use futures::{Stream, StreamExt, stream::FuturesUnordered};
use tokio::time::Instant;

use super::{Fault, WatchReader, change::Step};
use fissile_delivery::cloud_event::Event;

/// Reading stops at either bound, and goes on as the function catches up.
const MOST_STEPS: usize = 256;
const MOST_BYTES: usize = 4 << 20;
const MOST_CALLS: usize = 8;

/// The steps that have been read, from the oldest that is not done.
#[derive(Default)]
struct Window {
    entries: VecDeque<Entry>,
    /// How many entries have left at the front.
    passed: usize,
}

struct Entry {
    step: Step,
    read: Instant,
    /// Taken when its delivery starts.
    event: Option<Event>,
    done: bool,
}

impl Entry {
    /// The object for which this entry holds later changes back.
    fn blocks(&self) -> Option<&str> {
        match &self.step {
            Step::Changed { change, .. } if !self.done => Some(&change.name),
            _ => None,
        }
    }
}

impl Window {
    fn has_room(&self) -> bool {
        let bytes = self.entries.iter().flat_map(|entry| &entry.event).map(|event| event.call.body.len());
        self.entries.len() < MOST_STEPS && bytes.sum::<usize>() < MOST_BYTES
    }

    /// The oldest event whose object has nothing undelivered before it, with its place in the stream.
    fn start_next(&mut self) -> Option<(usize, &Entry, Event)> {
        let is_free = |place: &usize| {
            let entry = &self.entries[*place];
            entry.event.is_some() && self.entries.range(..*place).all(|earlier| earlier.blocks() != entry.blocks())
        };
        let place = (0..self.entries.len()).find(is_free)?;
        let event = self.entries[place].event.take()?;
        Some((self.passed + place, &self.entries[place], event))
    }
}

impl WatchReader<'_> {
    /// Returns when `steps` has ended and all that it gave is done, or after `stop` when no call runs.
    pub(super) async fn dispatch(&self, steps: impl Stream<Item = Result<Step, Fault>>) -> Result<(), Fault> {
        let progress = &self.deliverer.progress;
        let (mut steps, mut window, mut calls) = (pin!(steps), Window::default(), FuturesUnordered::new());
        let mut ended = None;
        loop {
            while let Some(entry) = window.entries.pop_front_if(|entry| entry.done) {
                self.tracked.pass(&entry.step);
                window.passed += 1;
            }
            progress.set_backlog(window.entries.iter().filter(|entry| !entry.done).count() as u64);

            let stopping = self.stop.is_cancelled();
            while !stopping
                && calls.len() < MOST_CALLS
                && let Some((place, entry, event)) = window.start_next()
            {
                progress.meters.lag.set(entry.read.elapsed().as_secs_f64());
                calls.push(async move { (place, self.deliverer.notify(&event, self.stop).await) });
            }
            if calls.is_empty() && (stopping || ended.is_some()) {
                return ended.unwrap_or(Ok(()));
            }

            tokio::select! {
                Some((place, done)) = calls.next() => if done {
                    let entry = &mut window.entries[place - window.passed];
                    self.tracked.note(&entry.step);
                    entry.done = true;
                },
                step = steps.next(), if !stopping && ended.is_none() && window.has_room() => match step {
                    Some(Ok(step)) => window.entries.push_back(self.entry(step)),
                    Some(Err(fault)) => ended = Some(Err(fault)),
                    None => ended = Some(Ok(())),
                },
                () = self.stop.cancelled(), if !stopping => {}
            }
        }
    }

    fn entry(&self, mut step: Step) -> Entry {
        let event = match &mut step {
            Step::Changed { change, resumable: true } if self.tracked.index.lock().has_noted(change) => None,
            Step::Changed { change, .. } => Some(self.template.event(change)),
            Step::Reached(_) => None,
        };
        Entry { step, read: Instant::now(), done: event.is_none(), event }
    }
}
