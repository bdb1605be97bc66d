//! The choice between a matrix product and entries that are found directly.

use mutua_core::Result;

use super::answers::{Accuracy, Answer};
use super::direct::{Job, mirror};
use super::operands::Operands;
use super::{Runs, Symmetry, embedding, tiles};
use crate::rowwise::closed::{ClosedForm, share_formulas};
use crate::{Divergence, Kind};

/// How the caller hears of progress and of a failure.
#[derive(Clone, Copy)]
pub(super) struct Reporting<'a> {
    pub(super) progress: &'a (dyn Fn(usize) + Sync),
    /// What a message calls the first row and the first column.
    pub(super) first_numbers: [usize; 2],
}

/// Chooses the route, and takes it.
pub(super) fn fill(
    operands: &Operands<'_>,
    divergence: Divergence,
    runs: Option<(Runs<'_>, Symmetry)>,
    reporting: Reporting<'_>,
    mut answers: Vec<Answer<'_>>,
    diagonal: Diagonal,
) -> Result<Accuracy> {
    let is_symmetric = match (runs, divergence.kind()) {
        (Some((_, symmetry)), _) => symmetry == Symmetry::Symmetric,
        (_, Kind::Renyi(order)) => order == 0.5,
        (_, kind) => !matches!(kind, Kind::Kl | Kind::CrossEntropy),
    };
    let is_mirrored =
        is_symmetric && operands.first_column == 0 && matches!(answers[0], Answer::Row(_));
    let (sides, runs) = ([operands.rows, operands.columns], runs.map(|(runs, _)| runs));
    let [rows, columns] = sides.map(|side| side.len());
    let closed = runs.is_none().then(|| ClosedForm::new(sides, divergence)).flatten();
    let job = Job { operands, divergence, closed, runs, reporting, columns, diagonal, is_mirrored };
    // Embedding a member costs about as much as a few entries.
    let is_large = rows.saturating_mul(columns) > 4 * (rows + columns);
    let may_embed = is_large && runs.is_none() && share_formulas(sides, divergence);
    let accuracy = match may_embed.then(|| embedding::embedder(operands, divergence)).flatten() {
        Some(embedder) => tiles::fill(&job, &*embedder, &mut answers)?,
        None => job.fill(&mut answers)?,
    };
    if is_mirrored {
        mirror(answers);
    }
    Ok(accuracy)
}

/// Whether a row may be among its own nearest columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Diagonal {
    Kept,
    Skipped,
}
