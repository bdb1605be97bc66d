//! KL between multivariate normals, in the coordinates in which the centre is the standard normal.
//!
//! With Cholesky factors `L` for the centre and `L + Δ` for a member, a row's covariance becomes
//! `(I + G)(I + G)ᵀ` for `G = L⁻¹ Δ`, and a column's precision `(I + H)ᵀ(I + H)` for
//! `H = −(L + Δ)⁻¹ Δ`. Only their lower triangles are features, which halves the product.

use mutua_densities::triangular::{are_close, factor_difference, factorise, solve_triangular};

use mutua_numerics::{Kernel, Lanes, Mask, Matrix, Numbers, Real, Wide, dispatch, dot, outlined};

use super::{Care, Embedder, Embedding, Side, Terms, mean, sample};
use crate::pairwise::kernels::PANEL;
use crate::pairwise::operands::Operands;

pub(super) struct Normals<'a> {
    pub(super) all: &'a Operands<'a>,
    pub(super) tolerance: f64,
}

impl Embedder for Normals<'_> {
    fn about(&self, rows: &[usize], care: Care) -> Box<dyn Embedding + '_> {
        let (all, size) = (self.all, self.all.like().support().width());
        let chosen: Vec<_> = sample(rows).map(|row| all.parameters(row)).collect();
        let centre = mean(chosen.iter());
        let (factor, rounding) = factorise(size, &centre[size..]);
        let reach = |own: &Numbers| {
            let whitened = factor.solve_lower(Matrix::from_fn(size, 1, |i, _| own[i] - centre[i]));
            whitened.dot(&whitened)
        };
        let weight = (1.0 + chosen.iter().map(reach).sum::<f64>() / chosen.len() as f64).sqrt();
        Box::new(About { all, tolerance: self.tolerance, centre, factor, rounding, weight, care })
    }
}

struct About<'a> {
    all: &'a Operands<'a>,
    tolerance: f64,
    /// The centre's parameters, its Cholesky factor, and the relative error of that.
    centre: Numbers,
    factor: Matrix,
    rounding: f64,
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
    /// Whether `f64` cannot factorise the centre, or a member with this `rounding`, well enough.
    fn is_ill_conditioned(&self, rounding: f64) -> bool {
        !(rounding + self.rounding).less(self.tolerance / 16.0)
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
        let error =
            rounding * (norms.factor + norms.gap + norms.offset) + moved * moved / self.tolerance;
        if !(norms.offset + size).is_finite() {
            return Terms::UNKNOWN;
        }
        Terms { offset: norms.offset, size, slack: rounding * size, error }
    }

    fn embed_widely(&self, side: Side, member: usize, features: &mut [f64]) -> Terms {
        let size = self.factor.rows();
        let member: Vec<Wide> =
            self.all.parameters(member).into_iter().map(Wide::constant).collect();
        let own = Matrix::from_upper_triangle(size, &member[size..]).cholesky();
        let centre = Matrix::from_fn(size, size, |i, j| Wide::constant(self.factor[(i, j)]));
        let change = Matrix::from_fn(size, size, |i, j| own[(i, j)] - centre[(i, j)]);
        let gap: Vec<Wide> = (0..size).map(|i| member[i] - self.centre[i]).collect();
        let mut found = Vec::new();
        let (norms, _) = whitened(side, [&own, &centre], change, &gap, &mut found);
        features.iter_mut().zip(found).for_each(|(feature, found)| *feature = found.into());
        // Members that are embedded in `f64` see the centre's covariance, and not its rounded factor.
        let moved = if self.is_ill_conditioned(self.rounding) { 0.0 } else { 2.0 * self.rounding };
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
        self.centre.len()
    }

    fn embed(&self, side: Side, members: &[usize], features: &mut [f64], terms: &mut [Terms]) {
        let roundings = dispatch(OnLanes { about: self, side, members, features, terms });
        for (at, (features, terms)) in features.chunks_mut(self.width()).zip(terms).enumerate() {
            if self.is_ill_conditioned(roundings[at]) {
                *terms = self.embed_widely(side, members[at], features);
            }
        }
    }
}

/// Embeds one member in each lane, and gives the relative error of each one's factor.
struct OnLanes<'a> {
    about: &'a About<'a>,
    side: Side,
    members: &'a [usize],
    features: &'a mut [f64],
    terms: &'a mut [Terms],
}

#[inline(always)]
fn scatter<L: Lanes>(lanes: L) -> [f64; PANEL] {
    let mut numbers = [0.0; PANEL];
    lanes.store(&mut numbers);
    numbers
}

impl Kernel for OnLanes<'_> {
    type Output = Vec<f64>;

    #[inline(always)]
    fn run<L: Lanes>(self) -> Vec<f64> {
        let Self { about, side, .. } = self;
        let (size, width) = (about.factor.rows(), about.width());
        let (mut centre, mut change) = (Matrix::zeros(size, size), Matrix::zeros(size, size));
        for i in 0..size {
            (0..=i).for_each(
                #[inline(always)]
                |j| centre[(i, j)] = L::constant(about.factor[(i, j)]),
            );
        }
        let (mut numbers, mut found) = (vec![L::zero(); width], Vec::with_capacity(width));
        let mut roundings = Vec::with_capacity(self.members.len());
        let batches = self.members.chunks(L::LEN).zip(self.features.chunks_mut(L::LEN * width));
        for ((members, features), terms) in batches.zip(self.terms.chunks_mut(L::LEN)) {
            let lanes = (0..L::LEN).map(|lane| members[lane.min(members.len() - 1)]);
            for (number, column) in numbers.iter_mut().zip(about.all.gather(lanes).chunks(L::LEN)) {
                *number = L::load(column);
            }
            let (own, rounding) = factorise(size, &numbers[size..]);
            for (number, &central) in numbers.iter_mut().zip(&about.centre) {
                *number = *number - central;
            }
            // The difference of close factors is better found from that of the covariances.
            let close = are_close(&own, &centre)
                & L::constant(f64::from(about.care == Care::Thorough)).above(0.0);
            let exact = if close.any() {
                Some(factor_difference([&own, &centre], &numbers[size..]))
            } else {
                None
            };
            for i in 0..size {
                for j in 0..i + 1 {
                    change[(i, j)] = own[(i, j)] - centre[(i, j)];
                    if let Some(exact) = &exact {
                        change[(i, j)] = L::select(close, exact[(i, j)], change[(i, j)]);
                    }
                }
            }

            let norms;
            (norms, change) = whitened(side, [&own, &centre], change, &numbers[..size], &mut found);
            let reach = scatter(L::select(close, norms.factor.sqrt(), L::one()));
            let (norms, rounding) = (norms.map(scatter), scatter(rounding));
            for (k, &feature) in found.iter().enumerate() {
                for (features, number) in features.chunks_exact_mut(width).zip(scatter(feature)) {
                    features[k] = number;
                }
            }
            for (lane, terms) in terms.iter_mut().enumerate() {
                let (norms, error) =
                    (norms.map(|lanes| lanes[lane]), rounding[lane] + about.rounding);
                // A triangular solve has the root of the condition number of the covariance.
                let of_solves = (error * f64::EPSILON).sqrt();
                *terms = about.terms(side, norms, of_solves, 2.0 * error * reach[lane]);
                roundings.push(rounding[lane]);
            }
        }
        roundings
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
            stretch += (factor[(i, i)] * sign).minus_ln(top[(i, i)] / bottom[(i, i)]);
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
