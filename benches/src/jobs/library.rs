//! Densities, divergences, geometry and learning, through the library.

use mutua::densities::Distribution;
use mutua::densities::{Family, Normal};
use mutua::divergences::{Divergence, Kind, Pairwise, Route, jeffreys_centroid};
use mutua::learning::{Summary, learn};
use mutua::manifold::{FisherRao, Geometry};
use mutua::symplectic::Cusp;
use mutua::{Estimate, Result, Tolerance};

use super::{Across, Job, draw};

/// `measure` on sixteen pairs of a workload.
fn on_pairs(
    area: &str,
    workload: &'static str,
    measure: impl Fn(&Distribution, &Distribution) -> Result<Estimate> + Copy + Send + Sync + 'static,
) -> Job {
    Job::new(format!("{area}/16 {workload}"), Across::Nothing, move || {
        let pairs = draw().pairs(workload, 16);
        move || pairs.iter().map(|(p, q)| measure(p, q)).collect::<Result<Vec<_>>>()
    })
}

/// `work` on `count` members of a workload.
fn on_members<T: 'static>(
    area: &str,
    (count, workload): (usize, &'static str),
    across: Across,
    work: fn(&[Distribution]) -> Result<T>,
) -> Job {
    Job::new(format!("{area}/{count} {workload}"), across, move || {
        let members = draw().members(workload, count);
        move || work(&members)
    })
}

pub(super) fn jobs() -> Vec<Job> {
    [densities(), divergences(), geometry(), learning()].into_iter().flatten().collect()
}

fn densities() -> Vec<Job> {
    let quantiles = |members: &[Distribution]| {
        members.iter().map(|member| member.quantile(1e-3)).collect::<Result<Vec<_>>>()
    };
    vec![
        on_members("quantile", (16, "beta"), Across::Nothing, quantiles),
        on_members("1000 samples", (16, "gamma"), Across::Nothing, |members| {
            members.iter().map(|member| member.sample(1000, 1)).collect::<Result<Vec<_>>>()
        }),
    ]
}

fn divergences() -> Vec<Job> {
    let numeric = |p: &_, q: &_| Divergence::default().with_route(Route::Quadrature).between(p, q);
    let mut jobs = Vec::new();
    jobs.extend(
        ["mixtures", "student", "positive", "mixtures200", "far_normal"]
            .map(|name| on_pairs("numeric KL", name, numeric)),
    );
    jobs.extend(
        ["normal", "gamma", "mvn8", "mvn128"]
            .map(|name| on_pairs("closed KL", name, mutua::divergences::kl)),
    );
    for (name, kind) in [
        ("Hellinger", Kind::Hellinger),
        ("Jensen-Shannon", Kind::JensenShannon),
        ("total variation", Kind::TotalVariation),
    ] {
        jobs.push(on_pairs(name, "gamma", move |p, q| Divergence::new(kind).between(p, q)));
    }
    let tight =
        |p: &_, q: &_| Divergence::default().with_tolerance(Tolerance::new(1e-13)?).between(p, q);
    jobs.push(on_pairs("KL at 1e-13", "student", tight));
    let chernoff = |p: &_, q: &_| Divergence::new(Kind::Chernoff).between(p, q);
    jobs.extend(["student", "mvn32"].map(|name| on_pairs("Chernoff", name, chernoff)));
    let matrix = |members: &[Distribution]| Pairwise::new(members).matrix();
    let large = [
        (2000, "categorical100"),
        (1000, "mvn8"),
        (1000, "mvn32"),
        (4000, "normal"),
        (4000, "gamma"),
        (200, "student"),
    ];
    jobs.extend(large.map(|size| on_members("pairwise", size, Across::Threads, matrix)));
    jobs.extend(
        [(20, "mvn2"), (1000, "far_normal"), (1000, "weibull")]
            .map(|size| on_members("pairwise", size, Across::Nothing, matrix)),
    );
    jobs.push(on_members("nearest 10", (10_000, "mvn8"), Across::Threads, |members| {
        Pairwise::new(members).nearest(10)
    }));
    jobs.push(on_members("Jeffreys centroid", (100, "gamma"), Across::Nothing, |members| {
        jeffreys_centroid(members, None)
    }));
    jobs
}

fn geometry() -> Vec<Job> {
    let distance = |p: &Distribution, q: &_| {
        FisherRao::new(p)?.with_tolerance(Tolerance::new(1e-8)?).distance(p, q)
    };
    let workloads =
        ["normal", "beta_distance", "gamma_distance", "dirichlet_distance", "mvn2", "mvn8"];
    let mut jobs = Vec::from(workloads.map(|name| on_pairs("distance", name, distance)));
    let curvature = |members: &[Distribution]| Geometry::of(&members[0])?.scalar_curvature(0.0);
    jobs.extend(
        ["gamma", "student", "mvn3"]
            .map(|name| on_members("curvature", (1, name), Across::Nothing, curvature)),
    );
    jobs.extend(
        [2, 8]
            .map(|n| Job::new(format!("cusp/{n}"), Across::Nothing, move || move || Cusp::new(n))),
    );
    jobs
}

fn learning() -> Vec<Job> {
    let sizes = [
        (13, "normal"),
        (100, "mvn4"),
        (100, "categorical10"),
        (200, "categorical1000"),
        (24, "gamma"),
        (24, "weibull"),
    ];
    let mut jobs = Vec::from(sizes.map(|size| on_members("learn", size, Across::Nothing, learn)));
    jobs.push(Job::new("summary/1000000 normal_rows", Across::Lanes, || {
        let [means, sds] = draw().normal_rows(1_000_000);
        move || {
            let mut summary = Summary::new(&Normal::new(0.0, 1.0)?);
            summary.add_columns(&[&means, &sds], None).map(|()| summary)
        }
    }));
    jobs
}
