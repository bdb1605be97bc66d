//! mutua's library against other libraries, each on one thread.

use std::time::Instant;

use anyhow::Context;
use mutua::densities::{Distribution, Family};
use mutua::divergences::{Divergence, Pairwise, PairwiseMatrix, Route};
use mutua::manifold::FisherRao;
use mutua::{Result, Tolerance};
use mutua_benches::posteriors::Posterior;
use mutua_benches::workloads::{Draw, Pair};
use serde_json::{Value, json};
use xshell::Shell;

use crate::outcome::{Outcome, Rival, Run, Target, relative_errors, worst_error};
use crate::peer::{self, Peer, Peers};
use crate::server::Server;
use crate::{Arguments, report};

/// What mutua aims for against a peer that has no target of its own.
const TWICE: f64 = 2.0;

pub(crate) fn run(arguments: &Arguments, peers: &Peers) -> anyhow::Result<Vec<Outcome>> {
    let mut outcomes = Vec::new();
    let mut hold = |title: String, make: &dyn Fn(&mut Draw) -> Result<Contest>| {
        if title.contains(&arguments.filter) {
            let outcome =
                make(&mut Draw::new(arguments.seed))?.hold(title, arguments.rounds, peers)?;
            println!("{}", report::rows(&outcome));
            outcomes.push(outcome);
        }
        anyhow::Ok(())
    };
    let (smooth, split) =
        ([peer::SINH_SINH, peer::KRONROD, peer::QAG, peer::QUAD], [peer::KRONROD, peer::QAG]);
    for (workload, rivals, target) in [
        ("mixtures", &smooth[..], 6.0),
        ("student", &smooth, 4.0),
        ("positive", &smooth, 3.0),
        ("beta", &smooth[..3], TWICE),
        ("kinked", &split, TWICE),
        ("poisson", &[peer::SUM], TWICE),
    ] {
        let rivals = || rivals.iter().map(|&peer| (peer, target)).collect();
        hold(format!("numeric KL, {workload}"), &|draw| {
            numeric_kl(draw, workload, rivals(), arguments)
        })?;
    }
    for (workload, sizes, target) in
        [("normal_rows", [10, 10_000], 10.0), ("simplex_rows", [5, 500], 20.0)]
    {
        for rows in sizes {
            hold(format!("cubature, {rows} {workload}"), &|draw| {
                cubature(draw, workload, rows, target)
            })?;
        }
    }
    for (workload, size, targets) in [
        ("categorical100", 2000, [1.2, 20.0]),
        ("mvn8", 1000, [1.5, 20.0]),
        ("mvn32", 1000, [2.0, 20.0]),
        ("normal", 4000, [1.5, 4.0]),
        ("gamma", 4000, [1.5, 4.0]),
    ] {
        hold(format!("pairwise, {workload}, {size}²"), &|draw| {
            pairwise(draw, workload, size, targets)
        })?;
    }
    for workload in ["beta_distance", "gamma_distance", "dirichlet_distance"] {
        hold(format!("Fisher–Rao, {workload}"), &|draw| distance(draw, workload))?;
    }
    Ok(outcomes)
}

/// mutua's answers to a whole workload, left as its interface gives them.
enum Answers {
    List(Vec<f64>),
    Matrix(PairwiseMatrix),
    /// From the command, with the seconds that it spent on computing them.
    Timed(Vec<f64>, f64),
}

impl Answers {
    fn numbers(&self) -> &[f64] {
        match self {
            Self::List(numbers) | Self::Timed(numbers, _) => numbers,
            Self::Matrix(matrix) => matrix.entries(),
        }
    }
}

struct Contest {
    workload: &'static str,
    /// The input as the peers read it.
    rows: Vec<Vec<f64>>,
    /// How many problems the rows are: times are given for one.
    problems: usize,
    accuracy: f64,
    ours: Box<dyn Fn(Tolerance) -> Result<Answers>>,
    tighter: Vec<f64>,
    rivals: Vec<(Peer, f64)>,
    /// Whether the peers have a tolerance to set.
    is_adaptive: bool,
}

