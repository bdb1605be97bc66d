//! Straight-line arithmetic, which runs on any [`Real`].

use mutua_numerics::{Real, outlined};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Operation {
    Negate,
    Add,
    Subtract,
    Multiply,
    Divide,
    Sqrt,
    Exp,
    ExpM1,
    Ln,
    Ln1p,
    Sin,
    Cos,
    /// 1 where it holds and 0 elsewhere, as is `Equal`.
    Less,
    Equal,
    Select,
}

impl Operation {
    /// Operands that the operation does not take are ignored.
    #[inline(always)]
    pub(super) fn apply<R: Real>(self, &a: &R, b: &R, c: &R) -> R {
        match self {
            Self::Negate => -a,
            Self::Add => a + *b,
            Self::Subtract => a - *b,
            Self::Multiply => a * *b,
            Self::Divide => a / *b,
            Self::Sqrt => a.sqrt(),
            Self::Exp => a.exp(),
            Self::ExpM1 => a.exp_m1(),
            Self::Ln => a.ln(),
            Self::Ln1p => a.ln_1p(),
            Self::Sin => a.sin(),
            Self::Cos => a.cos(),
            Self::Less => R::select(a.less(*b), R::one(), R::zero()),
            Self::Equal => R::select(a.equal(*b), R::one(), R::zero()),
            Self::Select => R::select(a.is_zero(), *c, *b),
        }
    }
}

/// Its registers hold the inputs, then the constants, then the result of each step.
#[derive(Debug)]
pub(crate) struct Program {
    pub(super) inputs: usize,
    pub(super) constants: Vec<f64>,
    pub(super) steps: Vec<(Operation, [u32; 3])>,
    pub(super) outputs: Vec<u32>,
}

impl Program {
    pub(crate) fn inputs(&self) -> usize {
        self.inputs
    }

    /// The register of each output.
    pub(crate) fn outputs(&self) -> &[u32] {
        &self.outputs
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.steps.is_empty() && self.outputs.iter().all(|&output| output as usize >= self.inputs)
    }

    /// Registers with the constants in place, for any number of calls to [`run`](Self::run).
    pub(crate) fn registers<R: Real>(&self) -> Vec<R> {
        let mut registers = vec![R::zero(); self.inputs + self.constants.len() + self.steps.len()];
        for (register, &constant) in registers[self.inputs..].iter_mut().zip(&self.constants) {
            *register = R::constant(constant);
        }
        registers
    }

    /// Runs every step, on the inputs that the first registers hold.
    pub(crate) fn run<R: Real>(&self, registers: &mut [R]) {
        outlined!(R, {
            let first = self.inputs + self.constants.len();
            for (index, &(operation, [a, b, c])) in self.steps.iter().enumerate() {
                registers[first + index] = operation.apply(
                    &registers[a as usize],
                    &registers[b as usize],
                    &registers[c as usize],
                );
            }
        });
    }

    pub(crate) fn evaluate<R: Real>(&self, inputs: &[R]) -> Vec<R> {
        let mut registers = self.registers();
        registers[..self.inputs].copy_from_slice(inputs);
        self.run(&mut registers);
        self.outputs.iter().map(|&output| registers[output as usize]).collect()
    }
}
