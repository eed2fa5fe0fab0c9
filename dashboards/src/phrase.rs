//! Words with a meaning attached, which each drawing styles in its own way.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::safe;

/// What a piece of text is, or how it should feel.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Tone {
    #[default]
    Plain,
    Strong,
    Dim,
    /// Quoted from a log, or to be typed.
    Code,
    Good,
    /// There, but not the cause.
    Muted,
    Warning,
    Bad,
    Fatal,
    /// What a search was for.
    Found,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub text: String,
    pub tone: Tone,
    pub link: Option<String>,
}

/// One line of spans, with no control characters in it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Phrase(Vec<Span>);

pub(crate) fn plain(text: impl AsRef<str>) -> Phrase {
    toned(Tone::Plain, text)
}

pub(crate) fn dim(text: impl AsRef<str>) -> Phrase {
    toned(Tone::Dim, text)
}

pub(crate) fn code(text: impl AsRef<str>) -> Phrase {
    toned(Tone::Code, text)
}

pub(crate) fn strong(text: impl AsRef<str>) -> Phrase {
    toned(Tone::Strong, text)
}

pub(crate) fn toned(tone: Tone, text: impl AsRef<str>) -> Phrase {
    Phrase(vec![Span { text: safe::visible(text.as_ref()).into_owned(), tone, link: None }])
}

/// A sentence of firstfault's own, in which backticks mark code.
pub(crate) fn sentence(text: impl AsRef<str>) -> Phrase {
    let text = safe::masked(text.as_ref());
    let has_pairs = text.matches('`').count().is_multiple_of(2);
    let parts = text.split('`').zip([Tone::Plain, Tone::Code].into_iter().cycle());
    if has_pairs { parts.map(|(part, tone)| toned(tone, part)).collect() } else { plain(text) }
}

pub(crate) fn spaces(count: usize) -> Phrase {
    Phrase(vec![Span { text: " ".repeat(count), ..Span::default() }])
}

/// The phrases that are not empty, with `separator` between them.
pub(crate) fn join(phrases: impl IntoIterator<Item = Phrase>, separator: &str) -> Phrase {
    let phrases = phrases.into_iter().filter(|phrase| !phrase.is_empty());
    phrases.reduce(|all, next| all + separator + next).unwrap_or_default()
}

impl Phrase {
    pub fn spans(&self) -> &[Span] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(|span| span.text.is_empty())
    }

    pub fn width(&self) -> usize {
        self.0.iter().map(|span| span.text.width()).sum()
    }

    pub fn text(&self) -> String {
        self.0.iter().map(|span| span.text.as_str()).collect()
    }

    pub fn linked(mut self, address: Option<&str>) -> Self {
        self.0.iter_mut().for_each(|span| span.link = address.map(str::to_owned));
        self
    }

    /// With `lead` before it, unless it is empty.
    pub fn after(self, lead: &str) -> Self {
        if self.is_empty() { self } else { plain(lead) + self }
    }

    /// With its plain words dim.
    pub fn dimmed(mut self) -> Self {
        self.0.iter_mut().filter(|span| span.tone == Tone::Plain).for_each(|span| span.tone = Tone::Dim);
        self
    }

    pub fn trim_end(&self) -> Self {
        self.slice(0..self.text().trim_end().len())
    }

    /// What comes before the last of any of these separators.
    pub fn before_last(&self, separators: &[&str]) -> Option<Self> {
        let text = self.text();
        Some(self.slice(0..separators.iter().filter_map(|separator| text.rfind(separator)).max()?))
    }

    /// At most `width` columns, with an ellipsis for the end if it is cut.
    pub fn clip(self, width: usize) -> Self {
        match width {
            _ if self.width() <= width => self,
            0 => Self::default(),
            _ => self.slice(0..fitting(self.text().chars(), width - 1)) + dim("…"),
        }
    }

    /// The same, but cut in the middle, because the names of tests and rows differ at their ends.
    pub fn squeeze(self, width: usize) -> Self {
        if self.width() <= width || width < 8 {
            return self.clip(width);
        }
        let (text, head) = (self.text(), width / 3);
        let tail = text.len() - fitting(text.chars().rev(), width - head - 1);
        self.slice(0..fitting(text.chars(), head)) + dim("…") + self.slice(tail..text.len())
    }

    /// Exactly `width` columns, aligned left.
    pub fn fit(self, width: usize) -> Self {
        let clipped = self.clip(width);
        let padding = spaces(width.saturating_sub(clipped.width()));
        clipped + padding
    }

    /// At least `width` columns, aligned right.
    pub fn right(self, width: usize) -> Self {
        spaces(width.saturating_sub(self.width())) + self
    }

    /// Lines of at most `width` columns, broken at spaces where possible. The last of `most` is clipped.
    pub fn wrap(&self, width: usize, most: usize) -> Vec<Self> {
        let (text, width) = (self.text(), width.max(2));
        let mut lines = Vec::new();
        let mut start = 0;
        loop {
            let rest = &text[start..];
            let room = fitting(rest.chars(), width);
            if room == rest.len() || lines.len() + 1 >= most {
                lines.push(self.slice(start..text.len()).clip(width));
                return lines;
            }
            let end = break_point(rest, room, width);
            lines.push(self.slice(start..start + end));
            start = text.len() - rest[end..].trim_start_matches(' ').len();
            if start == text.len() {
                return lines;
            }
        }
    }

    /// The part at these bytes of [`Self::text`].
    fn slice(&self, bytes: std::ops::Range<usize>) -> Self {
        let mut offset = 0;
        let part = |span: &Span| {
            let within = |byte: usize| byte.saturating_sub(offset).min(span.text.len());
            let text = &span.text[within(bytes.start)..within(bytes.end)];
            offset += span.text.len();
            (!text.is_empty()).then(|| Span {
                text: text.to_owned(),
                tone: span.tone,
                link: span.link.clone(),
            })
        };
        Self(self.0.iter().filter_map(part).collect())
    }
}

