//! Where [`Symbol`]s write their operations. [`Real`](mutua_numerics::Real) has no room for a
//! context, so the recording under way belongs to the thread.

use std::cell::RefCell;
use std::sync::atomic::{AtomicU32, Ordering};

use mutua_core::Error;
use rustc_hash::FxHashMap;

use super::program::{Operation, Program};
use super::{Symbol, Value};

const MAX_OPERATIONS: usize = 1 << 22;

thread_local! {
    static CURRENT: RefCell<Option<Recording>> = const { RefCell::new(None) };
}

/// A node of a recording.
#[derive(Debug, Clone, Copy, PartialEq)]
pub(super) struct Place {
    recording: u32,
    index: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Node {
    Input,
    Constant(u64),
    Step(Operation, [u32; 3]),
}

/// What a closure computes, and the first fault met on the way.
#[derive(Debug)]
pub(crate) struct Recorded {
    pub(crate) program: Program,
    pub(crate) fault: Option<Error>,
}

struct Recording {
    identity: u32,
    nodes: Vec<Node>,
    /// So that a repeated expression is computed once.
    known: FxHashMap<Node, u32>,
    fault: Option<Error>,
}

impl Recording {
    fn intern(&mut self, node: Node) -> u32 {
        *self.known.entry(node).or_insert_with(|| {
            self.nodes.push(node);
            self.nodes.len() as u32 - 1
        })
    }

    fn index(&mut self, symbol: Symbol) -> u32 {
        match symbol.0 {
            Value::Constant(value) => self.intern(Node::Constant(value.to_bits())),
            Value::Recorded(place) if place.recording == self.identity => place.index,
            Value::Recorded(_) => {
                let cause = "a symbol was used outside the closure that received it";
                self.fault.get_or_insert(Error::InvalidInput(cause.into()));
                self.index(f64::NAN.into())
            }
        }
    }

    fn symbol(&self, index: u32) -> Symbol {
        Symbol(Value::Recorded(Place { recording: self.identity, index }))
    }

    fn push(&mut self, operation: Operation, operands: [Symbol; 3]) -> Option<Symbol> {
        let operands = operands.map(|operand| self.index(operand));
        if let Err(error) =
            Error::check_limit("a formula's length", self.nodes.len(), MAX_OPERATIONS)
        {
            self.fault.get_or_insert(error);
        }
        if self.fault.is_some() {
            return None;
        }
        let index = self.intern(Node::Step(operation, operands));
        Some(self.symbol(index))
    }

    /// Keeps the nodes on which the outputs depend.
    fn finish(mut self, inputs: usize, outputs: &[Symbol]) -> Recorded {
        let outputs: Vec<u32> = outputs.iter().map(|&output| self.index(output)).collect();
        let mut needed = vec![false; self.nodes.len()];
        outputs.iter().for_each(|&output| needed[output as usize] = true);
        for (index, node) in self.nodes.iter().enumerate().rev() {
            if let (true, Node::Step(_, operands)) = (needed[index], node) {
                operands.iter().for_each(|&operand| needed[operand as usize] = true);
            }
        }
        let kept = || self.nodes.iter().enumerate().filter(|&(index, _)| needed[index]);
        let mut registers: Vec<u32> = (0..self.nodes.len() as u32).collect();
        let (mut constants, mut steps) = (Vec::new(), Vec::new());
        for (index, node) in kept() {
            if let Node::Constant(bits) = *node {
                registers[index] = (inputs + constants.len()) as u32;
                constants.push(f64::from_bits(bits));
            }
        }
        for (index, node) in kept() {
            if let Node::Step(operation, operands) = *node {
                registers[index] = (inputs + constants.len() + steps.len()) as u32;
                steps.push((operation, operands.map(|operand| registers[operand as usize])));
            }
        }
        let outputs = outputs.iter().map(|&output| registers[output as usize]).collect();
        Recorded { program: Program { inputs, constants, steps, outputs }, fault: self.fault }
    }
}

/// Puts back the recording that was interrupted, even if a closure panics.
struct Interrupted(Option<Recording>);

impl Drop for Interrupted {
    fn drop(&mut self) {
        CURRENT.set(self.0.take());
    }
}

/// Boxed, so that recording is compiled once and not for each closure.
type Body<'a> = Box<dyn FnOnce(&[Symbol]) -> Vec<Symbol> + 'a>;

/// Runs `body` once, on this many coordinates.
pub(crate) fn record(inputs: usize, body: Body) -> Recorded {
    static RECORDINGS: AtomicU32 = AtomicU32::new(0);
    let recording = Recording {
        identity: RECORDINGS.fetch_add(1, Ordering::Relaxed),
        nodes: vec![Node::Input; inputs],
        known: FxHashMap::default(),
        fault: None,
    };
    let coordinates: Vec<_> = (0..inputs as u32).map(|index| recording.symbol(index)).collect();
    let _interrupted = Interrupted(CURRENT.replace(Some(recording)));
    let outputs = body(&coordinates);
    CURRENT.take().expect("inner recordings put this one back").finish(inputs, &outputs)
}

/// Spoils the recording under way, unless an earlier fault has.
pub(crate) fn fail(error: Error) {
    CURRENT.with_borrow_mut(|current| {
        if let Some(recording) = current {
            recording.fault.get_or_insert(error);
        }
    });
}

/// The result of an operation. After a fault it is a constant NaN, which ends any loop on a mask.
pub(super) fn push(operation: Operation, operands: [Symbol; 3]) -> Symbol {
    if let [Value::Constant(a), Value::Constant(b), Value::Constant(c)] = operands.map(|x| x.0) {
        return operation.apply(&a, &b, &c).into();
    }
    CURRENT
        .with_borrow_mut(|current| current.as_mut()?.push(operation, operands))
        .unwrap_or(f64::NAN.into())
}
