//! KL between multivariate normals, in the coordinates in which the centre is the standard normal.
//!
//! With Cholesky factors `L` for the centre and `L + Δ` for a member, a row's covariance becomes
//! `(I + G)(I + G)ᵀ` for `G = L⁻¹ Δ`, and a column's precision `(I + H)ᵀ(I + H)` for
//! `H = −(L + Δ)⁻¹ Δ`. Only their lower triangles are features, which halves the product.

use mutua_densities::internal::{factor_difference, solve_triangular};
use mutua_densities::{Family, MultivariateNormal};
use mutua_numerics::special::ln_1p_remainder_given;
use mutua_numerics::{Kernel, Lanes, Matrix, Real, Wide, dispatch, dot, outlined};

use super::{Care, Embedder, Embedding, Side, Terms, mean, sample};
use crate::pairwise::kernels::PANEL;

pub(super) struct Normals<'a> {
    pub(super) members: Vec<&'a MultivariateNormal>,
    pub(super) tolerance: f64,
}

impl Embedder for Normals<'_> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        let like = self.members[rows[0]];
        let centre =
            like.with_parameters(&mean(sample(rows).map(|row| self.members[row].parameters())));
        let centre = centre.unwrap_or_else(|_| like.clone());
        let reach = |row: usize| {
            let gap = Matrix::from_fn(like.dimension(), 1, |i, _| {
                self.members[row].mean()[i] - centre.mean()[i]
            });
            let whitened = centre.cholesky().solve_lower(gap);
            whitened.dot(&whitened)
        };
        let weight =
            (1.0 + sample(rows).map(reach).sum::<f64>() / sample(rows).count() as f64).sqrt();
        Box::new(About { all: self, centre, weight, care })
    }
}

struct About<'a> {
    all: &'a Normals<'a>,
    centre: MultivariateNormal,
    /// A typical distance of the means from the centre's. In a norm, the matrix among a row's
    /// features is divided by it and a column's multiplied, since only the first grows with its square.
    weight: f64,
    care: Care,
}

/// The squared norms of the parts of a member's features, and its offset.
struct Norms<R> {
    offset: R,
    /// Of `G` or `H`.
    factor: R,
    /// Of the whitened gap between the means.
    gap: R,
    vector: R,
    matrix: R,
}

impl About<'_> {
    /// Whether `f64` cannot factorise the member or the centre well enough.
    fn is_ill_conditioned(&self, member: &MultivariateNormal) -> bool {
        member.cholesky_error() + self.centre.cholesky_error() > self.all.tolerance / 16.0
    }

    /// Whether the difference of the factors is better found from that of the covariances.
    fn is_close(&self, member: &MultivariateNormal) -> bool {
        self.care == Care::Thorough && member.has_close_factor(&self.centre)
    }

    /// `rounding` is the relative error of the solves, and `moved` how far the factors' own
    /// errors have moved the member.
    fn terms(&self, side: Side, norms: Norms<f64>, rounding: f64, moved: f64) -> Terms {
        let weight = if side == Side::Row { self.weight.recip() } else { self.weight };
        let of_matrix = norms.matrix.sqrt()
            + norms.factor.sqrt()
            + if side == Side::Row { norms.gap } else { 0.0 };
        let size = (norms.vector + norms.gap + 0.5 * (weight * of_matrix).powi(2)).sqrt();
        // Moving a member changes an entry by `moved` times its root, which this covers.
        let error = rounding * (norms.factor + norms.gap + norms.offset)
            + moved * moved / self.all.tolerance;
        if !(norms.offset + size).is_finite() {
            return Terms::UNKNOWN;
        }
        Terms { offset: norms.offset, size, slack: rounding * size, error }
    }

    fn embed_widely(&self, side: Side, member: &MultivariateNormal, features: &mut [f64]) -> Terms {
        let size = member.dimension();
        let widened =
            |matrix: &Matrix| Matrix::from_fn(size, size, |i, j| Wide::constant(matrix[(i, j)]));
        let (own, centre) =
            (widened(&member.covariance()).cholesky(), widened(self.centre.cholesky()));
        let change = Matrix::from_fn(size, size, |i, j| own[(i, j)] - centre[(i, j)]);
        let gap: Vec<Wide> = member
            .mean()
            .iter()
            .zip(self.centre.mean())
            .map(|(&own, &centre)| Wide::constant(own) - centre)
            .collect();
        let mut found = Vec::new();
        let (norms, _) = whitened(side, [&own, &centre], change, &gap, &mut found);
        features.iter_mut().zip(found).for_each(|(feature, found)| *feature = found.into());
        // Members that are embedded in `f64` see the centre's covariance, and not its rounded factor.
        let moved = if self.is_ill_conditioned(&self.centre) {
            0.0
        } else {
            2.0 * self.centre.cholesky_error()
        };
        self.terms(side, norms.map(f64::from), f64::EPSILON, moved)
    }
}

