//! `mutua divergence`.

pub(crate) mod pairs;

use clap::ValueEnum;
use mutua::Tolerance;
use mutua::divergences::{Divergence, Kind};

use crate::failure::{Failure, Result};
use crate::invocation::Invocation;
use crate::route::RouteName;

/// How far one distribution is from another: KL(P‖Q) in nats, or one of its relatives
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  mutua divergence 'normal(0, 1)' 'student_t(location=0, scale=1, df=3)'
  mutua divergence 'poisson(3)' 'geometric(0.25)' --kind renyi --order 2
  mutua divergence --pairs pairs.jsonl")]
pub(crate) struct Arguments {
    #[command(flatten)]
    pairs: pairs::Pairs,
    #[command(flatten)]
    options: Options,
}

/// Which divergence to find, and how.
#[derive(Debug, clap::Args)]
#[group(id = "divergence")]
pub(crate) struct Options {
    /// Which divergence
    #[arg(long, value_enum, default_value_t)]
    kind: KindName,
    /// The order of --kind renyi; it may be 0, negative or inf
    #[arg(long, value_name = "A", allow_hyphen_values = true)]
    order: Option<f64>,
    /// How to find it
    #[arg(long, value_enum, default_value_t)]
    method: RouteName,
    /// The relative error accepted [default: 1e-10]
    #[arg(long, value_name = "T", allow_negative_numbers = true)]
    tolerance: Option<f64>,
}

#[derive(Debug, Clone, Copy, Default, ValueEnum)]
#[value(rename_all = "snake_case")]
enum KindName {
    /// KL(P‖Q) = ∫ p ln(p/q)
    #[default]
    Kl,
    /// −∫ p ln q
    #[value(alias = "cross-entropy")]
    CrossEntropy,
    /// KL(P‖Q) + KL(Q‖P)
    Jeffreys,
    /// The mean of KL from P and from Q to their even mixture, with no square root
    #[value(alias = "jensen-shannon")]
    JensenShannon,
    /// The squared distance, ½ ∫ (√p − √q)²
    Hellinger,
    /// −ln ∫ √(pq)
    Bhattacharyya,
    /// The greatest −ln ∫ p^a q^(1−a) for a between 0 and 1
    Chernoff,
    /// ½ ∫ |p − q|
    #[value(alias = "total-variation")]
    TotalVariation,
    /// ln(∫ p^A q^(1−A)) / (A − 1), with --order A
    Renyi,
    /// The Fisher–Rao distance within one family (for `mutua pairwise`)
    #[value(alias = "fisher-rao")]
    FisherRao,
}

impl Options {
    pub(crate) fn tolerance(&self) -> Result<Option<Tolerance>> {
        Ok(self.tolerance.map(Tolerance::new).transpose()?)
    }

    /// Whether the Fisher–Rao distance is asked for, which is not a [`Divergence`].
    pub(crate) fn is_fisher_rao(&self) -> bool {
        matches!(self.kind, KindName::FisherRao) && self.order.is_none()
    }

    pub(crate) fn divergence(&self) -> Result<Divergence> {
        let refuse = |message: &str| Err(Failure::BadInput(message.into()));
        let kind = match (self.kind, self.order) {
            (KindName::Renyi, Some(order)) if !order.is_nan() => Kind::Renyi(order),
            (KindName::Renyi, _) => return refuse("--kind renyi needs a number as its --order"),
            (_, Some(_)) => return refuse("--order goes with --kind renyi"),
            (KindName::FisherRao, _) => {
                return refuse("`mutua distance` gives the Fisher–Rao distance");
            }
            (name, None) => {
                Kind::named(name.to_possible_value().unwrap_or_default().get_name(), None)?
            }
        };
        let divergence = Divergence::new(kind).with_route(self.method.into());
        Ok(self.tolerance()?.map_or(divergence, |tolerance| divergence.with_tolerance(tolerance)))
    }
}

pub(crate) fn title(kind: Kind) -> String {
    match kind {
        Kind::Kl => "KL(P‖Q) in nats".into(),
        Kind::CrossEntropy => "Cross-entropy in nats".into(),
        Kind::JensenShannon => "Jensen–Shannon divergence in nats".into(),
        Kind::Hellinger => "Squared Hellinger distance".into(),
        Kind::Chernoff => "Chernoff information in nats".into(),
        Kind::TotalVariation => "Total variation".into(),
        Kind::Renyi(order) => format!("Rényi divergence of order {order:?} in nats"),
        other => format!("{other:?} divergence in nats"),
    }
}

pub(super) fn run(arguments: &Arguments, invocation: &Invocation) -> Result<()> {
    let divergence = arguments.options.divergence()?;
    arguments.pairs.run(invocation, &title(divergence.kind()), |p, q| divergence.between(p, q))
}
