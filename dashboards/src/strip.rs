//! A test session from 0 to 100%, with what went wrong in it at the place where it did.

use std::ops::Range;

use firstfault_report::{Event, Job, Role, Session, Status, plural};

use crate::phrase::{Phrase, Tone, dim, spaces, toned};

/// What is drawn at one place. Where several fall together, the greatest shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mark {
    Unreached,
    Clear,
    Background,
    Victim,
    Isolated,
    Death,
    Onset,
}

impl Mark {
    pub const ALL: [Self; 7] = [
        Self::Clear,
        Self::Background,
        Self::Isolated,
        Self::Onset,
        Self::Victim,
        Self::Death,
        Self::Unreached,
    ];

    /// An ordinary xfail is as expected as a pass, and has none.
    pub fn of(event: &Event) -> Option<Self> {
        match event.role {
            Role::Onset => Some(Self::Onset),
            Role::Terminal => Some(Self::Death),
            _ if event.status == Status::Died => Some(Self::Death),
            Role::Victim => Some(Self::Victim),
            _ if event.is_hidden_oom() => Some(Self::Background),
            _ if !event.status.is_failure() && event.status != Status::Rerun => None,
            Role::Background => Some(Self::Background),
            Role::Isolated => Some(Self::Isolated),
        }
    }

    /// Its glyph, its tone and its name.
    fn looks(self) -> (&'static str, Tone, &'static str) {
        match self {
            Self::Unreached => ("·", Tone::Dim, "never ran"),
            Self::Clear => ("─", Tone::Good, "fine"),
            Self::Background => ("○", Tone::Muted, "background"),
            Self::Victim => ("▒", Tone::Warning, "victim"),
            Self::Isolated => ("◆", Tone::Bad, "isolated"),
            Self::Death => ("X", Tone::Fatal, "death"),
            Self::Onset => ("▼", Tone::Bad, "onset"),
        }
    }

    pub fn tone(self) -> Tone {
        self.looks().1
    }

    pub fn name(self) -> &'static str {
        self.looks().2
    }

    pub fn drawn(self) -> Phrase {
        toned(self.tone(), self.looks().0)
    }
}

/// The marks at one percent of a session, or in one column of a drawing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Place {
    pub mark: Mark,
    pub events: u32,
}

/// One for each percent from 0 to 100.
pub(crate) const PLACES: usize = 101;

#[derive(Clone, Debug)]
pub(crate) struct Strip {
    places: [Place; PLACES],
    /// The first place and the number of each kind of mark, from left to right.
    firsts: Vec<(Mark, u8, u32)>,
}

impl Strip {
    /// The session in which the job's cause lies, if any mark has a known place.
    pub fn of(job: &Job) -> Option<Self> {
        let placed = job.events.iter().filter(|event| event.percent.is_some());
        let weight = |event: &Event| Some((Mark::of(event)?, event.session));
        let (_, session) = placed.rev().filter_map(weight).max_by_key(|&(mark, _)| mark)?;
        Some(Self::of_session(job, session))
    }

    pub fn of_session(job: &Job, session: Option<u32>) -> Self {
        let events = || job.events.iter().filter(|event| event.session == session);
        let last = events().filter_map(|event| event.percent).max().unwrap_or(0);
        let died = events().any(|event| event.status == Status::Died && event.percent == Some(last));
        let reached = match session.and_then(|index| job.sessions.get(index as usize)) {
            Some(session) if !session.finished && died => usize::from(last),
            Some(session) => progress(session).max(last.into()),
            None => PLACES,
        };
        let blank = |at| Place { mark: if at <= reached { Mark::Clear } else { Mark::Unreached }, events: 0 };
        let mut strip = Self { places: std::array::from_fn(blank), firsts: Vec::new() };
        for (mark, percent) in events().filter_map(|event| Some((Mark::of(event)?, event.percent?.min(100))))
        {
            let place = &mut strip.places[usize::from(percent)];
            *place = Place { mark: place.mark.max(mark), events: place.events + 1 };
            match strip.firsts.iter_mut().find(|(known, ..)| *known == mark) {
                Some((.., count)) => *count += 1,
                None => strip.firsts.push((mark, percent, 1)),
            }
        }
        strip.firsts.sort_by_key(|&(_, percent, _)| percent);
        strip
    }