impl Contest {
    /// A contest of one problem for each row, judged by mutua at a thousandth of the tolerance.
    fn of_rows(
        workload: &'static str,
        rows: Vec<Vec<f64>>,
        accuracy: f64,
        rivals: Vec<(Peer, f64)>,
        solve: impl Fn(Tolerance) -> Result<Vec<f64>> + 'static,
    ) -> Result<Self> {
        let tighter = solve(Tolerance::new(accuracy * 1e-3)?)?;
        let ours = Box::new(move |tolerance| solve(tolerance).map(Answers::List));
        Ok(Self {
            workload,
            problems: rows.len(),
            rows,
            accuracy,
            ours,
            tighter,
            rivals,
            is_adaptive: true,
        })
    }

    fn hold(self, title: String, rounds: u16, peers: &Peers) -> anyhow::Result<Outcome> {
        let (mut servers, mut missing) = (Vec::new(), Vec::new());
        for &(peer, target) in &self.rivals {
            match peers.command(peer) {
                Ok(command) => {
                    let mut server = Server::start(command, self.workload, &self.rows)?;
                    let (setting, error) = self.loosest_setting(&mut server)?;
                    let (version, run) = (
                        server.version.clone(),
                        Run { seconds: f64::INFINITY, error, bytes: None },
                    );
                    servers.push((
                        server,
                        setting,
                        Rival { name: peer.name, version, target: Target::speed(target), run },
                    ));
                }
                Err(error) => missing.push(error.to_string()),
            }
        }

        let tolerance = Tolerance::new(self.accuracy)?;
        let error = worst_error((self.ours)(tolerance)?.numbers(), &self.tighter);
        let mut ours = Run { seconds: f64::INFINITY, error, bytes: None };
        for _ in 0..rounds {
            self.time(&mut ours, || {
                let start = Instant::now();
                Ok(match (self.ours)(tolerance)? {
                    Answers::Timed(_, seconds) => seconds,
                    _answers => start.elapsed().as_secs_f64(),
                })
            })?;
            for (server, setting, rival) in &mut servers {
                self.time(&mut rival.run, || server.time(*setting))?;
            }
        }
        let rivals = servers.into_iter().map(|(_, _, rival)| rival).collect();
        Ok(Outcome { title, accuracy: self.accuracy, ours, rivals, missing })
    }

    /// One side's turn. A short run is repeated, so that it too is seen with warm caches.
    fn time(
        &self,
        run: &mut Run,
        mut once: impl FnMut() -> anyhow::Result<f64>,
    ) -> anyhow::Result<()> {
        let start = Instant::now();
        while start.elapsed().as_secs_f64() < 0.2 {
            run.seconds = run.seconds.min(once()? / self.problems as f64);
        }
        Ok(())
    }

    /// The loosest tolerance, to a quarter of a decade, at which the peer is accurate on 99% of the
    /// answers, or else the tightest tried; and its worst error there.
    fn loosest_setting(&self, server: &mut Server) -> anyhow::Result<(f64, f64)> {
        let (decade, error) = self.first_accurate(server, 0.1, 1.0)?;
        if !self.is_adaptive {
            return Ok((decade, error));
        }
        self.first_accurate(server, decade * 10_f64.powf(0.75), 0.25)
    }

    fn first_accurate(
        &self,
        server: &mut Server,
        mut setting: f64,
        decades: f64,
    ) -> anyhow::Result<(f64, f64)> {
        loop {
            server.time(setting)?;
            let answers = server.answers()?;
            anyhow::ensure!(
                answers.len() == self.tighter.len(),
                "{} left out answers",
                server.version
            );
            let wrong = relative_errors(&answers, &self.tighter)
                .filter(|&error| error > self.accuracy)
                .count();
            if !self.is_adaptive || 100 * wrong <= answers.len() || setting < self.accuracy * 0.02 {
                return Ok((setting, worst_error(&answers, &self.tighter)));
            }
            setting /= 10_f64.powf(decades);
        }
    }
}

/// A distribution's numbers, as the programs in `benches/peers` take them.
fn numbers(member: &Distribution) -> Vec<f64> {
    match member {
        Distribution::Mixture(mixture) => {
            let parts = mixture.weights().iter().zip(mixture.components());
            parts
                .flat_map(|(&weight, component)| [vec![weight], numbers(component)].concat())
                .collect()
        }
        Distribution::MultivariateNormal(normal) => {
            [normal.mean(), normal.covariance().entries()].concat()
        }
        Distribution::LogNormal(_) => [&[0.0], &member.parameters()[..]].concat(),
        Distribution::Weibull(_) => [&[1.0], &member.parameters()[..]].concat(),
        _ => member.parameters().to_vec(),
    }
}

