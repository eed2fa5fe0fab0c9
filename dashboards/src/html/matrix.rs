//! Rows by runs, with a link for each attempt of each job.

use firstfault_report::Report;

use super::parts::{class, inline};
use crate::{
    description::{job, rows},
    grid::{self, Attempt, Fate, Grid},
    phrase::{code, dim, join},
    safe,
};

/// The newest `most` runs, with the rows grouped by the axis that explains the most urgent family.
pub(super) fn table(report: &Report, most: usize) -> String {
    if report.runs.is_empty() {
        return String::new();
    }
    let grid = Grid::new(report);
    let runs = report.runs.len().saturating_sub(most)..report.runs.len();
    let heading = |run| format!("<th title=\"{}\">{}</th>", safe::html(&rows::run(run).text()), run.number);
    let head: String = report.runs[runs.clone()].iter().map(heading).collect();
    let axis =
        report.families.iter().find_map(|family| family.explained_by.first()).map(|it| it.axis.as_str());

    let mut body = String::new();
    for group in grid::groups(report, axis, |_| true) {
        if let Some(axis) = axis {
            let words = inline(&rows::group_heading(axis, &group));
            body +=
                &format!("<tr class=\"group\"><th>{words}</th><td colspan=\"{}\"></td></tr>\n", runs.len());
        }
        for row in group.rows {
            let marks =
                |run| grid.cell(row, run).iter().map(|attempt| mark(report, attempt)).collect::<String>();
            let cells: String = runs.clone().map(|run| format!("<td>{}</td>", marks(run))).collect();
            body += &format!("<tr><th>{}</th>{cells}</tr>\n", inline(&code(&report.rows[row].name)));
        }
    }
    let legend = join(Fate::ALL.map(|fate| fate.drawn() + dim(format!(" {}", fate.name()))), "\u{2003}");
    let cut =
        (runs.start > 0).then(|| dim(format!(" These are the newest {most} of {} runs.", report.runs.len())));
    format!(
        "<p>{}</p>\n<p>{}</p>\n<div class=\"scroll newest\"><table class=\"matrix\"><thead><tr><th>run</th>{head}</tr></thead>\n{body}</table></div>\n",
        inline(&(dim("A mark for each attempt. Point at one for its cause.") + cut)),
        inline(&legend),
    )
}

fn mark(report: &Report, attempt: &Attempt) -> String {
    let (job, fate) = (&report.jobs[attempt.job], attempt.fate);
    let about =
        job::cascade_outline(job).or_else(|| fate.is_failure().then(|| job::gist(job))).unwrap_or_default();
    let title = safe::html(&join([dim(fate.name()), about], ": ").clip(160).text());
    let address = job.url.as_deref().and_then(safe::web_address);
    let link = address.map(|address| format!(" href=\"{}\"", safe::html(&address))).unwrap_or_default();
    format!("<a class=\"{}\" title=\"{title}\"{link}>{}</a>", class(fate.tone()), fate.drawn().text())
}
