use planwatch::domain::finding::{Finding, Kind, Severity};
use planwatch::domain::tracked::{Cause, Upgrade};
use planwatch::render::text::{Cell, markdown, markdown_code, markdown_table, table};
use planwatch::render::words;
use pulldown_cmark::{Event, Options, Parser, Tag};

use crate::support::{Project, scaled};
use crate::{analyze, plan_of};

const HOSTILE: [&str; 7] = [
    "<img src=x> &lt; <!-- a",
    "[a](b) ![c](d) <e:f>",
    "*a* __b__ _c_ ~~d~~ $e$ # f",
    "a|b`c` ``d`` \\",
    "`",
    "- a",
    "1. a",
];

/// The prose, the code and the other markup that a Markdown reader finds.
fn read_markdown(text: &str) -> (String, Vec<String>, Vec<Event<'_>>) {
    let (mut prose, mut code, mut markup) = (String::new(), Vec::new(), Vec::new());
    for event in Parser::new_ext(text, Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_MATH) {
        match event {
            Event::Text(text) => prose += &text,
            Event::Code(text) => code.push(text.to_string()),
            Event::End(_)
            | Event::Start(Tag::Paragraph | Tag::Table(_) | Tag::TableHead | Tag::TableRow | Tag::TableCell) => {}
            other => markup.push(other),
        }
    }
    (prose, code, markup)
}

#[test]
fn text_stays_text_in_markdown_and_its_tables() {
    for text in HOSTILE {
        let expected = (text.to_owned(), vec![text.to_owned()], vec![]);
        assert_eq!(read_markdown(&format!("{}\n\n{}", markdown(text), markdown_code(text))), expected);
        assert_eq!(read_markdown(&markdown_table(&["", ""], [vec![markdown(text), markdown_code(text)]])), expected);
    }
    let prose = read_markdown(&markdown("@team https://example.com www.example.com")).0;
    assert!(["@team", "://", "www."].iter().all(|live| !prose.contains(live)), "{prose}");
}

#[test]
fn odd_keys_come_through_markdown_whole() {
    let json = analyze("odd-keys", &["--format", "json"]).ok().json();
    let comment = analyze("odd-keys", &["--format", "markdown", "--fail-on", "destroy"]).exits(2).stdout;
    let (prose, code, markup) = read_markdown(&comment);
    for finding in json["findings"].as_array().unwrap() {
        assert!(code.iter().any(|span| finding["address"] == *span), "{finding} in {comment}");
    }
    assert!(!prose.contains("@channel"));
    assert!(!markup.iter().any(|event| matches!(event, Event::InlineHtml(_) | Event::Start(Tag::Link { .. }))));
}

#[test]
fn an_address_cannot_drive_a_terminal() {
    let mut project = Project::new();
    project.write("plan.json", plan_of(&["delete"], ["a_b.c[\"\u{1b}]0;x\u{7}\r\n\u{9b}2J\u{202e}\"]".to_owned()]));
    assert!(!project.planwatch(&["analyze", "plan.json"]).ok().stdout.contains('\u{1b}'));
    project.env.insert("CLICOLOR_FORCE".into(), "1".into());
    let text = project.planwatch(&["analyze", "plan.json", "--fail-on=destroy"]).exits(2).stdout;
    assert!(text.contains("\u{1b}[31mhigh"), "{text}");
    assert_eq!(text.matches(r#"a_b.c["\u001b]0;x\u0007\r\n\u009b2J\u202e"]"#).count(), 2, "{text}");
}

#[test]
fn a_finding_says_what_why_and_what_to_do() {
    for format in ["text", "markdown"] {
        let text = analyze("aws-database-replaced", &["--format", format]).ok().stdout;
        for words in ["critical", "destroyed with its data", "Forced by storage_encrypted", "Next:", "1 data store"] {
            assert!(text.contains(words), "{words} in {text}");
        }
    }
}

#[test]
fn noise_is_counted_and_listed_on_request() {
    let text = analyze("aws-fresh-apply", &[]).ok().stdout;
    assert!(text.starts_with("No resource changes and no drift.") && text.contains("set aside as noise"), "{text}");
    for format in ["text", "markdown", "json"] {
        let lists_it = |more: &[&str]| {
            analyze("aws-fresh-apply", &[&["--format", format], more].concat()).stdout.contains("aws_vpc.main")
        };
        assert!(lists_it(&["--show-noise"]) && !lists_it(&[]), "{format}");
    }
}

#[test]
fn a_moved_block_can_be_copied_from_the_comment() {
    let comment = analyze("rename-without-moved", &["--format", "markdown"]).ok().stdout;
    let (prose, _, markup) = read_markdown(&comment);
    assert!(prose.contains("moved {\n") && markup.iter().any(|one| matches!(one, Event::Start(Tag::CodeBlock(_)))));
}

#[test]
fn a_huge_plan_fits_a_comment_worst_first_and_loses_nothing_elsewhere() {
    let (project, many) = (Project::new(), scaled(3_000, 100_000));
    let addresses = (0..many).map(|n| format!("aws_a.a[{n}]")).chain(["aws_s3_bucket.last".to_owned()]);
    project.write("plan.json", plan_of(&["delete"], addresses));
    let print = |format| project.planwatch(&["analyze", "plan.json", "--format", format]).ok().stdout;

    let comment = print("markdown");
    let shown = comment.matches("**high**").count();
    assert!(comment.len() < 65_536 && comment.find("aws_s3_bucket.last") < comment.find("aws_a.a["));
    assert!(shown > 100 && comment.contains(&format!("_{} more did not fit", many - shown)));
    assert_eq!(print("text").matches("aws_a.a[").count(), many);
}

#[test]
fn a_mass_deletion_is_in_the_summary() {
    let project = Project::new();
    let gone = plan_of(&["delete"], (0..95).map(|n| format!("aws_vpc.a[{n}]")));
    project.write("plan.json", gone.replace("resource_changes", "resource_drift"));
    let text = project.planwatch(&["analyze", "plan.json"]).ok().stdout;
    assert!(text.split_once("95 drifted resources.").unwrap().1.contains("credentials"), "{text}");
}

#[test]
fn a_reason_is_put_in_plain_words_or_given_as_it_is() {
    let why = |reason: &str| {
        words::why(&Finding { reason: Some(reason.into()), ..Finding::new(Kind::Destroy, Severity::High, "a.b", "a") })
    };
    assert_eq!(why("delete_because_each_key").unwrap(), "Its key is no longer in for_each.");
    assert_eq!(why("delete_because_tuesday").unwrap(), "Terraform's reason: delete_because_tuesday.");
}

#[test]
fn a_cause_is_one_sentence() {
    let upgrades = vec![Upgrade { name: "aws".into(), from: "5.0".into(), to: "6.0".into() }];
    let cause = words::cause(&Cause { commits: None, upgrades, code_changed: Some(false) });
    assert_eq!(cause.unwrap(), "Since the run before, the code did not change and aws went from 5.0 to 6.0.");
    assert_eq!(words::cause(&Cause::default()), None);
}

#[test]
fn a_table_lines_up_wide_characters() {
    let text = table(&["a", "b"], [["日本語", "x"], ["a\nb", "y"]].map(|row| row.map(Cell::plain).into()));
    assert_eq!(anstream::adapter::strip_str(&text).to_string(), "A       B\n日本語  x\na\\nb    y\n");
}
