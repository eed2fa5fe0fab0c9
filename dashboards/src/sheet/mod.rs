//! An answer as sections of ranked items, which can be cut to a screenful or to a size and set in any format.

mod html;
mod markdown;
mod plot;
mod text;

use firstfault_report::{answer::LogLine, plural};

pub(crate) use self::plot::{Bar, Plot};
use crate::{
    description::{Body, Fact},
    phrase::{Phrase, code, plain, strong},
};

/// The rank from which an item is shown only when everything is asked for.
const BEYOND_A_SCREENFUL: usize = 1000;

const ALL_FLAG: &str = "`--all` prints more.";

/// An answer, ready to be drawn. The functions of [`answer`](crate::answer) make one.
#[derive(Clone, Debug, Default)]
pub struct Sheet {
    pub(crate) title: Phrase,
    /// The answer in a sentence.
    pub(crate) lead: Phrase,
    pub(crate) plots: Vec<Plot>,
    pub(crate) sections: Vec<Section>,
}

#[derive(Clone, Debug)]
pub(crate) struct Section {
    heading: Phrase,
    form: Form,
    /// What to call an item that is left out.
    noun: &'static str,
    items: Vec<Item>,
    /// How many more there are than it has.
    unlisted: usize,
}

#[derive(Clone, Debug)]
enum Form {
    /// An item is a paragraph.
    Words,
    /// An item is a label and its words.
    Facts,
    /// An item has a cell for each of these headings.
    Table(Vec<String>),
    /// An item is a line's number and its text.
    Log,
}

#[derive(Clone, Debug)]
struct Item {
    /// The higher, the sooner it is left out.
    rank: usize,
    cells: Vec<Phrase>,
    is_marked: bool,
}

impl Section {
    pub fn words(paragraphs: impl IntoIterator<Item = Phrase>) -> Self {
        let paragraphs = paragraphs.into_iter().filter(|words| !words.is_empty());
        Self::new(Form::Words, "remark", paragraphs.map(|words| vec![words]))
    }

    pub fn facts(facts: impl IntoIterator<Item = (&'static str, Phrase)>) -> Self {
        let facts = facts.into_iter().filter(|(_, words)| !words.is_empty());
        Self::new(Form::Facts, "point", facts.map(|(label, words)| vec![plain(label), words]))
    }

    /// A description's facts, without its pictures.
    pub fn of_description<'a>(facts: impl IntoIterator<Item = &'a Fact>) -> Self {
        Self::facts(facts.into_iter().filter_map(|fact| match &fact.body {
            Body::Words(words) => Some((fact.label, words.clone())),
            Body::Strip(_) => None,
        }))
    }

    /// A table without its empty columns.
    pub fn table(
        noun: &'static str,
        headings: impl IntoIterator<Item = impl Into<String>>,
        lines: impl IntoIterator<Item = Vec<Phrase>>,
    ) -> Self {
        let lines: Vec<_> = lines.into_iter().collect();
        let is_filled = |column: &usize| lines.iter().any(|line| !line[*column].is_empty());
        let columns = (0..).zip(headings.into_iter().map(Into::into)).filter(|(column, _)| is_filled(column));
        let (columns, headings): (Vec<_>, Vec<_>) = columns.unzip();
        let cells = |line: &Vec<Phrase>| columns.iter().map(|&column| line[column].clone()).collect();
        Self::new(Form::Table(headings), noun, lines.iter().map(cells))
    }

    /// Lines of a log, which are left out by their own ranks.
    pub fn log(noun: &'static str, lines: &[LogLine]) -> Self {
        let item = |line: &LogLine| {
            let number = plain(format!("{}{}", line.line, if line.marked { ':' } else { '-' }));
            let cells = vec![number, code(line.text.replace('\t', "    "))];
            Item { rank: line.rank as usize, cells, is_marked: line.marked }
        };
        Self { items: lines.iter().map(item).collect(), ..Self::new(Form::Log, noun, []) }
    }

