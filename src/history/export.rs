//! A report as flat tables, in Parquet or CSV.

use std::{borrow::Cow, io::Write};

use firstfault_dashboards::safe;
use firstfault_report::{Event, Family, Job, Report, Run};
use polars::prelude::{AnyValue, Column, DataFrame, NamedFrom, ParquetWriter, Series};
use rustc_hash::FxHashMap;

use super::error::Error;

/// One table of an export.
pub struct Table {
    /// Its file's name, without an extension.
    pub name: &'static str,
    frame: DataFrame,
}

impl Table {
    /// The tables of a report, with its credentials masked.
    pub fn all(report: &Report) -> Result<[Self; 4], Error> {
        let table = |name, columns| DataFrame::new_infer_height(columns).map(|frame| Self { name, frame });
        Ok([
            table("jobs", jobs(report))?,
            table("events", events(report))?,
            table("families", families(report))?,
            table("family_jobs", family_jobs(report))?,
        ])
    }

    /// How many records it has.
    pub fn records(&self) -> usize {
        self.frame.height()
    }

    /// Writes it as Parquet.
    pub fn write_parquet(&mut self, out: impl Write) -> Result<(), Error> {
        Ok(ParquetWriter::new(out).finish(&mut self.frame).map(drop)?)
    }

    /// Writes it as CSV.
    pub fn write_csv(&self, out: impl Write) -> Result<(), Error> {
        let mut csv = csv::Writer::from_writer(out);
        csv.write_record(self.frame.get_column_names().iter().map(|name| name.as_str()))?;
        let mut columns: Vec<_> =
            self.frame.columns().iter().map(|it| it.as_materialized_series().iter()).collect();
        for _ in 0..self.records() {
            let cells = columns.iter_mut().filter_map(Iterator::next).map(cell);
            csv.write_record(cells.map(|cell| cell.into_owned().into_bytes()))?;
        }
        Ok(csv.flush().map_err(csv::Error::from)?)
    }
}