/// How many bytes of these characters fit into `width` columns.
pub(crate) fn fitting(characters: impl Iterator<Item = char>, width: usize) -> usize {
    let mut used = 0;
    let fits = |c: &char| {
        // This selector can widen the character before it into an emoji.
        used += if *c == '\u{fe0f}' { 1 } else { c.width().unwrap_or(0) };
        used <= width
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// The last space within `room` bytes, unless the word after it would have to be cut anyway.
fn break_point(text: &str, room: usize, width: usize) -> usize {
    let next_word_fits = |&space: &usize| text[space + 1..].split(' ').next().unwrap_or("").width() <= width;
    match text[room..].starts_with(' ') {
        true => room,
        false => text[..room].rfind(' ').filter(|&space| space > 0).filter(next_word_fits).unwrap_or(room),
    }
}

impl std::ops::Add for Phrase {
    type Output = Self;

    fn add(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }
}

impl std::ops::Add<&str> for Phrase {
    type Output = Self;

    fn add(self, text: &str) -> Self {
        self + plain(text)
    }
}

impl std::ops::Add<Option<Self>> for Phrase {
    type Output = Self;

    fn add(self, other: Option<Self>) -> Self {
        self + other.unwrap_or_default()
    }
}

impl FromIterator<Self> for Phrase {
    fn from_iter<I: IntoIterator<Item = Self>>(phrases: I) -> Self {
        let mut spans = Vec::<Span>::new();
        for span in phrases.into_iter().flat_map(|phrase| phrase.0) {
            match spans.last_mut() {
                Some(last) if last.tone == span.tone && last.link == span.link => last.text += &span.text,
                _ => spans.push(span),
            }
        }
        Self(spans)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wrapped(text: &str, width: usize, most: usize) -> Vec<String> {
        plain(text).wrap(width, most).iter().map(Phrase::text).collect()
    }

    #[test]
    fn lines_break_at_spaces_and_inside_only_overlong_words() {
        assert_eq!(wrapped("one two three", 7, 9), ["one two", "three"]);
        assert_eq!(wrapped("a bcdefghij", 6, 9), ["a bcde", "fghij"]);
        assert_eq!(wrapped("one two three four", 7, 2), ["one two", "three …"]);
    }

    #[test]
    fn wide_characters_take_two_columns() {
        assert_eq!(wrapped("显存不足", 5, 9), ["显存", "不足"]);
        assert_eq!(plain("显存不足").fit(6).text(), "显存… ");
        assert_eq!(plain("🗄\u{fe0f} store").fit(5).width(), 5);
    }

    #[test]
    fn squeezing_keeps_both_ends_and_their_tones() {
        let squeezed = (code("tests/unit/") + strong("test_pool")).squeeze(13);
        assert_eq!(squeezed, code("test") + dim("…") + strong("est_pool"));
    }
}
