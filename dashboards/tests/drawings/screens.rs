//! Each screen at two sizes. The snapshots have no colour, so they also show that no meaning needs it.

use firstfault_report::Report;

use crate::{driver::Driver, sample};

const SCREENS: [(&str, &str); 9] = [
    ("families", ""),
    ("matrix", "2"),
    ("matrix_grouped", "2a"),
    ("jobs", "3"),
    ("xfails", "4"),
    ("job", "\n"),
    ("log", "\n\n"),
    ("details", " "),
    ("help", "?"),
];

#[test]
fn each_screen_at_both_sizes() {
    for (name, keys) in SCREENS {
        for size @ (width, height) in [(80, 24), (160, 50)] {
            let mut driver = Driver::sample();
            driver.size = size;
            insta::assert_snapshot!(format!("{name}_{width}x{height}"), driver.press(keys));
        }
    }
}

#[test]
fn an_empty_store_says_how_to_fill_it() {
    for tab in ["1", "2", "3", "4", "5"] {
        assert!(Driver::new(Report::default()).press(tab).contains("firstfault fetch OWNER/REPO"));
    }
}

#[test]
fn any_key_at_any_size_leaves_a_dashboard_that_works() {
    let keys: Vec<_> = "jjkgGhlHL0$\n\n\n\x1b12345 nN][cwa/?oyYrptdsb".chars().collect();
    let mut dangling = sample::history(3, 8);
    dangling.jobs.truncate(5);
    for report in [sample::history(6, 12), sample::file(), dangling, Report::default()] {
        let (mut driver, mut random) = (Driver::new(report), fastrand::Rng::with_seed(6));
        for _ in 0..600 {
            driver.size = (random.u16(0..170), random.u16(0..45));
            driver.press(&keys[random.usize(..keys.len())].to_string());
        }
        driver.size = (80, 24);
        assert!(driver.press("\x1b1?").contains("Help"));
    }
}
