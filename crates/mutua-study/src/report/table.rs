//! The tables of a report: one row for each group, or one for each row of the study.

use std::io::Write;

use mutua_densities::Family;
use mutua_learning::{Side, parameter_names};

use super::Report;
use super::rounds::{Depth, Task};
use crate::failure::Result;
use crate::format::{Cells, Sheet};
use crate::kind::Answers;
use crate::options::refuse;
use crate::pooled::Pooled;

/// Where the parts of a table go. `convert` runs on the thread that made the part.
struct Sink<'a, T> {
    convert: &'a (dyn Fn(Sheet) -> Result<T> + Sync),
    take: &'a mut dyn FnMut(T) -> Result<()>,
}

/// A part of a CSV file: the header, and the rows.
type Lines = (Vec<u8>, Vec<u8>);

fn collect(fill: impl FnOnce(Sink<Sheet>) -> Result<()>) -> Result<Sheet> {
    let mut whole = Sheet::default();
    let take = &mut |part| {
        whole.append(part);
        Ok(())
    };
    fill(Sink { convert: &Ok, take })?;
    Ok(whole)
}

fn write(output: &mut dyn Write, fill: impl FnOnce(Sink<Lines>) -> Result<()>) -> Result<()> {
    let convert = &|sheet: Sheet| {
        let (mut header, mut rows) = Lines::default();
        sheet.write_header(&mut header)?;
        sheet.write_rows(&mut rows)?;
        Ok((header, rows))
    };
    let mut is_headed = false;
    let take = &mut |(header, rows): Lines| {
        if !std::mem::replace(&mut is_headed, true) {
            output.write_all(&header)?;
        }
        Ok(output.write_all(&rows)?)
    };
    fill(Sink { convert, take })
}

