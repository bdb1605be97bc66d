//! The fewest tracks whose removal lets the rest pass Cochran's test. They must be a minority.
//!
//! Among a few tracks every subset is tried. Among more, the search is least trimmed squares, by the
//! concentration steps of Rousseeuw and Van Driessen: the best `h` tracks are those nearest their own
//! fusion.

use mutua_core::parallel;

use super::Heterogeneity;
use super::fuser::Fuser;
use crate::summary::tracks::Packing;

/// Trying every minority of this many tracks takes at most 1585 fusions.
const MAX_ENUMERATED: usize = 12;
/// With half the tracks faulty, one start in 256 has none among this many that is sound.
const STARTS: usize = 8;

/// The search, with buffers that serve one group after another.
pub(crate) struct OutlierSearch {
    fuser: Fuser<f64>,
    given: Vec<f64>,
    /// The tracks that have any weight, each with its weighted distance from the latest fusion.
    order: Vec<(f64, usize)>,
    outliers: Vec<usize>,
}

impl OutlierSearch {
    pub(crate) fn new(packing: Packing) -> Self {
        Self {
            fuser: Fuser::new(packing),
            given: Vec::new(),
            order: Vec::new(),
            outliers: Vec::new(),
        }
    }

    /// The outliers among `rows` that disagree, in order. There are none if no majority agrees.
    pub(crate) fn run(&mut self, rows: &[f64], weights: Option<&[f64]>) -> &[usize] {
        let count = rows.len() / self.fuser.packing.width();
        self.fuser.load(rows, weights, std::slice::from_ref(&(0..count)));
        self.given.clone_from(&self.fuser.weights);
        self.order.clear();
        self.order.extend((0..count).filter(|&row| self.given[row] > 0.0).map(|row| (0.0, row)));
        self.outliers.clear();
        // A fusion of large matrices is too slow to be repeated a thousand times.
        let limit = if self.fuser.packing.len() < 5000 { MAX_ENUMERATED } else { 4 };
        if self.order.len() <= limit {
            self.enumerate()
        } else {
            self.concentrate()
        }
        self.outliers.sort_unstable();
        &self.outliers
    }

    /// The fused mean of the latest rows, without their outliers.
    pub(crate) fn mean_of_the_rest(&mut self) -> &[f64] {
        self.fuser.weights.clone_from(&self.given);
        self.outliers.iter().for_each(|&row| self.fuser.weights[row] = 0.0);
        self.fuser.fuse();
        &self.fuser.mean
    }

    /// Fuses the tracks at the places in `order` that `is_kept` accepts, and gives Q and their weight.
    fn fuse(&mut self, is_kept: &dyn Fn(usize) -> bool) -> [f64; 2] {
        parallel::checkpoint();
        for (place, &(_, row)) in self.order.iter().enumerate() {
            self.fuser.weights[row] = if is_kept(place) { self.given[row] } else { 0.0 };
        }
        [self.fuser.fuse(), self.fuser.weights.iter().sum()]
    }

    fn agrees(&self, [q, weight]: [f64; 2]) -> bool {
        let test = Heterogeneity::new(q, self.fuser.packing.dimension, weight);
        !(q.is_nan() || test.is_some_and(Heterogeneity::is_significant))
    }

    fn enumerate(&mut self) {
        let count = self.order.len();
        for size in 1..count.div_ceil(2) {
            let (mut least, mut best) = (f64::INFINITY, 0);
            for removed in (0..1_u32 << count).filter(|mask| mask.count_ones() as usize == size) {
                let fit = self.fuse(&|place| removed >> place & 1 == 0);
                if fit[0] < least && self.agrees(fit) {
                    (least, best) = (fit[0], removed);
                }
            }
            if best != 0 {
                let places = (0..count).filter(|place| best >> place & 1 == 1);
                return self.outliers.extend(places.map(|place| self.order[place].1));
            }
        }
    }

    /// Finds each track's distance from the latest fusion.
    fn measure(&mut self) {
        for (distance, row) in &mut self.order {
            *distance = self.given[*row] * self.fuser.distance(*row);
        }
    }

    fn concentrate(&mut self) {
        let nearer = |a: &(f64, usize), b: &(f64, usize)| a.0.total_cmp(&b.0).then(a.1.cmp(&b.1));
        let (count, rows) = (self.order.len(), self.order.clone());
        let mut kept = count / 2 + 1;
        let (mut least, mut best) = (f64::INFINITY, rows.clone());
        // The last start is from all the tracks, since one alone may not see every axis.
        for start in 0..=STARTS {
            self.order.clone_from(&rows);
            self.fuse(&|place| start == STARTS || place == start * count / STARTS);
            for _ in 0..2 {
                self.measure();
                self.order.select_nth_unstable_by(kept - 1, nearer);
                let [q, _] = self.fuse(&|place| place < kept);
                if q < least {
                    least = q;
                    best.clone_from(&self.order);
                }
            }
        }
        self.order = best;
        // The distances from one fusion bound the Q of every prefix, so the kept set grows by leaps.
        while kept < count {
            self.fuse(&|place| place < kept);
            self.measure();
            self.order.sort_unstable_by(nearer);
            let sums = self.order.iter().scan([0.0; 2], |sum, &(distance, row)| {
                *sum = [sum[0] + distance, sum[1] + self.given[row]];
                Some(*sum)
            });
            let bounds: Vec<_> = sums.take(count - 1).skip(kept - 1).collect();
            let more = bounds.partition_point(|&bound| self.agrees(bound));
            if more == 0 {
                break;
            }
            kept += more;
            self.outliers = self.order[kept - 1..].iter().map(|&(_, row)| row).collect();
        }
    }
}
