//! Whole runs of the command, reading and writing included.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::process::{Command, Stdio};

use serde_json::json;

use super::{Across, Job, draw};

/// Made-up trials with few events.
const COUNTS: &str = "events_1,total_1,events_2,total_2\n0,40,3,41\n2,120,7,118\n1,65,1,60\n4,210,9,205\n3,88,2,90\n";

/// What a run reads, as the file `input.csv` or `input.jsonl` in its directory.
#[derive(Debug, Clone, Copy)]
enum Input {
    None,
    NormalRows(usize),
    Members(usize, &'static str),
    /// So many groups of so many members, under the key `group`.
    Groups(usize, usize, &'static str),
    Votes(usize),
    Pairs(usize, &'static str),
    Text(&'static str),
}

impl Input {
    fn write(self, file: File) -> io::Result<()> {
        let mut file = BufWriter::new(file);
        match self {
            Self::None => {}
            Self::Text(text) => file.write_all(text.as_bytes())?,
            Self::NormalRows(count) => draw().write_normal_rows(count, &mut file)?,
            Self::Members(count, workload) => {
                draw()
                    .members(workload, count)
                    .iter()
                    .try_for_each(|member| writeln!(file, "{}", json!(member)))?;
            }
            Self::Groups(groups, each, workload) => {
                for (row, member) in draw().members(workload, groups * each).iter().enumerate() {
                    let mut line = json!(member);
                    line["group"] = (row / each).into();
                    writeln!(file, "{line}")?;
                }
            }
            Self::Votes(count) => draw().write_votes(count, &mut file)?,
            Self::Pairs(count, workload) => {
                for (id, (p, q)) in draw().pairs(workload, count).iter().enumerate() {
                    writeln!(file, "{}", json!({"id": id, "p": p, "q": q}))?;
                }
            }
        }
        file.flush()
    }
}

/// The input file, if any, is the last argument.
fn job(name: &str, arguments: &'static str, input: Input, across: Across) -> Job {
    Job::new(format!("command/{name}"), across, move || {
        let directory = tempfile::tempdir().expect("there is a temporary directory");
        let file = match input {
            Input::None => None,
            Input::NormalRows(_) | Input::Votes(_) | Input::Text(_) => {
                Some(directory.path().join("input.csv"))
            }
            Input::Members(..) | Input::Groups(..) | Input::Pairs(..) => {
                Some(directory.path().join("input.jsonl"))
            }
        };
        file.iter()
            .try_for_each(|file| input.write(File::create(file)?))
            .expect("the input can be written");
        move || {
            let mut command = Command::new(crate::command());
            command
                .args(arguments.split(' '))
                .args(&file)
                .arg(format!("--threads={}", rayon::current_num_threads()));
            let status = command.current_dir(directory.path()).stdout(Stdio::null()).status();
            assert!(status.is_ok_and(|status| status.success()), "mutua {arguments} failed");
            Ok(())
        }
    })
}

pub(super) fn jobs() -> Vec<Job> {
    use Across::{Nothing, Threads};
    use Input::{Groups, Members, NormalRows, Pairs, Text, Votes};
    const BY_GROUP: &str = "learn --by group --output out.csv";
    let mut jobs = vec![
        job("learn 13 rows", "learn", NormalRows(13), Nothing),
        job("learn 13 rows with a plot", "learn --plot forest.svg", NormalRows(13), Nothing),
        job("learn 10000 soft labels", "learn", Members(10_000, "categorical10"), Threads),
        job("learn 10000 tracks", "learn", Members(10_000, "mvn4"), Threads),
        job("divergence of one pair", "divergence normal(0,1) cauchy(0,1)", Input::None, Nothing),
        job(
            "divergence of 100000 normal pairs",
            "divergence --json --pairs",
            Pairs(100_000, "normal"),
            Threads,
        ),
        job(
            "divergence of 10000 mixture pairs",
            "divergence --json --pairs",
            Pairs(10_000, "mixtures"),
            Threads,
        ),
        job(
            "pairwise 2000 mvn8 to npy",
            "pairwise --output out.npy",
            Members(2000, "mvn8"),
            Threads,
        ),
        job(
            "pairwise 1000 gamma to csv",
            "pairwise --output out.csv",
            Members(1000, "gamma"),
            Threads,
        ),
        job("distance of 1000 beta pairs", "distance --json --pairs", Pairs(1000, "beta"), Threads),
        job("learn 20000 groups of estimates", BY_GROUP, Groups(20_000, 5, "normal"), Threads),
        job(
            "learn 5000 groups of soft labels",
            BY_GROUP,
            Groups(5000, 5, "categorical20"),
            Threads,
        ),
        job("learn 5000 groups of tracks", BY_GROUP, Groups(5000, 3, "mvn6"), Threads),
        job("learn 25000 votes", "learn --by item --output out.csv", Votes(25_000), Threads),
        job("learn exact counts", "learn --measure odds_ratio", Text(COUNTS), Nothing),
        job("learn 5000 poisson rows", "learn", Members(5000, "poisson"), Nothing),
        job("learn 50 student rows", "learn", Members(50, "student"), Nothing),
        job(
            "nearest among 5000 diagonal normals",
            "pairwise --nearest 10 --json",
            Members(5000, "diagonal32"),
            Threads,
        ),
        job(
            "distances among 100 mvn4",
            "pairwise --kind fisher_rao --output out.npy",
            Members(100, "mvn4"),
            Threads,
        ),
        job(
            "cluster 10000 soft labels",
            "cluster --clusters 20",
            Members(10_000, "categorical20"),
            Threads,
        ),
        job("reduce 200 mvn2", "reduce --components 15", Members(200, "mvn2"), Nothing),
        job("mean of 1000 gammas", "mean --kind fisher_rao", Members(1000, "gamma"), Threads),
        job("geometry", "geometry student_t(0,1,5)", Input::None, Nothing),
        job("geodesic", "geodesic gamma(1,2) gamma(9,1)", Input::None, Nothing),
        job("flow", "flow normal(1,2) --time 3", Input::None, Nothing),
        job("cusp", "cusp 12", Input::None, Nothing),
        job("verify", "verify --dimension 2", Input::None, Nothing),
        job("simulate", "simulate", Input::None, Nothing),
        job("realise", "realise", Text("0,1,2\n3,0,4\n5,6,0\n"), Nothing),
    ];
    for rows in [100_000, 1_000_000, 10_000_000] {
        jobs.push(job(&format!("learn {rows} rows"), "learn", NormalRows(rows), Threads));
        jobs.push(job(
            &format!("learn {rows} rows without diagnostics"),
            "learn --no-diagnostics",
            NormalRows(rows),
            Threads,
        ));
    }
    jobs
}
