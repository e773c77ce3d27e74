//! Rounds of messages on a timely dataflow: in each epoch, every process sends one message to every other.
//!
//! Timely ends the process in a panic when a socket fails. So it is given sockets that never do: they note the failure,
//! and the round that misses a message reports it.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread::Thread;
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use timely::communication::allocator::zero_copy::initialize::initialize_networking_from_sockets;
use timely::communication::allocator::zero_copy::stream::Stream;
use timely::communication::allocator::{Allocator, ProcessBuilder};
use timely::dataflow::InputHandleVec;
use timely::dataflow::channels::pact::Exchange;
use timely::dataflow::operators::{Input, Operator};
use timely::worker::Worker;

use super::connect;
use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::{Hosts, ModelId, Options, Stop};

const POLL: Duration = Duration::from_millis(100);
/// How long to wait for a peer once this process has been told to stop.
const STOP_PATIENCE: Duration = Duration::from_secs(30);
/// How long the last messages have to get out.
const LINGER: Duration = Duration::from_secs(2);

/// What a round is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Topic {
    Gathering,
    States,
    Probes,
    Answers,
    Census,
    /// Not a round: the sender has left, and says why if it is for an error.
    Farewell,
}

#[derive(Clone, Serialize, Deserialize)]
struct Message {
    to: u64,
    from: usize,
    topic: Topic,
    #[serde(with = "serde_bytes")]
    bytes: Vec<u8>,
}

#[derive(Serialize, Deserialize)]
struct Greeting {
    release: String,
    model: ModelId,
    resumes: bool,
    workers: u64,
}

/// A socket that does not fail.
#[derive(Clone)]
struct Line {
    socket: Arc<TcpStream>,
    /// Set once all that came has been read.
    is_closed: Arc<AtomicBool>,
    waiter: Thread,
}

impl Read for Line {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            match (&*self.socket).read(buffer) {
                Ok(count @ 1..) => return Ok(count),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                _ => break,
            }
        }
        self.is_closed.store(true, Ordering::Release);
        self.waiter.unpark();
        loop {
            std::thread::park();
        }
    }
}

impl Write for Line {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if (&*self.socket).write_all(bytes).is_err() {
            // So the reader notices.
            _ = self.socket.shutdown(Shutdown::Both);
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Stream for Line {
    fn try_clone(&self) -> io::Result<Line> {
        Ok(self.clone())
    }

    fn set_nonblocking(&self, _: bool) -> io::Result<()> {
        Ok(())
    }

    fn shutdown(&self, how: Shutdown) -> io::Result<()> {
        self.socket.shutdown(how).or(Ok(()))
    }
}

pub struct Network {
    pub hosts: Hosts,
    /// The number of workers of each process.
    pub workers: Vec<u64>,
    pub bytes_sent: u64,
    /// The processes are writing a checkpoint, which some may finish much later than others.
    pub is_saving: bool,
    worker: Worker,
    input: InputHandleVec<u64, Message>,
    /// By sender. A process can be a round ahead.
    inboxes: Rc<RefCell<Vec<VecDeque<Message>>>>,
    is_closed: Vec<Arc<AtomicBool>>,
    sockets: Vec<Arc<TcpStream>>,
    stop: Stop,
}

pub fn out_of_step() -> Error {
    Diagnostic::new(ErrorKind::Incomplete, "another process sent a message that makes no sense here")
}

impl Network {
    /// Waits for all processes, and makes sure that they are about to do the same.
    pub fn join(hosts: &Hosts, options: &Options) -> Result<Network> {
        let mut network = Network::over(connect::sockets(hosts, &options.stop)?, hosts, options.stop.clone())?;
        let mine = Greeting {
            release: env!("CARGO_PKG_VERSION").into(),
            model: options.model_id.clone(),
            resumes: options.checkpoints.as_ref().is_some_and(|checkpoints| checkpoints.resume),
            workers: rayon::current_num_threads() as u64,
        };
        let greetings = network.gather(&mine)?;
        let difference = |theirs: &Greeting| match () {
            _ if theirs.release != mine.release => Some(format!("runs endive {}", theirs.release)),
            _ if theirs.resumes != mine.resumes => Some("differs in --resume".into()),
            _ => mine.model.difference(&theirs.model).map(|what| format!("checks a different model: {what}")),
        };
        if let Some((process, what)) = (0..).zip(&greetings).find_map(|(at, it)| Some((at, difference(it)?))) {
            let error = Diagnostic::new(ErrorKind::Config, format!("{} {what}", network.name(process)));
            network.leave(None);
            return Err(error);
        }
        network.workers = greetings.iter().map(|greeting| greeting.workers.max(1)).collect();
        Ok(network)
    }

