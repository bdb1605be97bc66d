//! The whole of `mutua learn` against scripts that do the same job, on all cores.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, ensure};
use mutua_benches::workloads::Draw;
use serde_json::Value;
use wait4::Wait4;

use crate::outcome::{Outcome, Rival, Run, Target, worst_error};
use crate::peer::{self, Peer, Peers};
use crate::{Arguments, report};

/// What the scripts print after their version, as places in mutua's answer.
const ANSWERS: [&str; 5] = [
    "/consensus/mode/mean",
    "/diagnostics/q",
    "/population/mode/mean",
    "/population/mode/sd",
    "/diagnostics/tau_squared",
];

pub(crate) fn run(arguments: &Arguments, peers: &Peers) -> anyhow::Result<Vec<Outcome>> {
    let large = peers.home.join(format!("normal_rows_{}.csv", arguments.seed));
    let polars = Target { speed: 1.0, memory: Some(10.0), bytes: None };
    let contests: [(_, &Path, &[_], &[_]); 3] = [
        (
            "learn, 1e7 rows, no diagnostics",
            &large,
            &["--no-diagnostics"],
            &[(peer::PANDAS, Target::speed(4.0)), (peer::POLARS, polars)],
        ),
        (
            "learn, 1e7 rows, with diagnostics",
            &large,
            &[],
            &[(peer::PANDAS_REML, Target::speed(3.0))],
        ),
        (
            "learn, 13 BCG trials",
            Path::new("docs/data/bcg.csv"),
            &[],
            &[(peer::METAFOR, Target::speed(50.0))],
        ),
    ];
    let mut outcomes = Vec::new();
    for (title, table, options, rivals) in
        contests.into_iter().filter(|contest| contest.0.contains(&arguments.filter))
    {
        if table == large && !large.exists() {
            let draft = large.with_extension("draft");
            Draw::new(arguments.seed).write_normal_rows(10_000_000, File::create(&draft)?)?;
            std::fs::rename(draft, &large)?;
        }
        let mut ours = Command::new(mutua_benches::command());
        ours.args(["learn", "--json"]).arg(table).args(options);
        ours.args(arguments.no_avx512.then_some("--simd=avx2"));
        let outcome = hold(title, ours, table, rivals, arguments.rounds, peers)?;
        println!("{}", report::rows(&outcome));
        outcomes.push(outcome);
    }
    Ok(outcomes)
}

/// There is no tighter answer here, so each side's error is its distance from the other.
fn hold(
    title: &str,
    ours: Command,
    table: &Path,
    rivals: &[(Peer, Target)],
    rounds: u16,
    peers: &Peers,
) -> anyhow::Result<Outcome> {
    let (mut ours, mut scripts, mut missing) = (Timed::new(ours), Vec::new(), Vec::new());
    for &(peer, target) in rivals {
        match peers.command(peer) {
            Ok(mut command) => {
                command.arg(table);
                scripts.push((peer.name, target, Timed::new(command)));
            }
            Err(error) => missing.push(error.to_string()),
        }
    }
    for _ in 0..rounds {
        ours.once()?;
        scripts.iter_mut().try_for_each(|(_, _, script)| script.once())?;
    }

    let answer: Value = serde_json::from_str(&ours.output)?;
    let answers: Vec<_> = ANSWERS
        .iter()
        .map(|place| answer.pointer(place).and_then(Value::as_f64).unwrap_or(f64::NAN))
        .collect();
    let mut rivals = Vec::new();
    for (name, target, Timed { output, mut run, .. }) in scripts {
        let mut lines = output.lines();
        let version = lines.next().context("a script printed nothing")?.into();
        run.error = worst_error(&answers, &lines.map(str::parse).collect::<Result<Vec<f64>, _>>()?);
        ours.run.error = ours.run.error.max(run.error);
        rivals.push(Rival { name, version, target, run });
    }
    Ok(Outcome { title: title.into(), accuracy: 1e-8, ours: ours.run, rivals, missing })
}

/// A program, with its best time and its peak memory so far.
struct Timed {
    command: Command,
    output: String,
    run: Run,
}

impl Timed {
    fn new(command: Command) -> Self {
        Self {
            command,
            output: String::new(),
            run: Run { seconds: f64::INFINITY, error: 0.0, bytes: None },
        }
    }

    fn once(&mut self) -> anyhow::Result<()> {
        let start = Instant::now();
        let mut process = self.command.stdout(Stdio::piped()).spawn()?;
        self.output.clear();
        process.stdout.take().context("no pipe")?.read_to_string(&mut self.output)?;
        let ended = process.wait4()?;
        self.run.seconds = self.run.seconds.min(start.elapsed().as_secs_f64());
        self.run.bytes = self.run.bytes.max(Some(ended.rusage.maxrss));
        ensure!(ended.status.success(), "{:?} failed", self.command);
        Ok(())
    }
}
