//! Users' whole jobs on all cores, and the Python package. `benches/jobs` makes the inputs, runs both
//! sides in turn and compares their answers.

use anyhow::{Context, ensure};
use serde::Deserialize;

use crate::outcome::{Outcome, Rival, Run, Target};
use crate::peer::{self, Peer, Peers};
use crate::{Arguments, report};

struct Job {
    title: String,
    /// The module of `benches/jobs`, its function, and that function's argument if it has one.
    call: String,
    peer: Peer,
    target: Target,
    /// How far the two sides' answers may differ. The peer's precision or method sets it.
    accuracy: f64,
}

#[derive(Deserialize)]
struct Found {
    version: String,
    difference: f64,
    seconds: [f64; 2],
    bytes: [Option<u64>; 2],
}

fn jobs() -> Vec<Job> {
    let job = |title: &str, call: &str, peer, speed, accuracy| Job {
        title: title.into(),
        call: call.into(),
        peer,
        target: Target::speed(speed),
        accuracy,
    };
    let variants = job(
        "learn, 5 × 200 000 variants, common",
        "learning variants common",
        peer::PLINK,
        3.0,
        1e-3,
    );
    let mut jobs = vec![
        job("learn, ensemble of 5 × 50 000 × 100", "learning ensemble", peer::SCIPY, 4.0, 1e-5),
        Job { target: Target { speed: 3.0, bytes: Some(100_000_000), memory: None }, ..variants },
        job(
            "learn, 5 × 200 000 variants, random effects",
            "learning variants random",
            peer::PLINK,
            1.0,
            1e-3,
        ),
        job(
            "learn, a posterior of 13 rows, one thread",
            "learning random_effects",
            peer::SCIPY,
            2.0,
            1e-4,
        ),
        job("learn, 3 tracks at 10 000 times", "learning tracks", peer::SCIPY, 3.0, 1e-10),
        job("learn, 25 000 votes", "learning crowd", peer::CROWD_KIT, 50.0, 0.1),
        job(
            "Fisher–Rao, 288² covariances of 22 × 22",
            "members covariance_distances",
            peer::PYRIEMANN,
            3.0,
            1e-10,
        ),
        job(
            "nearest, 1000 among 100 000 diagonal normals",
            "members neighbours",
            peer::FAISS,
            1.0,
            1e-2,
        ),
        job("cluster, 20 000 topics into 30", "members clusters", peer::SCIKIT_LEARN, 2.0, 1e-12),
    ];
    for (rows, family) in [
        (2, "wishart"),
        (2, "inverse_wishart"),
        (5, "normal_inverse_wishart"),
        (50, "student_t"),
        (5000, "poisson"),
        (5000, "binomial"),
        (5000, "uniform"),
    ] {
        let (title, call) =
            (format!("learn, {rows} {family} rows"), format!("learning any_family {family}"));
        jobs.push(job(&title, &call, peer::RELEASED, 30.0, 1e-5));
    }
    for family in ["Normal", "Gamma", "Beta", "Categorical", "MultivariateNormal"] {
        let (title, call) =
            (format!("Python, KL row by row, {family}"), format!("package rowwise_kl {family}"));
        jobs.push(job(&title, &call, peer::DISTRIBUTIONS, 3.0, 1e-10));
    }
    jobs.push(job("Python, one KL", "package one_kl", peer::DISTRIBUTIONS, 20.0, 1e-6));
    jobs.push(job(
        "Python, learn on 100 000 groups",
        "package frame",
        peer::STATSMODELS,
        100.0,
        1e-10,
    ));
    jobs
}

pub(crate) fn run(arguments: &Arguments, peers: &Peers) -> anyhow::Result<Vec<Outcome>> {
    let chosen = jobs().into_iter().filter(|job| job.title.contains(&arguments.filter));
    let outcome =
        |job| hold(job, arguments, peers).inspect(|outcome| println!("{}", report::rows(outcome)));
    chosen.map(outcome).collect()
}

fn hold(job: Job, arguments: &Arguments, peers: &Peers) -> anyhow::Result<Outcome> {
    let Job { title, call, peer, target, accuracy } = job;
    let unknown = Run { seconds: f64::INFINITY, error: 0.0, bytes: None };
    let mut outcome =
        Outcome { title, accuracy, ours: unknown, rivals: Vec::new(), missing: Vec::new() };
    let mut command = match peers.command(peer) {
        Ok(command) => command,
        Err(error) => return Ok(Outcome { missing: vec![error.to_string()], ..outcome }),
    };
    command
        .arg(mutua_benches::command())
        .args([arguments.seed.to_string(), arguments.rounds.to_string()]);
    let done = command.args(call.split(' ')).output()?;
    ensure!(done.status.success(), "{call} failed: {}", String::from_utf8_lossy(&done.stderr));
    let Found { version, difference, seconds, bytes } =
        serde_json::from_slice(&done.stdout).context(call)?;
    let run = |side: usize| Run { seconds: seconds[side], error: difference, bytes: bytes[side] };
    outcome.ours = run(0);
    outcome.rivals.push(Rival { name: peer.name, version, target, run: run(1) });
    Ok(outcome)
}
