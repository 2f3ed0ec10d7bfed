//! Measuring a job beside its peer. Benchmarks report ratios; nothing here passes or fails.

use std::iter::Sum;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

/// What one run took.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cost {
    /// User and system time of all threads and children.
    pub cpu: Duration,
    /// Elapsed time.
    pub wall: Duration,
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), |a, b| Self { cpu: a.cpu + b.cpu, wall: a.wall + b.wall })
    }
}

fn cost(usage: &libc::rusage, wall: Duration) -> Cost {
    let time = |t: libc::timeval| Duration::new(t.tv_sec as u64, t.tv_usec as u32 * 1000);
    let cpu = time(usage.ru_utime) + time(usage.ru_stime);
    Cost { cpu, wall }
}

/// Runs a command, which must succeed, with its output discarded.
#[expect(unsafe_code, clippy::zombie_processes, reason = "only wait4 gives one child's usage")]
pub fn process(command: &mut Command) -> Cost {
    let start = Instant::now();
    let child = command.stdout(Stdio::null()).spawn();
    let child = child.unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let mut status = 0;
    // SAFETY: all zeros is a valid `rusage`, and both pointers outlive the call.
    let (waited, usage) = unsafe {
        let mut usage = std::mem::zeroed();
        (libc::wait4(child.id() as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    assert!(waited > 0 && status == 0, "{command:?} ended with wait status {status:#x}");
    cost(&usage, start.elapsed())
}

/// Runs a function in this process. The children that it waits for count too.
pub fn function(job: impl FnOnce()) -> Cost {
    #[expect(unsafe_code)]
    let used = |who| {
        // SAFETY: all zeros is a valid `rusage`, and the pointer outlives the call.
        let usage = unsafe {
            let mut usage = std::mem::zeroed();
            libc::getrusage(who, &mut usage);
            usage
        };
        cost(&usage, Duration::ZERO)
    };
    let total = || [libc::RUSAGE_SELF, libc::RUSAGE_CHILDREN].map(used).into_iter().sum::<Cost>();
    let (before, start) = (total(), Instant::now());
    job();
    let (wall, after) = (start.elapsed(), total());
    Cost { cpu: after.cpu - before.cpu, wall }
}

/// The least of each measure over several runs.
pub fn best_of(runs: usize, mut run: impl FnMut() -> Cost) -> Cost {
    let least = |a: Cost, b: Cost| Cost { cpu: a.cpu.min(b.cpu), wall: a.wall.min(b.wall) };
    (0..runs).map(|_| run()).reduce(least).expect("at least one run")
}

/// [`best_of`] for sides 0 and 1, which take turns, so that a busy spell slows both.
pub fn best_in_turns(runs: usize, mut run: impl FnMut(usize) -> Cost) -> [Cost; 2] {
    let rounds: Vec<_> = (0..runs).map(|_| [0, 1].map(&mut run)).collect();
    [0, 1].map(|side| {
        let mut costs = rounds.iter().map(|round| round[side]);
        best_of(runs, || costs.next().expect("one for each round"))
    })
}

/// Prints our cost beside the peer's, and how many times faster we are.
pub fn compare(job: &str, ours: Cost, peer_name: &str, peer: Cost) {
    println!(
        "{job}\n    gpuobj {:.2?} CPU, {:.2?} wall; {peer_name} {:.2?} CPU, {:.2?} wall: {:.2}x in CPU time, {:.2}x in wall time",
        ours.cpu,
        ours.wall,
        peer.cpu,
        peer.wall,
        peer.cpu.div_duration_f64(ours.cpu),
        peer.wall.div_duration_f64(ours.wall),
    );
}
