//! A matrix that is applied to a few vectors at a time, many times over.

use mutua_numerics::{Kernel, Lanes, dispatch};

/// The rows in one band: the most lanes that there are.
const BAND: usize = 8;

/// It is held in bands of rows, each column by column, so that a product reads it in order. Its
/// numbers of rows and columns are multiples of [`BAND`].
#[derive(Debug, Default)]
pub(super) struct Operator {
    rows: usize,
    columns: usize,
    entries: Vec<f64>,
}

impl Operator {
    /// From its entries, row by row.
    pub(super) fn new(columns: usize, by_rows: &[f64]) -> Self {
        let entry = |k: usize| {
            let (band, column) = (k / BAND / columns, k / BAND % columns);
            by_rows[(band * BAND + k % BAND) * columns + column]
        };
        let entries = (0..by_rows.len()).map(entry).collect();
        Self { rows: by_rows.len() / columns, columns, entries }
    }

    /// Adds `factor` times the image of each of the `vectors` to the matching one of the `sums`.
    pub(super) fn add_images(&self, vectors: &[f64], factor: f64, sums: &mut [f64]) {
        dispatch(Product { operator: self, vectors, factor, sums });
    }
}

struct Product<'a> {
    operator: &'a Operator,
    vectors: &'a [f64],
    factor: f64,
    sums: &'a mut [f64],
}

impl Kernel for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn run<L: Lanes>(self) {
        let Self { operator: &Operator { rows, columns, ref entries }, vectors, factor, sums } =
            self;
        for first in (0..rows).step_by(L::LEN) {
            let band = &entries[first / BAND * BAND * columns..][..BAND * columns];
            let lane = first % BAND / L::LEN * L::LEN;
            for (vector, sums) in vectors.chunks(columns).zip(sums.chunks_mut(rows)) {
                // Four sums do not wait for each other.
                let mut parts = [L::zero(); 4];
                for (values, block) in vector.chunks_exact(4).zip(band.chunks_exact(4 * BAND)) {
                    for k in 0..4 {
                        let column = L::load(&block[k * BAND + lane..]);
                        parts[k] = column.mul_add(L::constant(values[k]), parts[k]);
                    }
                }
                let image = (parts[0] + parts[2]) + (parts[1] + parts[3]);
                (image * factor + L::load(&sums[first..])).store(&mut sums[first..]);
            }
        }
    }
}
