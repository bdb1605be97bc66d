//! `mutua divergence`.

use serde_json::{Value, json};

use crate::support::{parts, run_with};

fn run(arguments: &[&str], input: &str) -> (i32, String, String) {
    parts(run_with(&[&["divergence"], arguments].concat(), input))
}

#[test]
fn one_pair_is_answered_as_text_or_json() {
    let (p, q) = ("normal(0, 2)", r#"{"family":"normal","mean":2,"sd":2}"#);
    assert!(run(&[p, q], "").1.starts_with("KL(P‖Q) in nats: 0.5"));
    let answer = |options: &[&str]| -> Value {
        serde_json::from_str(&run(&[options, &["--json"]].concat(), "").1).unwrap()
    };
    let renyi = answer(&[p, q, "--kind", "renyi", "--order", "-3", "--method", "quadrature"]);
    assert!(
        (renyi["value"].as_f64().unwrap() + 1.5).abs() < 1e-10 && renyi["method"] == "quadrature"
    );
    assert_eq!(answer(&[p, "gamma(1, 1)"])["value"], "inf");
}

#[test]
fn each_refusal_has_its_code_and_cause() {
    for (arguments, code, cause) in [
        (
            &["normal(0, 1)", "normle(0, 1)"][..],
            2,
            "Q: there is no family `normle`; did you mean `normal`?",
        ),
        (&["normal(0, 1)", "poisson(1)"], 2, "different spaces"),
        (&["normal(0, 1)", "normal(0, 2)", "--kind", "renyi"], 2, "--order"),
        (&["normal(0, 1)", "normal(0, 2)", "--order", "2"], 2, "--kind renyi"),
        (&["normal(0, 1)", "normal(0, 2)", "--tolerance", "0"], 2, "tolerance"),
        (&["normal(0, 1e200)", "normal(0, 1e-200)"], 1, "too large"),
    ] {
        let (found, output, message) = run(arguments, "");
        assert!(found == code && output.is_empty() && message.contains(cause), "{message}");
    }
}

#[test]
fn every_line_of_a_file_gets_its_own_answer_in_order() {
    let good = |id: usize| {
        format!("{{\"id\":{id},\"p\":\"poisson({id})\",\"q\":\"geometric(0.5)\",\"note\":[]}}\r\n")
    };
    let bad = "\n{\"p\":\"normal(0, -1)\",\"q\":\"normal(0, 1)\",\"id\":\"late\"}\nnot JSON\n";
    let input =
        format!("\u{feff}{}{bad}{}", (0..40).map(good).collect::<String>(), good(40).trim_end());
    let (code, output, message) = run(&["--pairs", "-", "--threads", "1"], &input);
    assert_eq!(run(&["--pairs", "-", "--threads", "3"], &input).1, output);
    assert!(code == 1 && message.contains("2 of 43"));
    let lines: Vec<Value> =
        output.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let ids: Vec<Value> = lines.iter().map(|line| line["id"].clone()).collect();
    assert_eq!(ids[39..], [json!(39), json!("late"), Value::Null, json!(40)]);
    assert!((lines[0]["value"].as_f64().unwrap() - std::f64::consts::LN_2).abs() < 1e-15);
    assert!(
        lines[40]["failure"]
            .as_str()
            .unwrap()
            .starts_with("line 42, column 20: `sd` must be positive")
    );
}
