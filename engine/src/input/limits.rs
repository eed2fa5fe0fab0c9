//! The limits on one input.

/// The most that an input may unpack to.
pub const MAX_UNPACKED: u64 = 32 << 30;
/// How many times its own size an input may unpack to, once it is past the free allowance. Real logs reach about
/// 50, one line repeated without end about 350 under gzip, and a gzip bomb 1,000.
pub const MAX_EXPANSION: u64 = 500;
/// What any input may unpack to, however small it is.
pub const FREE_EXPANSION: u64 = 128 << 20;
/// The lines that it may have within that. Short lines take far longer to read than their bytes suggest.
pub const FREE_LINES: usize = 4_000_000;
/// The most entries, or jobs of `gh` output, in an input.
pub const MAX_ENTRIES: usize = 50_000;
/// The most layers of compression and archives.
pub const MAX_NESTING: usize = 6;
/// The most that is held in memory where streaming cannot work.
pub const MAX_HELD: u64 = 256 << 20;
/// The most that a tar entry's headers may take, as they are held in memory.
pub const MAX_TAR_HEADERS: u64 = 1 << 20;
/// How deep a JUnit report's elements may nest.
pub const MAX_XML_DEPTH: usize = 128;
/// The largest tag or run of text in one.
pub const MAX_XML_NODE: usize = 64 << 20;
/// The text that is read of one test case.
pub const MAX_CASE_TEXT: usize = 8 << 20;