fn rows_of(pairs: &[Pair]) -> Vec<Vec<f64>> {
    pairs.iter().map(|(p, q)| [numbers(p), numbers(q)].concat()).collect()
}

/// Timed through `mutua divergence --pairs`, and judged by the library.
fn numeric_kl(
    draw: &mut Draw,
    workload: &'static str,
    rivals: Vec<(Peer, f64)>,
    arguments: &Arguments,
) -> Result<Contest> {
    // The command gets the pairs this many times, so that its cold start counts for little.
    const COPIES: usize = 20;
    let pairs = draw.pairs(workload, 500);
    let lines: String =
        pairs.iter().map(|(p, q)| format!("{}\n", json!({"p": p, "q": q}))).collect();
    let simd = arguments.no_avx512.then_some("--simd=avx2");
    let through_command = move || {
        let shell = Shell::new()?;
        let command = shell.cmd(mutua_benches::command()).args(simd).stdin(lines.repeat(COPIES));
        let done = command
            .args(
                "divergence --pairs - --method quadrature --json --threads 1 --timings".split(' '),
            )
            .quiet()
            .output()?;
        let number = |line: &str, key| serde_json::from_str::<Value>(line).ok()?[key].as_f64();
        let values = str::from_utf8(&done.stdout)?
            .lines()
            .map(|line| number(line, "value").unwrap_or(f64::NAN));
        let seconds = number(str::from_utf8(&done.stderr)?, "compute_s").context("no timings")?;
        anyhow::Ok(Answers::Timed(values.collect(), seconds / COPIES as f64))
    };
    let contest = Contest::of_rows(workload, rows_of(&pairs), 1e-10, rivals, move |tolerance| {
        let kl = Divergence::default().with_route(Route::Quadrature).with_tolerance(tolerance);
        pairs.iter().map(|(p, q)| Ok(kl.between(p, q)?.value)).collect()
    })?;
    let ours =
        move |_| through_command().map_err(|error| mutua::Error::InvalidInput(error.to_string()));
    Ok(Contest { ours: Box::new(ours), ..contest })
}

fn cubature(draw: &mut Draw, workload: &'static str, rows: usize, target: f64) -> Result<Contest> {
    let posteriors: Vec<_> = (0..8).map(|_| Posterior::draw(draw, workload, rows)).collect();
    let rows = posteriors.iter().map(Posterior::numbers).collect();
    Contest::of_rows(workload, rows, 1e-8, vec![(peer::PCUBATURE, target)], move |tolerance| {
        let moments: Result<Vec<_>> =
            posteriors.iter().map(|posterior| posterior.moments(tolerance)).collect();
        Ok(moments?.concat())
    })
}

fn distance(draw: &mut Draw, workload: &'static str) -> Result<Contest> {
    let pairs = draw.pairs(workload, 12);
    let contest = Contest::of_rows(
        workload,
        rows_of(&pairs),
        1e-8,
        vec![(peer::GEOMSTATS, 500.0)],
        move |tolerance| {
            pairs
                .iter()
                .map(|(p, q)| {
                    Ok(FisherRao::new(p)?.with_tolerance(tolerance).distance(p, q)?.value)
                })
                .collect()
        },
    )?;
    Ok(Contest { is_adaptive: false, ..contest })
}

/// The whole matrix into fresh memory, judged by single calls on its first rows.
fn pairwise(
    draw: &mut Draw,
    workload: &'static str,
    size: usize,
    [by_hand, jax]: [f64; 2],
) -> Result<Contest> {
    let members = draw.members(workload, size);
    let single = Divergence::default().with_tolerance(Tolerance::new(1e-12)?);
    let judged = members[..size / 50]
        .iter()
        .flat_map(|p| members.iter().map(move |q| Ok(single.between(p, q)?.value)));
    let mut tighter = judged.collect::<Result<Vec<_>>>()?;
    tighter.resize(size * size, 0.0);
    Ok(Contest {
        workload,
        rows: members.iter().map(numbers).collect(),
        problems: 1,
        accuracy: 1e-10,
        ours: Box::new(move |_| Pairwise::new(&members).matrix().map(Answers::Matrix)),
        tighter,
        rivals: vec![(peer::BY_HAND, by_hand), (peer::JAX, jax), (peer::PYTORCH, TWICE)],
        is_adaptive: false,
    })
}