impl Report<'_> {
    /// One row for each group, which leads with its answer. With [`all`](crate::Options::all) it has
    /// the three posteriors too.
    ///
    /// # Errors
    /// The rows are not grouped, and have no answer.
    pub fn table(&self) -> Result<Sheet> {
        collect(|sink| self.fill_table(sink))
    }

    /// Writes the [`table`](Self::table) as CSV, without holding it.
    ///
    /// # Errors
    /// As for that, or the output fails.
    pub fn write_table(&self, output: &mut dyn Write) -> Result<()> {
        write(output, |sink| self.fill_table(sink))
    }

    /// One row for each row of the study: its share, its residual, and the answer without it.
    ///
    /// # Errors
    /// The rows were not kept; or they are not grouped, and have no answer.
    pub fn sources(&self) -> Result<Sheet> {
        collect(|sink| self.fill_sources(sink))
    }

    /// Writes the [`sources`](Self::sources) as CSV, without holding them.
    ///
    /// # Errors
    /// As for those, or the output fails.
    pub fn write_sources(&self, output: &mut dyn Write) -> Result<()> {
        write(output, |sink| self.fill_sources(sink))
    }

    /// In how many groups the rows disagree.
    pub(super) fn disagreeing(&self) -> Result<usize> {
        if let Some(&count) = self.disagreeing.get() {
            return Ok(count);
        }
        let work = &|task: &mut Task| {
            let answers =
                task.timer.computing(|| self.kind.answers(&self.context, task.groups.clone()));
            task.groups
                .clone()
                .zip(answers.verdicts)
                .for_each(|(group, verdict)| task.note(group, verdict));
            Ok(())
        };
        self.pass(Depth::Answer, work, &mut Ok)
    }

    fn fill_table<T: Send>(&self, Sink { convert, take }: Sink<T>) -> Result<()> {
        let depth = if self.context.options.all { Depth::Full } else { Depth::Answer };
        let disagreeing = self.pass(depth, &|task| convert(self.part_of_table(task)?), take)?;
        self.disagreeing.get_or_init(|| disagreeing);
        Ok(())
    }

    fn part_of_table(&self, task: &mut Task) -> Result<Sheet> {
        let (context, groups) = (&self.context, task.groups.clone());
        let Answers { sheet: answers, mut verdicts } =
            task.timer.computing(|| self.kind.answers(context, groups.clone()));
        let mut sheet = Sheet::default();
        match (&context.study.by, &verdicts[0]) {
            (Some(_), _) => {
                sheet.push("group", Cells::texts(groups.clone().map(|at| context.group(at).name())))
            }
            (None, Err(failure)) => return Err(failure.clone()),
            (None, Ok(_)) => {}
        }
        sheet.beside(answers);
        sheet.push(
            "rows",
            Cells::Numbers(groups.clone().map(|at| context.group(at).len() as f64).collect()),
        );
        sheet.of(&verdicts).truth("disagree", |&disagree| disagree);
        if context.options.all {
            let pooled = task.timer.computing(|| context.each(groups.clone(), Pooled::new));
            self.add_posteriors(&mut sheet, &pooled);
            task.timer.computing(|| self.kind.add_details(&mut sheet, context, &pooled));
            for (verdict, pooled) in verdicts.iter_mut().zip(pooled) {
                if let Some(failure) = pooled.map_or_else(Some, |pooled| pooled.failed_integral()) {
                    *verdict = verdict.clone().and(Err(failure));
                }
            }
        }
        let reasons =
            verdicts.iter().map(|verdict| verdict.as_ref().err().map(ToString::to_string));
        sheet.push("failure", Cells::texts(reasons.map(Option::unwrap_or_default)));
        groups.zip(verdicts).for_each(|(group, verdict)| task.note(group, verdict));
        Ok(sheet)
    }

    fn add_posteriors(&self, sheet: &mut Sheet, pooled: &[Result<Pooled>]) {
        let study = self.context.study;
        let (entries, names) = (study.entry_names(), parameter_names(study.empty.like()));
        sheet.of(pooled).number("weight", |pooled| pooled.summary().weight());
        for side in Side::ALL {
            let parts: Vec<_> = (pooled.iter().map(Result::as_ref))
                .map(|pooled| pooled.map(|pooled| pooled.side(side)))
                .map(|side| side.map(|side| (side.mode.as_ref().map(Family::parameters), side)))
                .collect();
            let mut columns = sheet.of(&parts);
            for (at, (entry, name)) in entries.iter().zip(&names).enumerate() {
                // A parameter that is held fixed has no marginal, which moves those after it.
                let marginal = |posterior: &'_ mutua_learning::Posterior<_>| {
                    let in_place =
                        posterior.parameters.get(at).filter(|marginal| marginal.name == *name);
                    in_place
                        .or_else(|| posterior.parameter(name))
                        .map(|found| (found.mean, found.sd, found.interval))
                };
                let prefix = format!("{side}_{entry}_");
                columns
                    .number(format!("{prefix}mode"), |(mode, _)| mode.as_ref().map(|mode| mode[at]))
                    .number(format!("{prefix}mean"), |(_, side)| marginal(side)?.0)
                    .number(format!("{prefix}sd"), |(_, side)| marginal(side)?.1)
                    .interval(&prefix, |(_, side)| marginal(side)?.2);
            }
        }
    }

    fn fill_sources<T: Send>(&self, Sink { convert, take }: Sink<T>) -> Result<()> {
        refuse(
            self.context.study.kept().is_none(),
            "each row's part needs the rows, which a summary does not keep",
        )?;
        // One group may be too long to hold.
        let stream = |pooled: &Pooled| self.kind.sources(pooled, &mut |part| take(convert(part)?));
        if let Some(outcome) = self.of_only(stream) {
            return outcome;
        }
        let work = &|task: &mut Task| {
            let mut sheet = Sheet::default();
            for index in task.groups.clone() {
                let group = self.context.group(index);
                let emit = &mut |part: Sheet| {
                    let mut named = Sheet::default();
                    named.push("group", Cells::texts((0..part.rows()).map(|_| group.name())));
                    named.beside(part);
                    sheet.append(named);
                    Ok(())
                };
                let outcome = task
                    .timer
                    .computing(|| self.kind.sources(&Pooled::new(group.checked()?)?, emit));
                task.note(index, outcome.map(|()| false));
            }
            (sheet.rows() > 0).then(|| convert(sheet)).transpose()
        };
        self.pass(Depth::Full, work, &mut |part| part.map_or(Ok(()), &mut *take)).map(drop)
    }
}