    fn over(sockets: Vec<Option<TcpStream>>, hosts: &Hosts, stop: Stop) -> Result<Network> {
        let is_closed: Vec<_> = sockets.iter().map(|socket| Arc::new(AtomicBool::new(socket.is_none()))).collect();
        let line = |(socket, is_closed): (Option<TcpStream>, &Arc<AtomicBool>)| {
            Some(Line { socket: Arc::new(socket?), is_closed: is_closed.clone(), waiter: std::thread::current() })
        };
        let lines: Vec<Option<Line>> = sockets.into_iter().zip(&is_closed).map(line).collect();
        let sockets = lines.iter().flatten().map(|line| line.socket.clone()).collect();
        let hooks = timely::communication::Hooks::default();
        let local = ProcessBuilder::new_typed_vector(1, hooks.refill.clone(), None);
        let (mut builders, threads) = initialize_networking_from_sockets(local, lines, hosts.process, 1, hooks)
            .map_err(|error| Diagnostic::new(ErrorKind::Incomplete, format!("cannot start the network: {error}")))?;
        // Dropping this would wait for readers that never end.
        std::mem::forget(threads);
        // Spinning would take the core from the threads that carry the awaited message.
        let config = timely::WorkerConfig::default().idle_spin(Duration::ZERO);
        let mut worker = Worker::new(config, Allocator::Tcp(builders.remove(0).build()), None);
        let inboxes = Rc::new(RefCell::new(vec![VecDeque::new(); is_closed.len()]));
        let received = inboxes.clone();
        let input = worker.dataflow(|scope| {
            let (input, stream) = scope.new_input::<Vec<Message>>();
            stream.sink(Exchange::new(|message: &Message| message.to), "Inboxes", move |(input, _)| {
                input.for_each(|_, messages: &mut Vec<Message>| {
                    for message in messages.drain(..) {
                        if let Some(inbox) = received.borrow_mut().get_mut(message.from) {
                            inbox.push_back(message);
                        }
                    }
                });
            });
            input
        });
        Ok(Network {
            hosts: hosts.clone(),
            workers: Vec::new(),
            bytes_sent: 0,
            is_saving: false,
            worker,
            input,
            inboxes,
            is_closed,
            sockets,
            stop,
        })
    }

    pub fn me(&self) -> usize {
        self.hosts.process
    }

    pub fn len(&self) -> usize {
        self.hosts.addresses.len()
    }

    pub fn name(&self, process: usize) -> String {
        format!("process {process} at {}", self.hosts.addresses[process])
    }

    fn send(&mut self, topic: Topic, outgoing: Vec<Vec<u8>>) {
        for (to, bytes) in outgoing.into_iter().enumerate() {
            self.bytes_sent += if to == self.me() { 0 } else { bytes.len() as u64 };
            self.input.send(Message { to: to as u64, from: self.me(), topic, bytes });
        }
        self.input.advance_to(self.input.time() + 1);
        self.worker.step();
    }

    /// Sends each process its message, and returns theirs to this one.
    pub fn exchange(&mut self, topic: Topic, outgoing: Vec<Vec<u8>>) -> Result<Vec<Vec<u8>>> {
        self.send(topic, outgoing);
        (0..self.len()).map(|process| self.receive(topic, process)).collect()
    }

    fn receive(&mut self, topic: Topic, process: usize) -> Result<Vec<u8>> {
        let lost = |network: &Network, why: &str| {
            Diagnostic::new(ErrorKind::Incomplete, format!("{} {why}", network.name(process)))
        };
        let (stop, start) = (self.stop.clone(), Instant::now());
        let _busy = stop.busy();
        loop {
            let was_closed = process != self.me() && self.is_closed[process].load(Ordering::Acquire);
            self.worker.step();
            let message = self.inboxes.borrow_mut()[process].pop_front();
            match message {
                Some(message) if message.topic == topic => return Ok(message.bytes),
                Some(Message { topic: Topic::Farewell, bytes, .. }) => {
                    self.is_closed[process].store(true, Ordering::Release);
                    return Err(lost(self, &format!("gave up: {}", String::from_utf8_lossy(&bytes))));
                }
                Some(_) => return Err(out_of_step()),
                None if was_closed => return Err(lost(self, "was lost")),
                None if start.elapsed() > STOP_PATIENCE && stop.check().is_err() && !self.is_saving => {
                    return Err(lost(self, "does not answer"));
                }
                None => _ = self.worker.step_or_park(Some(POLL)),
            }
        }
    }

    /// Everyone's `value`, by process. It is for rare and small messages.
    pub fn gather<T: Serialize + DeserializeOwned>(&mut self, value: &T) -> Result<Vec<T>> {
        let bytes = serde_json::to_vec(value).map_err(|_| out_of_step())?;
        let all = self.exchange(Topic::Gathering, vec![bytes; self.len()])?;
        all.iter().map(|bytes| serde_json::from_slice(bytes).map_err(|_| out_of_step())).collect()
    }

    /// Ends this process's part, telling the others if it is because of an error.
    pub fn leave(mut self, error: Option<&Error>) {
        let why = error.map(|error| error.message.clone()).unwrap_or_default();
        self.send(Topic::Farewell, vec![why.into_bytes(); self.len()]);
        // A peer that has left has read all that it needs. To go sooner could cut off what is on its way there.
        let start = Instant::now();
        while start.elapsed() < LINGER && !(0..self.len()).all(|process| self.has_left(process)) {
            self.worker.step_or_park(Some(POLL));
        }
        // This comes before timely's own ending, after which a reader would hold back its last messages.
        self.sockets.iter().for_each(|socket| _ = socket.shutdown(Shutdown::Both));
    }

    fn has_left(&self, process: usize) -> bool {
        self.is_closed[process].load(Ordering::Acquire)
            || self.inboxes.borrow()[process].back().is_some_and(|message| message.topic == Topic::Farewell)
    }
}