fn cell(value: AnyValue<'_>) -> Cow<'_, str> {
    match value {
        AnyValue::Null => "".into(),
        // A spreadsheet would run these as formulas. The apostrophe is its mark for text.
        AnyValue::String(text) if text.trim_start().starts_with(['=', '+', '-', '@']) => {
            format!("'{}", safe::visible(text)).into()
        }
        AnyValue::String(text) => safe::visible(text),
        // polars shortens numbers for display.
        AnyValue::Float64(number) => number.to_string().into(),
        other => other.to_string().into(),
    }
}

/// Makes a table's columns from its records.
struct Columns<R> {
    records: Vec<R>,
    columns: Vec<Column>,
}

impl<R: Copy> Columns<R> {
    fn of(records: impl IntoIterator<Item = R>) -> Self {
        Self { records: records.into_iter().collect(), columns: Vec::new() }
    }

    fn with<T>(mut self, name: &str, value: impl Fn(R) -> T) -> Self
    where
        Series: NamedFrom<Vec<T>, [T]>,
    {
        let values: Vec<_> = self.records.iter().map(|&record| value(record)).collect();
        self.columns.push(without_credentials(Series::new(name.into(), values)).into());
        self
    }
}

fn without_credentials(column: Series) -> Series {
    let Ok(texts) = column.str() else { return column };
    let clean: Vec<_> = texts.iter().map(|text| Some(safe::masked(text?).into_owned())).collect();
    Series::new(column.name().clone(), clean)
}

fn jobs(report: &Report) -> Vec<Column> {
    let runs: FxHashMap<_, _> = report.runs.iter().map(|run| (Some(run.id), run)).collect();
    let run = |job: &Job| -> Option<&Run> { runs.get(&job.run).copied() };
    Columns::of(&report.jobs)
        .with("job", |job| job.id)
        .with("name", |job| job.name.as_str())
        .with("row", |job| job.row.as_str())
        .with("run", |job| job.run)
        .with("attempt", |job| job.attempt)
        .with("workflow", |job| Some(run(job)?.workflow.as_str()))
        .with("event", |job| Some(run(job)?.event.as_str()))
        .with("branch", |job| run(job)?.branch.as_deref())
        .with("commit", |job| job.commit.as_deref())
        .with("started_at", |job| job.started_at.map(|time| time.to_string()))
        .with("seconds", |job| job.seconds)
        .with("outcome", |job| job.outcome.as_str())
        .with("log", |job| job.log.as_str())
        .with("category", |job| Some(job.category?.as_str()))
        .with("consequence", |job| job.consequence)
        .with("cause_test", |job| job.cause.as_ref()?.test.as_deref())
        .with("cause_line", |job| job.cause.as_ref()?.line)
        .with("cause_text", |job| Some(job.cause.as_ref()?.text.as_str()))
        .with("mechanism", |job| Some(job.verdict.as_ref()?.mechanism.as_str()))
        .with("gpu", |job| job.platform.gpu.as_deref())
        .with("driver", |job| job.platform.driver.as_deref())
        .with("runner", |job| job.platform.runner.as_deref())
        .with("url", |job| job.url.as_deref())
        .columns
}

fn events(report: &Report) -> Vec<Column> {
    let records =
        report.jobs.iter().flat_map(|job| (0..).zip(&job.events).map(|(at, event)| (job.id, at, event)));
    Columns::<(Option<u64>, u32, &Event)>::of(records)
        .with("job", |(job, ..)| job)
        .with("position", |(_, position, _)| position)
        .with("kind", |(.., event)| event.kind.as_str())
        .with("status", |(.., event)| event.status.as_str())
        .with("role", |(.., event)| event.role.as_str())
        .with("test", |(.., event)| event.test.as_deref())
        .with("phase", |(.., event)| Some(event.phase?.as_str()))
        .with("session", |(.., event)| event.session)
        .with("percent", |(.., event)| event.percent.map(u32::from))
        .with("line", |(.., event)| event.line)
        .with("message", |(.., event)| Some(&*event.message.as_ref()?.text))
        .with("inferred", |(.., event)| event.inferred)
        .columns
}

fn families(report: &Report) -> Vec<Column> {
    let list = |items: Vec<String>| (!items.is_empty()).then(|| items.join("; "));
    let axes =
        |family: &Family| family.explained_by.iter().map(|it| format!("{}={}", it.axis, it.value)).collect();
    Columns::of(&report.families)
        .with("family", |family| family.id.as_str())
        .with("title", |family| family.title.as_str())
        .with("nature", |family| family.nature.as_str())
        .with("state", |family| family.state.as_str())
        .with("category", |family| Some(family.category?.as_str()))
        .with("cascade", |family| family.cascade)
        .with("jobs", |family| family.rate.hits)
        .with("out_of", |family| family.rate.of)
        .with("rate_low", |family| family.rate.low)
        .with("rate_high", |family| family.rate.high)
        .with("explained_by", |family| list(axes(family)))
        .with("first_bad", |family| family.first_bad.as_deref())
        .with("fixed_at", |family| family.fixed_at.as_deref())
        .with("branch", |family| family.branch.as_deref())
        .with("mechanism", |family| Some(family.verdict.as_ref()?.mechanism.as_str()))
        .with("suspects", |family| list(family.suspects.iter().map(|it| it.test.clone()).collect()))
        .with("minutes", |family| family.cost.minutes)
        .with("reruns", |family| family.cost.reruns)
        .with("attempts_until_green", |family| family.cost.attempts_until_green)
        .with("pass_rate_gain", |family| family.cost.pass_rate_gain)
        .with("note", |family| family.triage.as_ref()?.note.as_deref())
        .with("issue", |family| family.triage.as_ref()?.issue.as_deref())
        .with("accepted", Family::is_accepted)
        .with("priority", |family| family.priority)
        .with("standing", |family| Some(family.standing?.as_str()))
        .with("scope", |family| Some(family.scope?.as_str()))
        .with("began_with", |family| family.began_with.as_deref())
        .with("owners", |family| list(family.owners.clone()))
        .columns
}

fn family_jobs(report: &Report) -> Vec<Column> {
    let records =
        report.families.iter().flat_map(|family| family.jobs.iter().map(|&job| (family.id.as_str(), job)));
    Columns::of(records).with("family", |(family, _)| family).with("job", |(_, job)| job).columns
}
