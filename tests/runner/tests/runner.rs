//! The runner isolates its cases, and its results file becomes tables and charts.

use std::{
    fs,
    path::Path,
    process::{Command, ExitCode},
    time::Duration,
};

use gpu_rt_runner::{
    Case, Measurement, Outcome, PeerTime, Results, Runner, Target, Unit, report::update_page,
};

const LONG_TIMEOUT: Duration = Duration::from_secs(300);

fn make_shell_test(name: &str, script: &str, timeout: Duration) -> Case {
    Case::test(name, "sh".as_ref(), timeout).args(["-c", script])
}

fn make_benchmark(name: &str, measurement: &Measurement) -> Case {
    let json = serde_json::to_string(measurement).unwrap();
    Case::benchmark(name, "printf".as_ref(), LONG_TIMEOUT).args(["progress\n%s\n", &json])
}

fn make_measurement(milliseconds: u64) -> Measurement {
    Measurement {
        size: "1 GB".into(),
        unit: Unit::Bytes(1_000_000_000),
        time: Duration::from_millis(milliseconds),
        peers: vec![PeerTime::recorded("CUDA", Duration::from_millis(10))],
        host_time: Some(Duration::from_secs(2)),
        target: Target::MaxRatio(1.5),
    }
}

fn run_cases(results_path: &Path, cases: &[Case], time_limit: Duration) -> (ExitCode, Results) {
    let runner = Runner::new(results_path, "A test machine.").unwrap();
    runner.run_cases(cases, 1, time_limit).unwrap();
    (runner.finish(), Results::read(results_path).unwrap())
}

#[test]
fn a_failure_or_a_hang_costs_only_its_own_row() {
    let directory = tempfile::tempdir().unwrap();
    let results_path = directory.path().join("results.jsonl");
    let cases = [
        make_shell_test("test/fails", r#"echo "$CAUSE" >&2; exit 3"#, LONG_TIMEOUT)
            .envs(&[("CAUSE", "it's $(not) a command".into())]),
        // The grandchild inherits the output streams, and must not delay the next case.
        make_shell_test("test/hangs", "setsid sleep 5 & sleep 600", Duration::from_millis(100)),
        Case::benchmark("bench/silent", "true".as_ref(), LONG_TIMEOUT),
        make_benchmark("bench/measured", &make_measurement(20)),
        make_shell_test(
            "test/sees-earlier-rows",
            r#"grep -q bench/measured "$RESULTS""#,
            LONG_TIMEOUT,
        )
        .envs(&[("RESULTS", results_path.clone().into())]),
    ];
    let (status, results) = run_cases(&results_path, &cases, LONG_TIMEOUT);
    assert_eq!(status, ExitCode::FAILURE);
    let outcomes: Vec<_> = results.records.into_iter().map(|record| record.outcome).collect();
    let [
        Outcome::Failed(failure),
        Outcome::Failed(hang),
        Outcome::Failed(silent),
        Outcome::Measured(measurement),
        Outcome::Passed,
    ] = &outcomes[..]
    else {
        panic!("unexpected outcomes: {outcomes:#?}");
    };
    assert_eq!((&*failure.reason, &*failure.stderr), ("exit status: 3", "it's $(not) a command\n"));
    let repeated = Command::new("sh").args(["-c", &failure.command]).output().unwrap();
    assert_eq!((repeated.status.code(), &*repeated.stderr), (Some(3), failure.stderr.as_bytes()));
    assert_eq!(hang.reason, "exceeded its timeout of 100ms");
    assert!(silent.reason.starts_with("printed no measurement"), "{silent:?}");
    assert_eq!(*measurement, make_measurement(20));
}

#[test]
fn cases_past_the_deadline_are_skipped() {
    let directory = tempfile::tempdir().unwrap();
    let cases = [
        make_shell_test("test/running", "sleep 600", LONG_TIMEOUT),
        make_shell_test("test/not-started", "true", LONG_TIMEOUT),
    ];
    let (status, results) =
        run_cases(&directory.path().join("results.jsonl"), &cases, Duration::from_millis(100));
    let outcomes: Vec<_> = results.records.into_iter().map(|record| record.outcome).collect();
    assert_eq!((status, outcomes), (ExitCode::FAILURE, vec![Outcome::Skipped; 2]));
}

#[test]
fn a_page_gets_the_last_result_of_each_case() {
    let directory = tempfile::tempdir().unwrap();
    let [results_path, page_path, chart_path] =
        ["results.jsonl", "page.md", "bench.svg"].map(|name| directory.path().join(name));
    let cases = [("bench/b", 20), ("bench/a", 20), ("bench/a", 8)]
        .map(|(name, milliseconds)| make_benchmark(name, &make_measurement(milliseconds)));
    assert_eq!(run_cases(&results_path, &cases, LONG_TIMEOUT).0, ExitCode::SUCCESS);
    let truncated = fs::read_to_string(&results_path).unwrap() + r#"{"name":"bench/c","sec"#;
    fs::write(&results_path, truncated).unwrap();
    let results = Results::read(&results_path).unwrap();

    let page = "<!-- begin summary --><!-- end summary -->\ntext\n<!-- begin bench -->old<!-- end bench -->\n";
    fs::write(&page_path, page).unwrap();
    update_page(&page_path, &results).unwrap();
    let expected = "\
<!-- begin summary -->

A test machine.

| Group | Cases | Failed | Skipped | Targets met | Targets missed |
| --- | --- | --- | --- | --- | --- |
| `bench` | 2 | 0 | 0 | 1 | 1 |

<!-- end summary -->
text
<!-- begin bench -->

### `bench/`

![Times as multiples of the targets](bench.svg)

| Case | Size | gpu-rt | Peers | Host | Target | Verdict |
| --- | --- | --- | --- | --- | --- | --- |
| `a` | 1 GB | 125 GB/s | CUDA 100 GB/s† | 0.500 GB/s | ≤ 1.5 × peer | met |
| `b` | 1 GB | 50.0 GB/s | CUDA 100 GB/s† | 0.500 GB/s | ≤ 1.5 × peer | MISSED |

<!-- end bench -->
";
    assert_eq!(fs::read_to_string(&page_path).unwrap(), expected);
    assert!(fs::read_to_string(chart_path).unwrap().contains("50.0 GB/s; target 66.7 GB/s"));

    let page = "<!-- begin other -->kept<!-- end other -->";
    fs::write(&page_path, page).unwrap();
    let error = update_page(&page_path, &results).unwrap_err();
    assert_eq!(error.to_string(), "the results have no case in the group `other`");
    assert_eq!(fs::read_to_string(&page_path).unwrap(), page);
}