    fn new(form: Form, noun: &'static str, items: impl IntoIterator<Item = Vec<Phrase>>) -> Self {
        let items = items.into_iter().enumerate().map(|(rank, cells)| Item { rank, cells, is_marked: false });
        Self { heading: Phrase::default(), form, noun, items: items.collect(), unlisted: 0 }
    }

    /// Names its items in the count of what is left out.
    pub fn counting(self, noun: &'static str) -> Self {
        Self { noun, ..self }
    }

    pub fn headed(self, heading: &str) -> Self {
        self.headed_by(strong(heading))
    }

    pub fn headed_by(self, heading: Phrase) -> Self {
        Self { heading, ..self }
    }

    /// Lets a screenful have its first `count` items. Where room is short, each section keeps a like part of its own.
    pub fn showing(mut self, count: usize) -> Self {
        self.items.iter_mut().for_each(|item| item.rank = item.rank * BEYOND_A_SCREENFUL / count);
        self
    }

    /// Makes it the `nth` of several like sections, of which a screenful has `count`.
    pub fn nth_of(mut self, nth: usize, count: usize) -> Self {
        self.items.iter_mut().for_each(|item| item.rank = item.rank.max(nth * BEYOND_A_SCREENFUL / count));
        self
    }

    /// Says that its items are only some of `total`.
    pub fn out_of(self, total: usize) -> Self {
        Self { unlisted: total.saturating_sub(self.items.len()), ..self }
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    /// Its items, in runs that share their first cell, as a label's facts do.
    fn paragraphs(&self) -> impl Iterator<Item = &[Item]> {
        self.items.chunk_by(|a, b| a.cells[0] == b.cells[0])
    }

    fn widest(&self, column: usize) -> usize {
        self.items.iter().map(|item| item.cells[column].width()).max().unwrap_or(0)
    }
}

/// The sections that are drawn, and what they leave out.
struct Cut {
    sections: Vec<Section>,
    /// `3 rows, 12 new lines`.
    left_out: String,
    /// Whether asking for everything would show more.
    has_more: bool,
}

impl Sheet {
    fn items(&self) -> impl Iterator<Item = &Item> {
        self.sections.iter().flat_map(|section| &section.items)
    }

    /// How many items are drawn where size is no object.
    fn wanted(&self, all: bool) -> usize {
        self.items().filter(|item| all || item.rank < BEYOND_A_SCREENFUL).count()
    }

    /// Keeps the `count` items of the lowest ranks, and among equals the earliest.
    fn cut(&self, count: usize) -> Cut {
        let mut order: Vec<_> = self.items().map(|item| item.rank).zip(0_usize..).collect();
        order.sort_unstable();
        let first_dropped = order.get(count).copied();
        let (mut places, mut sections, mut counts) = (0.., Vec::new(), Vec::<(&str, usize)>::new());
        for section in &self.sections {
            let kept = section.items.iter().zip(&mut places);
            let kept = kept.filter(|&(item, place)| first_dropped.is_none_or(|end| (item.rank, place) < end));
            let items: Vec<_> = kept.map(|(item, _)| item.clone()).collect();
            let dropped = section.items.len() - items.len() + section.unlisted;
            match counts.iter_mut().find(|(noun, _)| *noun == section.noun) {
                Some((_, count)) => *count += dropped,
                None => counts.push((section.noun, dropped)),
            }
            if !items.is_empty() {
                let (heading, form) = (section.heading.clone(), section.form.clone());
                sections.push(Section { heading, form, items, ..*section });
            }
        }
        let counts = counts.iter().filter(|(_, count)| *count > 0).map(|(noun, count)| plural(count, noun));
        Cut { sections, left_out: counts.collect::<Vec<_>>().join(", "), has_more: first_dropped.is_some() }
    }
}

impl Cut {
    /// The closing sentence, in which backticks mark code. Empty if nothing is left out.
    fn remark(&self, how: &str) -> String {
        match (self.left_out.as_str(), self.has_more) {
            ("", _) => String::new(),
            (left_out, true) => format!("Left out: {left_out}. {how}"),
            (left_out, false) => format!("Left out: {left_out}."),
        }
    }
}