    /// The strip at another width. When stretched, only victims are drawn more than one column wide. When
    /// squeezed, a column has the events of its busiest percent, since sums would make an even run look jagged.
    pub fn columns(&self, width: usize) -> Vec<Place> {
        let mut columns = vec![Place { mark: Mark::Unreached, events: 0 }; width.max(1)];
        for (percent, place) in (0..).zip(&self.places) {
            let is_last =
                self.places.get(usize::from(percent) + 1).is_some_and(|next| next.mark == Mark::Unreached);
            let gap = if is_last { Mark::Unreached } else { Mark::Clear };
            for (nth, column) in columns[span(percent, width)].iter_mut().enumerate() {
                let is_drawn = nth == 0 || place.events == 0 || place.mark == Mark::Victim;
                let Place { mark, events } = if is_drawn { *place } else { Place { mark: gap, events: 0 } };
                *column = Place { mark: column.mark.max(mark), events: column.events.max(events) };
            }
        }
        columns
    }

    pub fn track(&self, width: usize) -> Phrase {
        self.columns(width).iter().map(|place| place.mark.drawn()).collect()
    }

    /// What the marks are, from left to right.
    pub fn captions(&self) -> impl Iterator<Item = (Mark, u8, String)> {
        self.firsts.iter().map(|&(mark, percent, count)| {
            let caption = match mark {
                Mark::Onset => format!("onset at {percent}%"),
                Mark::Death => format!("died at {percent}%"),
                Mark::Victim => plural(count, "victim"),
                _ => format!("{count} {}", mark.name()),
            };
            (mark, percent, caption)
        })
    }

    /// The captions in one line, each under its first mark or as near as the others allow.
    pub fn legend(&self, width: usize) -> Phrase {
        let caption = |(mark, percent, words): (Mark, u8, String)| {
            (span(percent, width).start, mark.drawn() + toned(mark.tone(), format!(" {words}  ")))
        };
        let captions: Vec<_> = self.captions().map(caption).collect();
        let mut needed = captions.iter().map(|(_, words)| words.width()).sum::<usize>();
        let mut line = Phrase::default();
        for (column, words) in captions {
            let start = column.min((width + 2).saturating_sub(needed));
            needed -= words.width();
            let gap = spaces(start.saturating_sub(line.width()));
            line = line + gap + words;
        }
        line
    }

    /// The track between its two ends, and the legend, in `width` columns.
    pub fn lines(&self, width: usize) -> Vec<Phrase> {
        let inner = width.saturating_sub("0%  100%".len()).clamp(1, PLACES);
        let legend = (spaces(3) + self.legend(inner)).wrap(width, 2);
        [dim("0% ") + self.track(inner) + dim(" 100%")].into_iter().chain(legend).collect()
    }
}

/// The columns that a percent takes in a strip of this width.
pub(crate) fn span(percent: u8, width: usize) -> Range<usize> {
    let percent = usize::from(percent.min(100));
    let start = percent * width / PLACES;
    start..((percent + 1) * width / PLACES).max(start + 1)
}

fn progress(session: &Session) -> usize {
    let counts = session.counts;
    let results =
        [counts.passed, counts.failed, counts.errors, counts.skipped, counts.xfailed, counts.xpassed];
    match session.planned {
        Some(planned @ 1..) => {
            results.iter().map(|&count| count as usize).sum::<usize>() * 100 / planned as usize
        }
        _ if session.finished => PLACES,
        _ => 0,
    }
}
