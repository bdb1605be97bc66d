//! One number for each row, at any stride.

use std::borrow::Cow;
use std::hint::black_box;
use std::ops::Range;

/// One entry of the parameters of many [`Members`](crate::Members), borrowed or owned.
#[derive(Debug, Clone)]
pub struct Column<'a> {
    numbers: Cow<'a, [f64]>,
    /// It is 0 or 1 if the numbers are owned.
    stride: usize,
    len: usize,
}

impl<'a> From<&'a [f64]> for Column<'a> {
    fn from(numbers: &'a [f64]) -> Self {
        Self::strided(numbers, 1, numbers.len())
    }
}

impl From<Vec<f64>> for Column<'_> {
    fn from(numbers: Vec<f64>) -> Self {
        Self { len: numbers.len(), numbers: numbers.into(), stride: 1 }
    }
}

impl<'a> Column<'a> {
    /// The same number in every row.
    pub fn constant(number: f64) -> Self {
        vec![number].into()
    }

    /// `len` rows, of which row `i` is `numbers[i * stride]`.
    #[inline]
    pub fn strided(numbers: &'a [f64], stride: usize, len: usize) -> Self {
        Self { numbers: numbers.into(), stride, len }
    }

    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The same column for `len` rows, if it has that many or just one, and holds their numbers.
    pub(super) fn broadcast(self, len: usize) -> Option<Self> {
        let stride = if self.len == 1 { 0 } else { self.stride };
        let fits = len == 0 || (len - 1).checked_mul(stride)? < self.numbers.len();
        (fits && (self.len == len || self.len == 1)).then_some(Self { stride, len, ..self })
    }

    /// The number in this `row`. It may panic if there is none.
    #[inline]
    pub fn at(&self, row: usize) -> f64 {
        self.numbers[row * self.stride]
    }

    /// The number in each row.
    pub fn iter(&self) -> impl Iterator<Item = f64> {
        let (numbers, stride) = (&*self.numbers, self.stride);
        (0..self.len).map(move |row| numbers[row * stride])
    }

    /// Reads the arrays that some `columns` are interleaved in, from end to end. The processor fetches
    /// ahead only for reading in order, so this halves the time of transposing them afterwards.
    pub(super) fn prefetch(columns: &[Self]) {
        const CACHE_LINE: usize = 8;
        let mut fetched: &[f64] = &[];
        for Self { numbers, stride, len } in columns {
            let is_dense = (CACHE_LINE..=2 * columns.len()).contains(stride);
            if is_dense && !fetched.as_ptr_range().contains(&numbers.as_ptr()) {
                fetched = &numbers[..numbers.len().min(len * stride)];
                black_box(fetched.iter().step_by(CACHE_LINE).fold(0, |all, x| all ^ x.to_bits()));
            }
        }
    }

    /// Fills `room` with the rows from `first` on.
    #[inline]
    pub(super) fn copy_into(&self, first: usize, room: &mut [f64]) {
        let (numbers, stride) = (&self.numbers[first * self.stride..], self.stride);
        room.iter_mut().enumerate().for_each(|(row, room)| *room = numbers[row * stride]);
    }

    /// The number in every row, if it is stored only once.
    pub(super) fn repeated(&self) -> Option<f64> {
        self.numbers.first().copied().filter(|_| self.stride == 0)
    }

    pub(super) fn contiguous(&self) -> Option<&[f64]> {
        (self.stride == 1 || self.len <= 1).then(|| &self.numbers[..self.len])
    }

    #[inline]
    pub(super) fn slice(&self, rows: Range<usize>) -> Column<'_> {
        let numbers = self.numbers.get(rows.start * self.stride..).unwrap_or_default();
        Column::strided(numbers, self.stride, rows.len())
    }

    pub(super) fn select(&self, rows: &[usize]) -> Column<'static> {
        match self.repeated() {
            Some(number) => Column { numbers: vec![number].into(), stride: 0, len: rows.len() },
            None => rows.iter().map(|&row| self.at(row)).collect::<Vec<_>>().into(),
        }
    }

    pub(super) fn into_owned(self) -> Column<'static> {
        let (numbers, stride) = match (self.repeated(), self.numbers) {
            (Some(number), _) => (vec![number], 0),
            (None, Cow::Owned(numbers)) => (numbers, 1),
            (None, Cow::Borrowed(numbers)) => {
                (Column::strided(numbers, self.stride, self.len).iter().collect(), 1)
            }
        };
        Column { numbers: numbers.into(), stride, len: self.len }
    }

    pub(super) fn append(&mut self, other: &Column<'_>) {
        if self.repeated().is_some_and(|number| other.repeated() == Some(number)) {
            self.len += other.len;
            return;
        }
        if self.stride != 1 || matches!(self.numbers, Cow::Borrowed(_)) {
            *self = self.iter().collect::<Vec<_>>().into();
        }
        self.numbers.to_mut().extend(other.iter());
        self.len += other.len;
    }
}
