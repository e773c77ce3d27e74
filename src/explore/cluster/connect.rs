//! Opens the sockets that timely then runs on: each process calls those before it, and answers those after it.
//!
//! Timely's own way to do this prints, tries for ever and trusts any caller.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

use socket2::{SockRef, TcpKeepalive};

use crate::diagnostic::{Diagnostic, Error, ErrorKind, Result};
use crate::explore::{Hosts, Stop};

const MAGIC: &[u8; 8] = b"endive\0\x01";
/// How long the processes have to start.
const PATIENCE: Duration = Duration::from_secs(120);
/// How long one attempt to call, or to hear who is calling, may take.
const ATTEMPT: Duration = Duration::from_secs(1);
const POLL: Duration = Duration::from_millis(5);
/// A machine that has not answered for this long is lost. A busy process is not: its system answers for it.
const SILENCE: Duration = Duration::from_secs(60);

/// The first bytes in each direction: the magic, the sender's process number, and the number of processes.
type Hello = [[u8; 8]; 3];

struct Opening<'a> {
    hosts: &'a Hosts,
    stop: &'a Stop,
    start: Instant,
}

fn refusal(message: String) -> Error {
    Diagnostic::new(ErrorKind::Config, message)
}

fn tune(socket: &TcpStream) -> io::Result<()> {
    socket.set_read_timeout(None)?;
    socket.set_nodelay(true)?;
    let socket = SockRef::from(socket);
    #[cfg(target_os = "linux")]
    socket.set_tcp_user_timeout(Some(SILENCE))?;
    socket.set_tcp_keepalive(&TcpKeepalive::new().with_time(SILENCE / 4).with_interval(SILENCE / 12))
}

impl Opening<'_> {
    fn wait_for(&self, process: usize) -> Result<()> {
        self.stop.check()?;
        if self.start.elapsed() > PATIENCE {
            let (address, seconds) = (&self.hosts.addresses[process], PATIENCE.as_secs());
            return Err(refusal(format!("process {process} at {address} has not joined within {seconds} s")));
        }
        std::thread::sleep(POLL);
        Ok(())
    }

    /// Trades hellos, and returns the other's process number, or nothing if it is not endive.
    fn greet(&self, socket: &mut TcpStream, patience: Duration) -> Result<Option<usize>> {
        let (process, count) = (self.hosts.process as u64, self.hosts.addresses.len() as u64);
        let mut hello: Hello = [*MAGIC, process.to_le_bytes(), count.to_le_bytes()];
        let traded = (socket.set_nonblocking(false))
            .and_then(|()| socket.set_read_timeout(Some(patience)))
            .and_then(|()| socket.write_all(hello.as_flattened()))
            .and_then(|()| socket.read_exact(hello.as_flattened_mut()))
            .and_then(|()| tune(socket));
        let [other, their_count] = [hello[1], hello[2]].map(u64::from_le_bytes);
        if traded.is_err() || hello[0] != *MAGIC {
            return Ok(None);
        }
        if their_count != count {
            return Err(refusal(format!("the hosts file of process {other} lists {their_count} hosts, not {count}")));
        }
        Ok(Some(other as usize))
    }

    fn call(&self, process: usize) -> Result<TcpStream> {
        let address = &self.hosts.addresses[process];
        loop {
            // A name may not resolve until its machine is up.
            let mut targets = address.to_socket_addrs().into_iter().flatten();
            if let Some(mut socket) = targets.find_map(|target| TcpStream::connect_timeout(&target, ATTEMPT).ok()) {
                match self.greet(&mut socket, SILENCE)? {
                    Some(other) if other == process => return Ok(socket),
                    // Calling a free port of one's own machine can reach the calling socket itself.
                    Some(other) if socket.local_addr().ok() != socket.peer_addr().ok() => {
                        return Err(refusal(format!("{address} is process {other}, but should be process {process}")));
                    }
                    _ => {}
                }
            }
            self.wait_for(process)?;
        }
    }

    fn answer(&self, sockets: &mut [Option<TcpStream>]) -> Result<()> {
        let (me, address) = (self.hosts.process, &self.hosts.addresses[self.hosts.process]);
        let listener = TcpListener::bind(address)
            .and_then(|listener| listener.set_nonblocking(true).map(|()| listener))
            .map_err(|error| refusal(format!("cannot listen on {address}: {error}")))?;
        while let Some(missing) = (me + 1..sockets.len()).find(|&process| sockets[process].is_none()) {
            if let Ok((mut socket, _)) = listener.accept()
                && let Some(other) = self.greet(&mut socket, ATTEMPT)?
            {
                let free = sockets.get_mut(other).filter(|slot| other > me && slot.is_none());
                *free.ok_or_else(|| refusal(format!("two processes were given --process {other}")))? = Some(socket);
            }
            self.wait_for(missing)?;
        }
        Ok(())
    }
}

/// A socket to each process but this one. Nothing listens any more when it returns.
pub fn sockets(hosts: &Hosts, stop: &Stop) -> Result<Vec<Option<TcpStream>>> {
    let opening = Opening { hosts, stop, start: Instant::now() };
    let mut sockets = (0..hosts.process).map(|process| opening.call(process).map(Some)).collect::<Result<Vec<_>>>()?;
    sockets.resize_with(hosts.addresses.len(), || None);
    if hosts.process + 1 < sockets.len() {
        opening.answer(&mut sockets)?;
    }
    Ok(sockets)
}
