//! Running the command.

use std::path::{Path, PathBuf};
use std::process::Output;
use std::time::Duration;

use serde_json::Value;

/// Precisions 1, 4 and ¼, so the consensus mean is 8.875 / 5.25.
pub(crate) const TRIALS: &str = "label,mean,sd\na,1,1\nb,2,0.5\nc,-0.5,2\n";
pub(crate) const MEAN: &str = "/consensus/parameters/mean/mean";
pub(crate) const SD: &str = "/consensus/parameters/mean/sd";

pub(crate) fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..")
}

pub(crate) fn sample(name: &str) -> String {
    std::fs::read_to_string(root().join("docs/data").join(name)).unwrap()
}

/// Runs in `folder`, with `arguments` parted by spaces.
pub(crate) fn run_in(folder: &Path, arguments: &str, input: impl AsRef<[u8]>) -> Output {
    execute(folder, &arguments.split_whitespace().collect::<Vec<_>>(), input.as_ref())
}

pub(crate) fn run(arguments: &str, input: impl AsRef<[u8]>) -> Output {
    run_in(&root(), arguments, input)
}

/// For arguments that hold spaces.
pub(crate) fn run_with(arguments: &[&str], input: &str) -> Output {
    execute(&root(), arguments, input.as_bytes())
}

fn execute(folder: &Path, arguments: &[&str], input: &[u8]) -> Output {
    let mut command = assert_cmd::Command::new(env!("CARGO_BIN_EXE_mutua"));
    command.current_dir(folder).args(arguments).timeout(Duration::from_secs(120));
    command.write_stdin(input).output().unwrap()
}

/// The exit code, standard output and standard error.
pub(crate) fn parts(output: Output) -> (i32, String, String) {
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

#[track_caller]
pub(crate) fn json(output: Output) -> Value {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}

#[track_caller]
pub(crate) fn learn(table: impl AsRef<[u8]>, options: &str) -> Value {
    json(run(&format!("learn - --json {options}"), table))
}

/// The run ends with this exit `code`, prints nothing, and its message has all of `words`.
#[track_caller]
pub(crate) fn assert_fails(output: Output, code: i32, words: &[&str]) {
    let message = String::from_utf8_lossy(&output.stderr);
    assert_eq!((output.status.code(), output.stdout.len()), (Some(code), 0), "{message}");
    assert!(words.iter().all(|word| message.contains(word)), "{message} lacks one of {words:?}");
}

#[track_caller]
pub(crate) fn assert_bad_input(output: Output, words: &[&str]) {
    assert_fails(output, 2, words);
}

#[track_caller]
pub(crate) fn assert_refused(table: impl AsRef<[u8]>, options: &str, words: &[&str]) {
    assert_bad_input(run(&format!("learn - {options}"), table), words);
}

#[track_caller]
pub(crate) fn assert_near(answer: &Value, path: &str, expected: f64, relative: f64) {
    let found = answer
        .pointer(path)
        .and_then(Value::as_f64)
        .unwrap_or_else(|| panic!("no {path} in {answer}"));
    assert!(
        (found - expected).abs() <= relative * expected.abs(),
        "{path} is {found}, not {expected}"
    );
}

/// The three posteriors agree to within rounding.
#[track_caller]
pub(crate) fn assert_same_posteriors(found: &Value, expected: &Value) {
    fn are_alike(a: &Value, b: &Value) -> bool {
        match (a, b) {
            (Value::Array(a), Value::Array(b)) => {
                a.len() == b.len() && a.iter().zip(b).all(|(a, b)| are_alike(a, b))
            }
            (Value::Object(a), Value::Object(b)) => {
                a.len() == b.len()
                    && a.iter().all(|(key, a)| key == "error" || are_alike(a, &b[key]))
            }
            _ => a
                .as_f64()
                .zip(b.as_f64())
                .map_or(a == b, |(a, b)| (a - b).abs() <= 1e-12 * b.abs().max(1.0)),
        }
    }
    for key in ["rows", "consensus", "population", "conventional"] {
        assert!(
            !expected[key].is_null() && are_alike(&found[key], &expected[key]),
            "{} is not {}",
            found[key],
            expected[key]
        );
    }
}
