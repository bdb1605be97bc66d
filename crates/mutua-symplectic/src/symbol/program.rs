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
    /// The register of each output.
    pub(super) outputs: Vec<u32>,
}

impl Program {
    pub(crate) fn inputs(&self) -> usize {
        self.inputs
    }

    pub(crate) fn outputs(&self) -> usize {
        self.outputs.len()
    }

    pub(crate) fn is_constant(&self) -> bool {
        self.steps.is_empty() && self.outputs.iter().all(|&output| output as usize >= self.inputs)
    }

    pub(crate) fn evaluate<R: Real>(&self, inputs: &[R]) -> Vec<R> {
        let mut outputs = vec![R::zero(); self.outputs.len()];
        Machine::new(self).evaluate(inputs, &mut outputs);
        outputs
    }
}

/// A program with its registers, for any number of runs.
pub(crate) struct Machine<'a, R> {
    program: &'a Program,
    registers: Vec<R>,
}

impl<'a, R: Real> Machine<'a, R> {
    pub(crate) fn new(program: &'a Program) -> Self {
        let Program { inputs, constants, steps, .. } = program;
        let mut registers = vec![R::zero(); inputs + constants.len() + steps.len()];
        for (register, &constant) in registers[*inputs..].iter_mut().zip(constants) {
            *register = R::constant(constant);
        }
        Self { program, registers }
    }

    pub(crate) fn evaluate(&mut self, inputs: &[R], outputs: &mut [R]) {
        let (program, registers) = (self.program, &mut self.registers[..]);
        outlined!(R, {
            registers[..program.inputs].copy_from_slice(inputs);
            let first = program.inputs + program.constants.len();
            for (index, &(operation, [a, b, c])) in program.steps.iter().enumerate() {
                registers[first + index] = operation.apply(
                    &registers[a as usize],
                    &registers[b as usize],
                    &registers[c as usize],
                );
            }
            for (output, &register) in outputs.iter_mut().zip(&program.outputs) {
                *output = registers[register as usize];
            }
        });
    }
}