impl<R: Copy> Norms<R> {
    fn map<T>(&self, convert: impl Fn(R) -> T) -> Norms<T> {
        let [offset, factor, gap, vector, matrix] =
            [self.offset, self.factor, self.gap, self.vector, self.matrix].map(convert);
        Norms { offset, factor, gap, vector, matrix }
    }
}

impl Embedding for About<'_> {
    fn width(&self) -> usize {
        self.centre.dimension() + self.centre.upper_triangle().len()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let members: Vec<&MultivariateNormal> =
            members.iter().map(|&member| self.all.members[member]).collect();
        dispatch(OnLanes { about: self, side, members: &members, features, terms });
        for ((member, features), terms) in
            members.iter().zip(features.chunks_mut(self.width())).zip(terms)
        {
            if self.is_ill_conditioned(member) {
                *terms = self.embed_widely(side, member, features);
            }
        }
    }
}

/// Embeds one member in each lane.
struct OnLanes<'a> {
    about: &'a About<'a>,
    side: Side,
    members: &'a [&'a MultivariateNormal],
    features: &'a mut [f64],
    terms: &'a mut [Terms],
}

#[inline(always)]
fn gather<L: Lanes, T: Copy>(items: &[T; PANEL], number: impl Fn(T) -> f64) -> L {
    let mut lanes = [0.0; PANEL];
    for lane in 0..L::LEN {
        lanes[lane] = number(items[lane]);
    }
    L::load(&lanes)
}

#[inline(always)]
fn scatter<L: Lanes>(lanes: L) -> [f64; PANEL] {
    let mut numbers = [0.0; PANEL];
    lanes.store(&mut numbers);
    numbers
}

impl Kernel for OnLanes<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { about, side, .. } = self;
        let (centre, width) = (&about.centre, about.width());
        let size = centre.dimension();
        let of_centre = Matrix::from_fn(
            size,
            size,
            #[inline(always)]
            |i, j| L::constant(centre.cholesky()[(i, j)]),
        );
        let (mut own, mut gap, mut found) =
            (Matrix::zeros(size, size), vec![L::zero(); size], Vec::with_capacity(width));
        let mut change = own.clone();
        let batches = self.members.chunks(L::LEN).zip(self.features.chunks_mut(L::LEN * width));
        for ((members, features), terms) in batches.zip(self.terms.chunks_mut(L::LEN)) {
            let lanes: [_; PANEL] =
                std::array::from_fn(|lane| members[lane.min(members.len() - 1)]);
            for i in 0..size {
                gap[i] = gather::<L, _>(&lanes, |member| member.mean()[i]) - centre.mean()[i];
                let rows = lanes.map(|member| &member.cholesky().row(i)[..i + 1]);
                for (j, &of_centre) in centre.cholesky().row(i)[..i + 1].iter().enumerate() {
                    let entry = gather::<L, _>(&rows, |row| row[j]);
                    (own[(i, j)], change[(i, j)]) = (entry, entry - of_centre);
                }
            }
            let close = lanes.map(|member| about.is_close(member));
            if close.contains(&true) {
                let mut triangle = Vec::with_capacity(width);
                for (k, &entry) in centre.upper_triangle().iter().enumerate() {
                    triangle
                        .push(gather::<L, _>(&lanes, |member| member.upper_triangle()[k]) - entry);
                }
                let (exact, close) = (
                    factor_difference([&own, &of_centre], &triangle),
                    gather::<L, _>(&close, f64::from).above(0.0),
                );
                change = Matrix::from_fn(
                    size,
                    size,
                    #[inline(always)]
                    |i, j| L::select(close, exact[(i, j)], change[(i, j)]),
                );
            }

            let norms;
            (norms, change) = whitened(side, [&own, &of_centre], change, &gap, &mut found);
            let norms = norms.map(scatter);
            for (k, &feature) in found.iter().enumerate() {
                for (features, number) in features.chunks_exact_mut(width).zip(scatter(feature)) {
                    features[k] = number;
                }
            }
            for (lane, terms) in terms.iter_mut().enumerate() {
                let (norms, error) = (
                    norms.map(|lanes| lanes[lane]),
                    members[lane].cholesky_error() + centre.cholesky_error(),
                );
                let moved = 2.0 * error * if close[lane] { norms.factor.sqrt() } else { 1.0 };
                // A triangular solve has the root of the condition number of the covariance.
                *terms = about.terms(side, norms, (error * f64::EPSILON).sqrt(), moved);
            }
        }
    }
}

