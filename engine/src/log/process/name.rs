//! What a prefix or a header says: the process's name, its clock and the record's level.

const MINOR_LEVELS: [&str; 4] = ["trace", "debug", "warn", "warning"];
const OTHER_LEVELS: [&str; 6] = ["info", "notice", "note", "error", "critical", "fatal"];
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
/// Words that every process's label may have.
const FILLERS: [&str; 12] =
    ["stdout", "stderr", "UTC", "AM", "PM", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
/// A number this long counts time, and not processes.
const EPOCH_DIGITS: usize = 9;

pub fn is_level(word: &str) -> bool {
    MINOR_LEVELS.iter().chain(&OTHER_LEVELS).any(|level| level.eq_ignore_ascii_case(word))
}

pub fn is_month(word: &str) -> bool {
    MONTHS.contains(&word)
}

/// Whether a word can differ between two lines of one process.
pub fn varies(word: &str) -> bool {
    is_level(word) || is_month(word) || FILLERS.contains(&word)
}

pub fn has_minor_level(label: &str) -> bool {
    words(label).any(|word| {
        MINOR_LEVELS.iter().any(|level| level.eq_ignore_ascii_case(word)) || glog_level(word) == Some("W")
    })
}

/// Writes the words of a label that stay the same for one process, and differ between processes.
pub fn write_name(label: &str, name: &mut String) {
    name.clear();
    let has_clock = label.contains(':') && words(label).any(|word| time_of_day(word).is_some());
    let (mut words, mut next_varies) = (words(label), false);
    while let Some(word) = words.next() {
        let rank = match word.get(..4).filter(|start| start.eq_ignore_ascii_case("rank")) {
            Some(_) if word.len() == 4 => words.next(),
            Some(_) => Some(word[4..].trim_start_matches(['=', '_', '-'])),
            // mpirun gives the job and then the rank. Beside a clock, a number is more often a pid.
            None if !has_clock || label.trim_end().ends_with(&format!(" {word}:")) => {
                Some(word.split_once(',').filter(|(job, _)| is_number(job)).map_or(word, |(_, rank)| rank))
            }
            None => None,
        };
        if let Some(rank) = rank.filter(|rank| is_number(rank) && rank.len() < EPOCH_DIGITS) {
            push_word(name, "rank");
            // Whatever follows is inside that process.
            return push_word(name, rank);
        }
        let is_id = !next_varies && word.len() < EPOCH_DIGITS && word.splitn(2, '/').all(is_number);
        if is_id || word.starts_with(|first: char| first.is_alphabetic()) && !is_incidental(word) {
            push_word(name, word);
        }
        // A day follows its month, and a thread's id follows glog's clock.
        next_varies = is_month(word) || glog_level(word).is_some() || next_varies && word.contains(':');
    }
}

/// The last time of day in a label, in milliseconds.
pub fn clock(label: &str) -> Option<u32> {
    words(label).filter_map(time_of_day).last()
}

fn words(label: &str) -> impl Iterator<Item = &str> {
    let words = label.split([' ', '\t', '[', ']', '(', ')', '<', '>', '|']);
    words.map(|word| word.trim_matches([':', ','])).filter(|word| !word.is_empty())
}

fn push_word(name: &mut String, word: &str) {
    name.extend((!name.is_empty()).then_some(' '));
    name.push_str(word);
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// A level, a date or a place in the source.
fn is_incidental(word: &str) -> bool {
    let is_place =
        word.split(':').nth(1).is_some_and(|line| is_number(line.split(',').next().unwrap_or(line)));
    varies(word) || glog_level(word).is_some() || is_place && word.contains('.')
}

/// glog's `W`, or `W0102` with the date.
fn glog_level(word: &str) -> Option<&str> {
    let (level, date) = word.split_at_checked(1)?;
    (matches!(level, "I" | "W" | "E" | "F") && (date.is_empty() || date.len() == 4 && is_number(date)))
        .then_some(level)
}

fn time_of_day(word: &str) -> Option<u32> {
    let time = word.get(word.find(':')?.checked_sub(2)?..)?;
    let mut parts = time.get(..8)?.split(':').map(|part| part.parse::<u32>().ok());
    let seconds = (parts.next()?? * 60 + parts.next()??) * 60 + parts.next()??;
    let fraction =
        time[8..].strip_prefix(['.', ',']).unwrap_or_default().bytes().take_while(u8::is_ascii_digit);
    let millis: u32 = fraction.zip([100, 10, 1]).map(|(digit, worth)| u32::from(digit - b'0') * worth).sum();
    Some(seconds * 1000 + millis)
}
