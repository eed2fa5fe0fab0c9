//! Tells by a line's first and last bytes which runners' sessions it may open.

/// How a line can begin or end. Its indent does not count, and only the two bytes at that edge do.
#[derive(Clone, Copy)]
pub(super) enum Edge {
    Start(&'static str),
    /// It begins with a digit.
    Number,
    End(&'static str),
}

/// A bit for each runner, by its place in the registry.
pub(super) type Runners = u32;

/// For each of the bytes at one edge, from the outside in, the runners that have each value there.
type Table = [[Runners; 256]; 2];

/// The edges of all the runners.
pub(super) struct Edges {
    starts: Table,
    ends: Table,
}

impl Edges {
    pub const NONE: Self = Self { starts: [[0; 256]; 2], ends: [[0; 256]; 2] };

    pub const fn add(&mut self, runner: usize, edges: &[Edge]) {
        let [edge, others @ ..] = edges else { return };
        match *edge {
            Edge::Start(text) => match *text.as_bytes().trim_ascii_start() {
                [outer, inner, ..] => allow(&mut self.starts, runner, [(outer, outer), (inner, inner)]),
                [outer] => allow(&mut self.starts, runner, [(outer, outer), ANY]),
                [] => allow(&mut self.starts, runner, [ANY, ANY]),
            },
            Edge::Number => allow(&mut self.starts, runner, [(b'0', b'9'), ANY]),
            Edge::End(text) => match *text.as_bytes() {
                [.., inner, outer] => allow(&mut self.ends, runner, [(outer, outer), (inner, inner)]),
                [outer] => allow(&mut self.ends, runner, [(outer, outer), ANY]),
                [] => allow(&mut self.ends, runner, [ANY, ANY]),
            },
        }
        self.add(runner, others);
    }

    /// The runners that have one of a line's edges, and now and then another.
    #[inline(always)]
    pub fn fitting(&self, text: &str) -> Runners {
        let text = text.as_bytes().trim_ascii_start();
        let (&[first, second, ..], &[.., last_but_one, last]) = (text, text) else { return 0 };
        let at =
            |table: &Table, outer: u8, inner: u8| table[0][usize::from(outer)] & table[1][usize::from(inner)];
        at(&self.starts, first, second) | at(&self.ends, last, last_but_one)
    }
}

const ANY: (u8, u8) = (0, u8::MAX);

/// Enters the least and the most that each byte at an edge can be.
const fn allow(table: &mut Table, runner: usize, ranges: [(u8, u8); 2]) {
    let mut index = 0;
    while index < 2 * 256 {
        let (place, byte) = (index / 256, (index % 256) as u8);
        if ranges[place].0 <= byte && byte <= ranges[place].1 {
            table[place][byte as usize] |= 1 << runner;
        }
        index += 1;
    }
}