/// Writes a member's features, from the two factors, their difference, and that of the means.
/// The room of the difference comes back, to be used again.
fn whitened<R: Real>(
    side: Side,
    [own, centre]: [&Matrix<R>; 2],
    change: Matrix<R>,
    gap: &[R],
    features: &mut Vec<R>,
) -> (Norms<R>, Matrix<R>) {
    let (size, [top, bottom]) =
        (gap.len(), if side == Side::Row { [own, centre] } else { [centre, own] });
    // For a column this is −H.
    let (factor, gap) =
        (solve_triangular(bottom, change), bottom.solve_lower(Matrix::from_column(gap)));
    let sign = if side == Side::Row { 1.0 } else { -1.0 };
    let norms = outlined!(R, {
        let (gap, mut stretch, mut of_factor) = (gap.entries(), R::zero(), R::zero());
        for i in 0..size {
            of_factor += dot(&factor.row(i)[..i + 1], factor.row(i));
            stretch +=
                ln_1p_remainder_given(factor[(i, i)] * sign, (top[(i, i)] / bottom[(i, i)]).ln());
        }
        let of_gap = dot(gap, gap);

        features.clear();
        let transposed = (side == Side::Column).then(|| factor.transpose());
        let vectors = transposed.as_ref().unwrap_or(&factor);
        for i in 0..size {
            features.push(match side {
                Side::Row => gap[i],
                Side::Column => dot(&vectors.row(i)[i..], &gap[i..]) - gap[i],
            });
        }
        append_products(vectors, side, features);
        let (mut of_matrix, mut entries) = (R::zero(), &mut features[size..]);
        for i in 0..size {
            let row;
            (row, entries) = entries.split_at_mut(i + 1);
            for (j, (entry, &below)) in row.iter_mut().zip(factor.row(i)).enumerate() {
                let linear = if i == j { below * 2.0 } else { below };
                *entry = match side {
                    Side::Row => gap[i].mul_add(gap[j], linear + *entry),
                    Side::Column => *entry - linear,
                };
                of_matrix = entry.mul_add(*entry, of_matrix);
            }
            if side == Side::Column {
                row[i] = row[i] * 0.5;
            }
        }
        let vector = dot(&features[..size], &features[..size]);
        Norms {
            offset: (of_factor + of_gap) * 0.5 + stretch,
            factor: of_factor,
            gap: of_gap,
            vector,
            matrix: of_matrix * 2.0,
        }
    });
    (norms, factor)
}

/// Appends the lower triangle of `V Vᵀ`, where `V` is lower-triangular for a row and upper for a column.
// Inlined, its sums would not stay in registers.
#[inline(never)]
fn append_products<R: Real>(vectors: &Matrix<R>, side: Side, products: &mut Vec<R>) {
    /// How many sums share each load.
    const AT_ONCE: usize = 4;
    outlined!(R, {
        for i in 0..vectors.rows() {
            for first in (0..i + 1).step_by(AT_ONCE) {
                let last = i.min(first + AT_ONCE - 1);
                let range = if side == Side::Row { 0..last + 1 } else { i..vectors.rows() };
                let own = &vectors.row(i)[range.clone()];
                let mut others = [own; AT_ONCE];
                for (j, other) in others.iter_mut().enumerate() {
                    *other = &vectors.row(last.min(first + j))[range.start..][..own.len()];
                }
                let mut sums = [R::zero(); AT_ONCE];
                for k in 0..own.len() {
                    for j in 0..AT_ONCE {
                        sums[j] = own[k].mul_add(others[j][k], sums[j]);
                    }
                }
                let length = products.len() + last + 1 - first;
                products.extend(sums);
                products.truncate(length);
            }
        }
    })
}
