//! Passes a process's output on to the container's, in whole lines that name the function.

use std::{
    collections::VecDeque,
    io::{self, Write},
    os::fd::OwnedFd,
    sync::Arc,
    time::Duration,
};

use fissile_wire::supervisor::log_prefix;
use parking_lot::Mutex;
use tokio::{
    io::AsyncReadExt,
    net::unix::pipe::{self, Receiver},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};

/// A longer line is written in pieces.
const LONGEST_LINE: usize = 1 << 20;
const READ_SIZE: usize = 16 << 10;
/// While the container's log is this far behind, functions that write must wait.
const UNWRITTEN_BATCHES: usize = 8;
const TAIL_BYTES: usize = 800;
/// A program that the function has left behind may hold the pipes open.
const LAST_WORDS: Duration = Duration::from_secs(1);

/// The container's two outputs.
pub struct Log([mpsc::Sender<Vec<u8>>; 2]);

impl Log {
    pub fn new() -> Self {
        Self([write_on_thread(io::stdout()), write_on_thread(io::stderr())])
    }

    /// Also gives the process's standard output and standard error.
    pub fn attach(&self, name: &str) -> io::Result<(Output, OwnedFd, OwnedFd)> {
        let mut output = Output { tail: Arc::default(), readers: JoinSet::new() };
        let [stdout, stderr] = self.0.clone().map(|log| {
            let (theirs, ours) = pipe::pipe()?;
            output.readers.spawn(pass_on(ours, name.to_owned(), log, output.tail.clone()));
            theirs.into_blocking_fd()
        });
        Ok((output, stdout?, stderr?))
    }
}

fn write_on_thread(mut stream: impl Write + Send + 'static) -> mpsc::Sender<Vec<u8>> {
    let (sender, mut batches) = mpsc::channel::<Vec<u8>>(UNWRITTEN_BATCHES);
    std::thread::spawn(move || {
        while let Some(batch) = batches.blocking_recv() {
            let _ = stream.write_all(&batch);
        }
    });
    sender
}

pub struct Output {
    tail: Arc<Mutex<Tail>>,
    readers: JoinSet<io::Result<()>>,
}

impl Output {
    /// The last lines of a process that has ended.
    pub async fn finish(self) -> String {
        let _ = timeout(LAST_WORDS, self.readers.join_all()).await;
        let lines = Vec::from_iter(self.tail.lock().lines.drain(..)).join(&b'\n');
        String::from_utf8_lossy(&lines).into_owned()
    }
}

/// Only whole lines, since a piece of a Secret could not be masked.
#[derive(Default)]
struct Tail {
    lines: VecDeque<Vec<u8>>,
    bytes: usize,
}

impl Tail {
    fn push(&mut self, line: &[u8]) {
        let line = if line.len() < TAIL_BYTES { line } else { b"(a long line)" };
        self.lines.push_back(line.to_vec());
        self.bytes += line.len() + 1;
        while self.bytes > TAIL_BYTES
            && let Some(oldest) = self.lines.pop_front()
        {
            self.bytes -= oldest.len() + 1;
        }
    }
}

async fn pass_on(
    mut pipe: Receiver,
    name: String,
    log: mpsc::Sender<Vec<u8>>,
    tail: Arc<Mutex<Tail>>,
) -> io::Result<()> {
    let mut unfinished = Vec::new();
    loop {
        // A quiet function holds no buffer.
        pipe.readable().await?;
        unfinished.reserve(READ_SIZE);
        let is_closed = (&mut pipe).take(READ_SIZE as u64).read_buf(&mut unfinished).await? == 0;
        let mut batch = Vec::new();
        for line in take_lines(&mut unfinished, is_closed).split_inclusive(|byte| *byte == b'\n') {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            log_prefix::write(&name, line, &mut batch);
            tail.lock().push(line);
        }
        if (!batch.is_empty() && log.send(batch).await.is_err()) || is_closed {
            return Ok(());
        }
    }
}

fn take_lines(unfinished: &mut Vec<u8>, is_closed: bool) -> Vec<u8> {
    let end = match unfinished.iter().rposition(|byte| *byte == b'\n') {
        _ if is_closed => unfinished.len(),
        Some(last) => last + 1,
        None if unfinished.len() >= LONGEST_LINE => unfinished.len(),
        None => return Vec::new(),
    };
    let rest = unfinished.split_off(end);
    std::mem::replace(unfinished, rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_held_until_it_is_whole_or_too_long() {
        let mut unfinished = b"one\ntw".to_vec();
        assert_eq!(take_lines(&mut unfinished, false), b"one\n");
        assert_eq!(take_lines(&mut unfinished, false), b"");
        assert_eq!(take_lines(&mut unfinished, true), b"tw");
        assert_eq!(take_lines(&mut vec![b'x'; LONGEST_LINE], false).len(), LONGEST_LINE);
    }

    #[test]
    fn the_tail_is_short_and_cuts_no_line() {
        let mut tail = Tail::default();
        (0..1000).for_each(|_| tail.push(b"line"));
        tail.push(&[b'x'; TAIL_BYTES]);
        assert!(tail.bytes <= TAIL_BYTES);
        assert!(tail.lines.iter().all(|line| line == b"line" || line == b"(a long line)"));
    }
}
