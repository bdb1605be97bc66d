//! What one contest found.

/// One side's result.
#[derive(Debug, Clone)]
pub(crate) struct Run {
    /// Its fastest time for one problem.
    pub(crate) seconds: f64,
    /// Its worst relative error against a tighter answer.
    pub(crate) error: f64,
    /// Its peak memory, for a whole program.
    pub(crate) bytes: Option<u64>,
}

/// How many times better than a peer mutua aims to be.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Target {
    pub(crate) speed: f64,
    pub(crate) memory: Option<f64>,
    /// The most memory that it may take, whatever the peer does.
    pub(crate) bytes: Option<u64>,
}

impl Target {
    pub(crate) const fn speed(speed: f64) -> Self {
        Self { speed, memory: None, bytes: None }
    }
}

#[derive(Debug, Clone)]
pub(crate) struct Rival {
    pub(crate) name: &'static str,
    pub(crate) version: String,
    pub(crate) target: Target,
    pub(crate) run: Run,
}

#[derive(Debug, Clone)]
pub(crate) struct Outcome {
    pub(crate) title: String,
    /// The relative error that mutua must keep to.
    pub(crate) accuracy: f64,
    pub(crate) ours: Run,
    pub(crate) rivals: Vec<Rival>,
    /// How to install each peer that could not run.
    pub(crate) missing: Vec<String>,
}

impl Outcome {
    pub(crate) fn speedup(&self, rival: &Rival) -> f64 {
        rival.run.seconds / self.ours.seconds
    }

    pub(crate) fn meets_target(&self, rival: &Rival) -> bool {
        let memory = rival.target.memory.zip(self.ours.bytes).zip(rival.run.bytes);
        self.speedup(rival) >= rival.target.speed
            && rival.target.bytes.is_none_or(|most| self.ours.bytes <= Some(most))
            && memory.is_none_or(|((factor, ours), theirs)| factor * ours as f64 <= theirs as f64)
    }

    pub(crate) fn failures(&self) -> Vec<String> {
        let Self { title, ours, accuracy, .. } = self;
        let missed = self.rivals.iter().filter(|rival| !self.meets_target(rival));
        let missed =
            missed.map(|rival| format!("{title}: the target against {} is missed", rival.name));
        let wrong =
            (ours.error > *accuracy).then(|| format!("{title}: an error of {:.1e}", ours.error));
        missed.chain(wrong).chain(self.missing.iter().cloned()).collect()
    }
}

/// The relative error of each answer, infinite for NaN. A true zero has none, and counts as right.
pub(crate) fn relative_errors(found: &[f64], tighter: &[f64]) -> impl Iterator<Item = f64> {
    let error = |(found, &tighter): (&f64, &f64)| {
        if tighter == 0.0 { 0.0 } else { (found / tighter - 1.0).abs() }
    };
    found
        .iter()
        .zip(tighter)
        .map(error)
        .map(|error| if error.is_nan() { f64::INFINITY } else { error })
}

pub(crate) fn worst_error(found: &[f64], tighter: &[f64]) -> f64 {
    relative_errors(found, tighter).fold(0.0, f64::max)
}
