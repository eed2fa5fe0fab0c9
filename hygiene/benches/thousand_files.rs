//! Checks 1,000 generated test files, and prints the time beside that of Python's own parser.
//! Then it shows how the time grows with the functions in one file.

use std::{
    error::Error,
    fs,
    process::Command,
    time::{Duration, Instant},
};

use firstfault_hygiene::{Config, check};

const FILES: usize = 1000;
const TESTS_PER_FILE: usize = 12;

const PLAIN: &str = r#"
@pytest.mark.parametrize("size", [1, 64, 4096])
def test_copy_NUMBER(device, size):
    """A copy keeps its content."""
    stream = device.create_stream()
    source, target = device.allocate(size, stream=stream), device.allocate(size, stream=stream)
    source.copy_to(target, stream=stream)
    stream.sync()
    assert bytes(target) == bytes(source), f"{size} bytes differ"

"#;

const LEAKY: &str = r#"
@pytest.mark.owns_pool
def test_pool(device):
    pool = DeviceMemoryResource(device, DeviceMemoryResourceOptions())
    assert pool.allocate(64).size == 64
"#;

fn best_of_five(mut run: impl FnMut()) -> Duration {
    let time = |_| {
        let start = Instant::now();
        run();
        start.elapsed()
    };
    (0..5).map(time).min().unwrap_or_default()
}

fn main() -> Result<(), Box<dyn Error>> {
    let dir = tempfile::tempdir()?;
    let tests = (1..TESTS_PER_FILE).map(|number| PLAIN.replace("NUMBER", &number.to_string()));
    let source = format!("import pytest\n\n{}{LEAKY}", tests.collect::<String>());
    for number in 0..FILES {
        fs::write(dir.path().join(format!("test_{number}.py")), &source)?;
    }
    println!("{FILES} files of {} lines, each with a leaky pool; best of 5", source.lines().count());

    let ours = || assert_eq!(check(&[dir.path()], &Config::default()).findings.len(), 2 * FILES);
    let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?.install(|| best_of_five(ours));
    println!("hygiene, {} threads   {:.2?}", rayon::current_num_threads(), best_of_five(ours));
    println!("hygiene, 1 thread    {one_thread:.2?}");

    let mut python = Command::new("python3");
    python
        .current_dir(&dir)
        .args(["-c", "import ast, os\nfor f in os.listdir(): [*ast.walk(ast.parse(open(f).read()))]"]);
    if python.status().is_ok_and(|status| status.success()) {
        let theirs = best_of_five(|| drop(python.status()));
        println!(
            "Python's ast.walk    {theirs:.2?}, {:.1} times 1 thread",
            theirs.div_duration_f64(one_thread)
        );
    }

    let [small, large] = [500, 5000].map(one_file);
    println!("5,000 functions in a file take {:.1} times as long as 500", large?.div_duration_f64(small?));
    Ok(())
}

fn one_file(functions: usize) -> std::io::Result<Duration> {
    let dir = tempfile::tempdir()?;
    let pair = |number: usize| {
        PLAIN.replace("NUMBER", &number.to_string()) + &LEAKY.replace("test_pool", &format!("test_{number}"))
    };
    fs::write(dir.path().join("test_a.py"), (0..functions / 2).map(pair).collect::<String>())?;
    Ok(best_of_five(|| assert_eq!(check(&[dir.path()], &Config::default()).findings.len(), functions)))
}
