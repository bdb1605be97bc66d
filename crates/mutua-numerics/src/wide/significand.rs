//! Binary fractions of 256 bits. Every operation truncates, so exact results stay exact.

/// The fraction `(high · 2¹²⁸ + low) / 2²⁵⁶`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Significand {
    high: u128,
    low: u128,
}

impl Significand {
    pub(super) const BITS: u32 = 256;
    const HALF: Self = Self { high: 1 << 127, low: 0 };

    /// `bits / 2⁶⁴`.
    #[inline]
    pub(super) fn from_top(bits: u64) -> Self {
        Self { high: u128::from(bits) << 64, low: 0 }
    }

    /// The nearest `f64` to a fraction of at least ½.
    #[inline]
    pub(super) fn to_f64(self) -> f64 {
        let sticky = u64::from(self.high as u64 != 0 || self.low != 0);
        ((self.high >> 64) as u64 | sticky) as f64 / (1_u128 << 64) as f64
    }

    /// Least significant first.
    #[inline]
    fn limbs(self) -> [u64; 4] {
        [self.low as u64, (self.low >> 64) as u64, self.high as u64, (self.high >> 64) as u64]
    }

    #[inline]
    fn from_limbs(limbs: &[u64]) -> Self {
        let join = |at: usize| u128::from(limbs[at + 1]) << 64 | u128::from(limbs[at]);
        Self { high: join(2), low: join(0) }
    }

    #[inline]
    pub(super) fn leading_zeros(self) -> u32 {
        if self.high == 0 { 128 + self.low.leading_zeros() } else { self.high.leading_zeros() }
    }

    /// For `bits` below 256.
    #[inline]
    pub(super) fn shifted_left(self, bits: u32) -> Self {
        match bits {
            0 => self,
            1..128 => {
                Self { high: self.high << bits | self.low >> (128 - bits), low: self.low << bits }
            }
            _ => Self { high: self.low << (bits - 128), low: 0 },
        }
    }

    #[inline]
    pub(super) fn shifted_right(self, bits: u64) -> Self {
        match bits {
            0 => self,
            1..128 => {
                Self { high: self.high >> bits, low: self.low >> bits | self.high << (128 - bits) }
            }
            128..256 => Self { high: 0, low: self.high >> (bits - 128) },
            _ => Self { high: 0, low: 0 },
        }
    }

    /// `(1 + self) / 2`.
    #[inline]
    fn halved_with_carry(self) -> Self {
        let half = self.shifted_right(1);
        Self { high: half.high | Self::HALF.high, ..half }
    }

    /// The sum, and whether it was halved to fit.
    #[inline]
    pub(super) fn plus(self, other: Self) -> (Self, bool) {
        let (low, carry) = self.low.overflowing_add(other.low);
        let (high, carry) = self.high.carrying_add(other.high, carry);
        let sum = Self { high, low };
        (if carry { sum.halved_with_carry() } else { sum }, carry)
    }

    /// The difference from a fraction that is no larger.
    #[inline]
    pub(super) fn minus(self, other: Self) -> Self {
        let (low, borrow) = self.low.overflowing_sub(other.low);
        Self { high: self.high - other.high - u128::from(borrow), low }
    }

    /// The product of two fractions of at least ½, and whether it was doubled to be one too.
    #[inline]
    pub(super) fn times(self, other: Self) -> (Self, bool) {
        let mut product = [0; 8];
        for (i, a) in self.limbs().into_iter().enumerate() {
            let mut carry = 0;
            for (j, b) in other.limbs().into_iter().enumerate() {
                (product[i + j], carry) = a.carrying_mul_add(b, carry, product[i + j]);
            }
            product[i + 4] = carry;
        }
        let top = Self::from_limbs(&product[4..]);
        if top >= Self::HALF {
            return (top, false);
        }
        let doubled = top.shifted_left(1);
        (Self { low: doubled.low | u128::from(product[3] >> 63), ..doubled }, true)
    }

    /// The quotient of two fractions of at least ½, and whether it was halved to fit.
    pub(super) fn over(self, divisor: Self) -> (Self, bool) {
        let whole = self >= divisor;
        let mut remainder = if whole { self.minus(divisor) } else { self };
        let mut quotient = [0; 4];
        for digit in quotient.iter_mut().rev() {
            (*digit, remainder) = remainder.next_digit(divisor);
        }
        let fraction = Self::from_limbs(&quotient);
        (if whole { fraction.halved_with_carry() } else { fraction }, whole)
    }

    /// One step of long division in base 2⁶⁴: the digit and the new remainder.
    fn next_digit(self, divisor: Self) -> (u64, Self) {
        // With the divisor's top bit set, this guess is never too small, and at most two too large.
        let mut digit = u64::try_from(self.high / (divisor.high >> 64)).unwrap_or(u64::MAX);
        let [a, b, c, top] = self.limbs();
        loop {
            let (mut rest, mut carry, mut borrow) = ([0, a, b, c], 0, false);
            for (limb, factor) in rest.iter_mut().zip(divisor.limbs()) {
                let product;
                (product, carry) = factor.carrying_mul(digit, carry);
                (*limb, borrow) = limb.borrowing_sub(product, borrow);
            }
            if !top.borrowing_sub(carry, borrow).1 {
                return (digit, Self::from_limbs(&rest));
            }
            digit -= 1;
        }
    }
}
