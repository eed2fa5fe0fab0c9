//! Whether CI is better than last week.

use firstfault_report::{
    answer::{Health, Measure, Week},
    plural,
};

use super::{
    Sheet,
    words::{duration, time},
};
use crate::{
    phrase::{Phrase, Tone, code, dim, join, plain, strong, toned},
    sheet::{Bar, Plot, Section},
};

const PLOTTED_WEEKS: usize = 12;
const TABULATED_WEEKS: usize = 3;

/// The weekly figures, as plots and as a table with their denominators.
pub fn health(health: &Health) -> Sheet {
    let is_known = |measure: &Measure| health.weeks.iter().any(|week| figure(week, *measure).is_some());
    let measures: Vec<_> = Measure::ALL.iter().copied().filter(is_known).collect();
    let plots: Vec<_> = measures.iter().map(|&measure| plot(health, measure)).collect();
    let weeks = newest(health, TABULATED_WEEKS);
    let has_trend = health.weeks.len() > weeks.len();
    let line = |(&measure, plot): (&Measure, &Plot)| {
        let figures =
            weeks.iter().map(|week| figure(week, measure).map_or(dim("none"), |it| plain(it.in_full)));
        [plot.title.clone()].into_iter().chain(figures).chain(has_trend.then(|| plot.sparkline())).collect()
    };
    let trend = has_trend.then(|| plural(newest(health, PLOTTED_WEEKS).len(), "week"));
    let headings = [String::new()].into_iter().chain(weeks.iter().map(period)).chain(trend);
    let table = Section::table("measure", headings, measures.iter().zip(&plots).map(line));
    // One bar shows nothing that its figure does not.
    let plots = if health.weeks.len() > 1 { plots } else { Vec::new() };
    Sheet { title: strong("CI health, by week"), lead: verdict(health), plots, sections: vec![table] }
}

fn newest(health: &Health, count: usize) -> &[Week] {
    &health.weeks[health.weeks.len().saturating_sub(count)..]
}

fn verdict(health: &Health) -> Phrase {
    let list = |measures: &[Measure]| join(measures.iter().map(|&it| plain(name(it))), ", ") + ".";
    let verdict = match (health.weeks.len(), &health.better[..], &health.worse[..]) {
        (0, ..) => plain("There is no finished run to measure."),
        (1, ..) => plain("The history is too short to compare two weeks."),
        (_, [], []) => strong("No clear change") + " from the week before.",
        (_, better, []) => toned(Tone::Good, "Better") + " than the week before: " + list(better),
        (_, [], worse) => toned(Tone::Bad, "Worse") + " than the week before: " + list(worse),
        (_, better, worse) => {
            toned(Tone::Warning, "Mixed.")
                + " Better than the week before: "
                + list(better)
                + " Worse: "
                + list(worse)
        }
    };
    verdict
        + health
            .red_since
            .map(|since| plain(" The default branch has been red since ") + code(time(since)) + ".")
}

fn name(measure: Measure) -> &'static str {
    match measure {
        Measure::Green => "default branch green",
        Measure::ScheduledGreen => "scheduled runs green",
        Measure::FirstAttempts => "first attempts passed",
        Measure::Ejections => "merge queue ejections",
        Measure::HoursLost => "runner hours lost",
        Measure::TimeToMend => "median time to mend",
        other => other.as_str(),
    }
}

fn period(week: &Week) -> String {
    format!("{} to {}", week.from.strftime("%b %-d"), week.to.strftime("%b %-d"))
}

struct Figure {
    value: f64,
    in_short: String,
    in_full: String,
}

fn figure(week: &Week, measure: Measure) -> Option<Figure> {
    let share = |value: f64, of_what: String| {
        let in_short = format!("{:.0}%", 100.0 * value);
        Figure { value, in_full: format!("{in_short}{of_what}"), in_short }
    };
    let of_time = |value: f64| share(value, " of the time".to_owned());
    let rate = |hits: u32, of: u32| {
        (of > 0).then(|| share(f64::from(hits) / f64::from(of), format!(", {hits} of {of}")))
    };
    match measure {
        Measure::Green => week.green.map(of_time),
        Measure::ScheduledGreen => week.scheduled_green.map(of_time),
        Measure::FirstAttempts => rate(week.first_attempt_passes, week.runs),
        Measure::Ejections => rate(week.ejections, week.queue_entries),
        Measure::HoursLost => (week.hours > 0.0).then(|| {
            let digits = usize::from(week.hours < 100.0);
            share(
                week.hours_lost / week.hours,
                format!(", {:.digits$} of {:.digits$} h", week.hours_lost, week.hours),
            )
        }),
        Measure::TimeToMend => week.hours_to_mend.map(|value| {
            let in_short = duration(value * 3600.0);
            Figure { value, in_full: format!("{in_short}, {}", plural(week.mends, "mend")), in_short }
        }),
        _ => None,
    }
}

fn plot(health: &Health, measure: Measure) -> Plot {
    let weeks = newest(health, PLOTTED_WEEKS);
    let figures: Vec<_> = weeks.iter().map(|week| figure(week, measure)).collect();
    let top = match measure {
        Measure::TimeToMend => figures.iter().flatten().map(|it| it.value).fold(f64::MIN_POSITIVE, f64::max),
        _ => 1.0,
    };
    let bar = |(week, figure): (&Week, Option<Figure>)| Bar {
        height: figure.as_ref().map(|figure| figure.value / top),
        value: figure.map_or_else(|| "none".to_owned(), |figure| figure.in_short),
        label: week.to.strftime("%b %-d").to_string(),
    };
    let tone = match (health.better.contains(&measure), health.worse.contains(&measure)) {
        (true, _) => Tone::Good,
        (_, true) => Tone::Bad,
        _ => Tone::Muted,
    };
    Plot { title: plain(name(measure)), bars: weeks.iter().zip(figures).map(bar).collect(), tone }
}
