//! The fusion of each group of tracks, with Cochran's test and the outliers.

use std::f64::consts::PI;
use std::ops::Range;

use mutua_core::{Error, Result, wrap_angle};
use mutua_numerics::{Kernel, Lanes};
use smallvec::SmallVec;

use super::{Answers, Groups, rows_of, weight_of};
use crate::Heterogeneity;
use crate::diagnostics::fuser::Fuser;
use crate::diagnostics::outliers::OutlierSearch;
use crate::summary::batch::cut;
use crate::summary::tracks::Packing;

/// So many groups are read at a time.
const RUN: usize = 64;
/// A longer group is fused alone, since its neighbours in the lanes would be padded to its length.
const MAX_ROWS_ON_LANES: usize = 64;

/// The verdict on one group. Its [numbers](Answers::numbers) are the parameters of its
/// [fusion](crate::Summary::fusion), and then the fused mean of the rows that are no outliers.
#[derive(Debug, Clone, PartialEq)]
pub struct TrackAnswer {
    /// The test that the tracks have one mean, if their total weight is above 1.
    pub heterogeneity: Option<Heterogeneity>,
    /// The [outliers](crate::Sources::outliers), counted from the group's first row.
    pub outliers: SmallVec<[usize; 2]>,
}

impl Groups<'_> {
    pub(super) fn packing(&self) -> Result<Packing> {
        let like = self.members().like();
        let packing = Packing::of(like)
            .ok_or_else(|| Error::InvalidInput(format!("{} rows are not fused", like.name())))?;
        match self.angles.iter().all(|&at| at < packing.dimension) {
            true => packing.check_limit().map(|()| packing),
            false => Err(Error::InvalidInput("an angle is no coordinate of the tracks".into())),
        }
    }

    /// The fusion of some `groups` of normal rows of any dimension, if their errors are independent.
    /// A group whose angles do not lie within half a turn has no answer here; its
    /// [`Summary`](crate::Summary::fusion) may still have one.
    ///
    /// # Errors
    /// The rows are of another family, or the groups or the weights are invalid.
    pub fn tracks(&self, groups: Range<usize>) -> Result<Answers<TrackAnswer>> {
        let packing = self.packing()?;
        let (d, width) = (packing.dimension, packing.width());
        self.in_tasks(groups, |groups| {
            let mut found = Answers { answers: Vec::new(), all_numbers: vec![0.0; groups.len() * (width + d)] };
            let (mut search, mut scratch, mut unwrapped) = (OutlierSearch::new(packing), Vec::new(), Vec::new());
            for (run, numbers) in cut(groups, RUN).zip(found.all_numbers.chunks_mut(RUN * (width + d))) {
                let all = rows_of(self.ends, run.clone());
                let within = |rows: Range<usize>| rows.start - all.start..rows.end - all.start;
                let groups: Vec<_> = run.map(|group| within(rows_of(self.ends, group..group + 1))).collect();
                let weights = self.rows.weights.map(|weights| &weights[all.clone()]);
                let mut rows = self.rows.members.rows(all.clone(), &mut scratch);
                if !self.angles.is_empty() {
                    rows.clone_into(&mut unwrapped);
                    groups.iter().for_each(|group| self.unwrap(&mut unwrapped[group.start * width..group.end * width]));
                    rows = &unwrapped;
                }
                let is_short = groups.iter().all(|group| group.len() <= MAX_ROWS_ON_LANES);
                let kernel = Fuse { packing, rows, weights, groups: &groups, numbers };
                packing.run(if is_short { groups.len() } else { 0 }, kernel);

                for (group, numbers) in groups.into_iter().zip(numbers.chunks_mut(width + d)) {
                    found.answers.push(weight_of(weights, group.clone()).and_then(|weight| {
                        if !numbers[..=width].iter().all(|number| number.is_finite()) {
                            return Err(Error::Undefined("the tracks have no fusion that 64-bit numbers hold, or their angles spread round the circle".into()));
                        }
                        let heterogeneity = Heterogeneity::new(numbers[width], d, weight);
                        let mut outliers = SmallVec::new();
                        numbers.copy_within(..d, width);
                        if group.len() > 2 && heterogeneity.is_some_and(Heterogeneity::is_significant) {
                            let weights = weights.map(|weights| &weights[group.clone()]);
                            outliers = search.run(&rows[group.start * width..group.end * width], weights).into();
                            numbers[width..].copy_from_slice(search.mean_of_the_rest());
                        }
                        for at in self.angles.iter().flat_map(|&at| [at, width + at]) {
                            numbers[at] = wrap_angle(numbers[at]);
                        }
                        Ok(TrackAnswer { heterogeneity, outliers })
                    }));
                }
            }
            found
        })
    }

    /// Moves the angles in a group's `rows` to within half a turn of each other, or makes them NaN.
    pub(super) fn unwrap(&self, rows: &mut [f64]) {
        let width = self.members().width();
        for &at in self.angles.iter().filter(|_| !rows.is_empty()).collect::<SmallVec<[_; 4]>>() {
            let (first, mut low, mut high) = (wrap_angle(rows[at]), 0.0_f64, 0.0_f64);
            for row in rows.chunks_mut(width) {
                let gap = wrap_angle(row[at] - first);
                (low, high) = (low.min(gap), high.max(gap));
                row[at] = if high - low < PI - 1e-12 { first + gap } else { f64::NAN };
            }
        }
    }
}

/// Writes the fused parameters of each group, and then its Q.
struct Fuse<'a> {
    packing: Packing,
    rows: &'a [f64],
    weights: Option<&'a [f64]>,
    groups: &'a [Range<usize>],
    numbers: &'a mut [f64],
}

impl Kernel for Fuse<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let (mut fuser, mut lanes) = (Fuser::<L>::new(self.packing), [0.0; 8]);
        let (d, width) = (self.packing.dimension, self.packing.width());
        for (groups, numbers) in
            self.groups.chunks(L::LEN).zip(self.numbers.chunks_mut(L::LEN * (width + d)))
        {
            fuser.load(self.rows, self.weights, groups);
            let q = fuser.fuse();
            for at in 0..=width {
                let entry = match at.checked_sub(d) {
                    None => fuser.mean[at],
                    Some(_) if at == width => q,
                    Some(at) if self.packing.is_diagonal => fuser.covariance[at].sqrt(),
                    Some(at) => fuser.covariance[at],
                };
                entry.store(&mut lanes);
                numbers
                    .chunks_mut(width + d)
                    .zip(lanes)
                    .for_each(|(numbers, lane)| numbers[at] = lane);
            }
        }
    }
}
