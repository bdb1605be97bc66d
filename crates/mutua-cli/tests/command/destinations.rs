//! No output loses data, wherever it is sent.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::{Command, Output};

use crate::support::*;

/// A folder that holds `in.csv`, and a shell in it that knows `mutua`.
struct Folder(tempfile::TempDir);

impl Folder {
    fn new() -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        fs::write(folder.path("in.csv"), TRIALS).unwrap();
        folder
    }

    fn path(&self, name: &str) -> std::path::PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn names(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    fn shell(&self, script: &str) -> Command {
        let mut shell = Command::new("sh");
        shell.current_dir(self.0.path()).args([
            "-c",
            &script.replace("mutua", "\"$0\""),
            env!("CARGO_BIN_EXE_mutua"),
        ]);
        shell
    }

    fn run(&self, script: &str) -> Output {
        self.shell(script).output().unwrap()
    }
}

#[test]
fn a_log_that_the_shell_holds_open_is_added_to() {
    for redirect in ["/dev/stdout >> log", "/dev/stderr 2>> log", "/dev/fd/3 3>> log", "log >> log"]
    {
        let folder = Folder::new();
        assert!(
            folder
                .run(&format!("echo before > log; mutua learn in.csv --output {redirect}"))
                .status
                .success()
        );
        let log = folder.read("log");
        assert!(log.starts_with("before\n") && log.contains(",rows,"), "{redirect}: {log}");
    }
}

#[test]
fn an_input_is_known_under_any_name() {
    let folder = Folder::new();
    fs::hard_link(folder.path("in.csv"), folder.path("hard.csv")).unwrap();
    for arguments in [
        "- --output in.csv < in.csv",
        "/dev/stdin --output in.csv < in.csv",
        "in.csv --output - >> in.csv",
        "in.csv --save hard.csv",
    ] {
        assert_bad_input(folder.run(&format!("mutua learn {arguments}")), &["also an input"]);
    }
    assert_eq!(folder.read("in.csv"), TRIALS);
}

#[test]
fn two_outputs_are_known_for_one_before_either_exists() {
    let folder = Folder::new();
    fs::create_dir(folder.path("d")).unwrap();
    symlink("same", folder.path("link")).unwrap();
    for outputs in
        ["--save same --output d/../same", "--save same --output link", "--save - --output -"]
    {
        assert_bad_input(folder.run(&format!("mutua learn in.csv {outputs}")), &["another output"]);
    }
    assert_bad_input(
        folder.run("mutua learn in.csv --save same --output none/out.csv"),
        &["folder does not exist"],
    );
    assert_eq!(folder.names(), ["d", "in.csv", "link"]);
}

#[test]
fn a_dash_is_standard_output_in_place_of_the_report() {
    let folder = Folder::new();
    folder.run("mutua learn in.csv --output out.csv");
    assert_eq!(parts(folder.run("mutua learn in.csv --output -")).1, folder.read("out.csv"));
    assert_near(
        &json(folder.run("mutua learn in.csv --save - | mutua merge - --json")),
        MEAN,
        8.875 / 5.25,
        1e-15,
    );
    assert_bad_input(folder.run("mutua learn in.csv --json --output -"), &["--json"]);
    assert_eq!(folder.names(), ["in.csv", "out.csv"]);
}

#[test]
fn a_closed_pipe_skips_no_file() {
    for outputs in [
        "--save /dev/stdout --output a --sources b",
        "--save a --output - --sources b",
        "--save a --sources b",
    ] {
        let (folder, (reader, writer)) = (Folder::new(), std::io::pipe().unwrap());
        drop(reader);
        assert!(
            folder
                .shell(&format!("mutua learn in.csv {outputs}"))
                .stdout(writer)
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(folder.names(), ["a", "b", "in.csv"], "{outputs}");
    }
}

/// A limit on the size of files kills the process in the middle of a write, as an interrupt may.
#[test]
#[cfg(target_os = "linux")]
fn a_run_that_is_killed_leaves_the_old_file_and_no_draft() {
    let folder = Folder::new();
    fs::write(folder.path("in.csv"), format!("{TRIALS}{}", "d,1,1\n".repeat(200))).unwrap();
    let killed = folder.run(
        "echo old > out.csv; ulimit -c 0; ulimit -f 1; exec mutua learn in.csv --sources out.csv",
    );
    assert!(!killed.status.success());
    assert_eq!(
        (folder.names(), folder.read("out.csv")),
        (vec!["in.csv".into(), "out.csv".into()], "old\n".into())
    );
}

#[test]
fn a_replaced_file_keeps_its_links_and_its_privacy() {
    let folder = Folder::new();
    folder.run("echo old > own.csv; chmod 600 own.csv; ln -s own.csv link.csv; mutua learn in.csv --output link.csv");
    assert!(folder.read("own.csv").contains(",rows,") && folder.path("link.csv").is_symlink());
    assert_eq!(fs::metadata(folder.path("own.csv")).unwrap().permissions().mode() & 0o777, 0o600);
    assert_bad_input(
        folder.run("chmod 400 own.csv; mutua learn in.csv --output own.csv"),
        &["read-only"],
    );
}
