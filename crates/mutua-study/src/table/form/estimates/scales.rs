//! Whether estimates are ratios, logarithms or plain numbers, and whether their limits agree.

use super::{Estimates, Spread, is_metafor};
use crate::failure::Result;
use crate::table::form::Flaw;
use crate::table::form::limits::{self, Scales};
use crate::table::header::Header;
use crate::table::options::{Log, Options};
use crate::table::{heading, refuse};

impl Estimates {
    /// The same, with its scales settled by the options, the headings and the sample.
    pub(super) fn settled(self, header: &Header, options: &Options) -> Result<Self> {
        let (name, errors) = (&header.names[self.mean], self.errors());
        if options.sd_of.is_some() && !matches!(self.spread, Spread::Bar(_)) && self.both.is_none()
        {
            return refuse("--sd-of needs the columns `sd` and `n`");
        }
        let headed = match (heading::says_ratio(name), heading::says_logarithm(name)) {
            (true, _) => Some(Log::Ratios),
            (_, true) => Some(Log::Logs),
            _ => None,
        };
        let stated = options.log.filter(|&log| log != Log::Auto);
        let log = stated.or(headed).or(options.log);
        let scales = match (self.spread, log) {
            _ if self.both.is_some() => self.shown_scales(log, header),
            (_, Some(Log::Logs | Log::Off)) => Scales::Same,
            (Spread::Limits(_), None)
                if limits::are_ratios(&header.numbers(&self.on_one_scale())) =>
            {
                return refuse(
                    "the limits are lopsided, as those of ratios are; give --log to pool them as ratios, or --log=off to pool them as they are",
                );
            }
            (_, None) => Scales::Same,
            (Spread::Limits(_), _) => Scales::Ratio,
            (Spread::Split(_), _) => {
                return refuse(
                    "`minus` and `plus` cannot be the errors of a ratio's logarithm; give the ratio's `lower` and `upper` limits",
                );
            }
            (_, _) if stated.is_some() => Scales::Ratio,
            (_, Some(Log::Ratios))
                if options.log.is_some() || heading::says_logarithm(&header.names[errors[0]]) =>
            {
                Scales::Ratio
            }
            (_, Some(Log::Ratios)) => {
                return refuse(format!(
                    "{} holds ratios, which are pooled as logarithms; give --log=ratios if {} belongs to their logarithms, or else add their `lower` and `upper` limits; if they are no ratios, give --log=off",
                    header.shown(self.mean),
                    header.shown(errors[0])
                ));
            }
            _ if is_metafor(header, errors[0])
                || header.numbers(&[self.mean]).iter().any(|row| row[0] < 0.0) =>
            {
                Scales::Same
            }
            _ => {
                return refuse(format!(
                    "give --log=logs if {} holds logarithms already, or --log=ratios if it holds ratios and {} belongs to their logarithms",
                    header.shown(self.mean),
                    header.shown(errors[0])
                ));
            }
        };
        errors.iter().try_for_each(|&error| heading::check_units(header, self.mean, error))?;
        let is_logarithm = scales.has_ratio_estimate() || log.is_some_and(|log| log != Log::Off);
        Ok(Self { scales, is_logarithm, ..self })
    }

    /// Of the scales that `log` allows, the first under which most of the sample's limits agree.
    /// Where a round number such as 2 lets several agree, it is taken for 2.00.
    fn shown_scales(&self, log: Option<Log>, header: &Header) -> Scales {
        let allowed: &[_] = match log {
            Some(Log::Ratios) => &[Scales::Ratio, Scales::RatioError],
            Some(Log::Logs | Log::Off) => &[Scales::Same, Scales::RatioLimits],
            Some(Log::Auto) => {
                &[Scales::Ratio, Scales::Same, Scales::RatioError, Scales::RatioLimits]
            }
            None => &[Scales::Same, Scales::Ratio, Scales::RatioLimits, Scales::RatioError],
        };
        let columns: Vec<_> = self
            .columns()
            .iter()
            .map(|&(column, _)| column)
            .filter(|&column| Some(column) != self.df)
            .collect();
        let (mut row, mut misses) =
            (vec![f64::NAN; header.names.len()], vec![[0, 0]; allowed.len()]);
        for numbers in header.numbers(&columns) {
            columns.iter().zip(numbers).for_each(|(&column, number)| row[column] = number);
            for (&scales, misses) in allowed.iter().zip(&mut misses) {
                // Ratios that nothing else points to must not be concluded from round numbers.
                let is_unprompted = log.is_none() && scales != Scales::Same;
                misses[0] += usize::from(!self.agrees(&row, scales, is_unprompted));
                misses[1] += usize::from(!self.agrees(&row, scales, true));
            }
        }
        allowed[(0..allowed.len()).min_by_key(|&index| misses[index]).unwrap_or(0)]
    }

    /// Whether the row's limits agree with its error bar, or it lacks one of them. If it `is_strict`,
    /// the estimate and its limits have as many decimals as the longest of them.
    pub(super) fn agrees(&self, row: &[f64], scales: Scales, is_strict: bool) -> bool {
        let Some((bar, [lower, upper])) = self.both else { return true };
        let size = bar.size.map_or(1.0, |size| row[size]);
        let printed = [self.mean, bar.column, lower, upper].map(|column| row[column]);
        let numbers = [printed[0], bar.sd(printed[1], size), printed[2], printed[3]];
        // Limits from Student's t are wider than those from the normal.
        let agree = |slack| scales.agree(numbers, slack, self.z, self.df.or(bar.size).is_some());
        numbers.iter().any(|number| !number.is_finite()) || agree([0.0; 4]) || {
            let mut slack: [f64; 4] =
                std::array::from_fn(|at| limits::rounding(printed[at]).min(self.max_rounding[at]));
            if is_strict {
                let finest = slack[0].min(slack[2]).min(slack[3]);
                slack = [finest, slack[1], finest, finest];
            }
            slack[1] = numbers[1] - bar.sd((printed[1] - slack[1]).max(0.0), size);
            agree(slack)
        }
    }

    #[cold]
    pub(super) fn disagreement(&self, row: &[f64]) -> Flaw {
        let (bar, [lower, upper]) = self.both.expect("there are limits beside an error bar");
        let cause = format!(
            "{:?} disagrees with the limits {:?} and {:?}, which should lie {:.2} standard errors from {:?}; give --level if they have another level, or --ignore either the limits or the error bar",
            row[bar.column], row[lower], row[upper], self.z, row[self.mean]
        );
        Flaw { column: Some(bar.column), cause }
    }
}
