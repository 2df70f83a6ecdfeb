//! Renders a report as a self-contained HTML page without scripts. Maud escapes all text.

use std::cmp::Reverse;

use anyhow::{Context, Result};
use indicatif::HumanCount;
use maud::{Html, html};
use mrhost_common::config::Key;
use mrhost_common::config::keys::HTML_REPORT;
use mrhost_engine::metrics::{JobMetrics, Phase, TaskSpan};

use crate::report::format::ReportFormat;
use crate::report::{JobReport, Report, Status};

const SIGNATURE: &str = "<!DOCTYPE html><!-- mrhost report -->";
/// Enclose the page's last line, a comment that contains the report as JSON.
const DATA_PREFIX: &str = "\n<!-- ";
const DATA_SUFFIX: &str = " -->\n";
const CONTENT_SECURITY_POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'";
const MAX_CHARTED_PARTITION_COUNT: usize = 32;

pub(super) struct HtmlFormat;

impl ReportFormat for HtmlFormat {
    fn config_key(&self) -> Key<String> {
        HTML_REPORT
    }

    fn signature(&self) -> &'static str {
        SIGNATURE
    }

    fn render(&self, report: &Report) -> Result<String> {
        // With these characters as JSON escapes, no string can open or close a comment.
        let json = serde_json::to_string(report)?.replace('<', r"\u003c").replace('>', r"\u003e");
        Ok(format!("{}{DATA_PREFIX}{json}{DATA_SUFFIX}", render_page(report)))
    }

    fn parse(&self, text: &str) -> Result<Report> {
        let parts = text.strip_suffix(DATA_SUFFIX).and_then(|text| text.rsplit_once(DATA_PREFIX));
        let (_, json) =
            parts.context("the page does not end in a comment with the report's data")?;
        Ok(serde_json::from_str(json)?)
    }
}

fn render_page(report: &Report) -> String {
    let page = html! {
        (Html::from_already_escaped_const(SIGNATURE))
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(CONTENT_SECURITY_POLICY);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (report.tool) " - mrhost" }
                style { (Html::from_already_escaped_const(include_str!("page.css"))) }
            }
            body {
                h1 { (report.tool) " " (render_badge(report.status)) }
                @if let Some(error) = &report.error { pre.error { (error) } }
                main { @for job in &report.jobs { (render_job(job)) } }
            }
        }
    };
    page.into_string()
}

fn render_badge(status: Status) -> Html {
    let name = ["unfinished", "succeeded", "failed"][status as usize];
    html! { span.badge.(name) { (name) } }
}

fn render_job(job: &JobReport) -> Html {
    let JobMetrics { phases, partitions, heaviest_keys, .. } = &job.metrics;
    html! {
        section {
            h2 { "Job " (job.name) " " (render_badge(job.status)) }
            @if let Some(error) = &job.error { pre.error { (error) } }
            table {
                @if job.status != Status::Unfinished {
                    @let duration = format!("{:.3} s on the {} runner", job.seconds, job.runner);
                    tr { th { "Ran" } td { (duration) } }
                }
                @for (label, text) in job.format_metrics() { tr { th { (label) } td { (text) } } }
            }
            @if !phases.is_empty() { (render_timeline(job)) }
            @if !partitions.is_empty() { (render_partition_sizes(&job.metrics)) }
            @if !heaviest_keys.is_empty() {
                h3 { "Records of the hot keys" }
                @let rows = heaviest_keys.iter().map(|hot_key| (hot_key.key.clone(), hot_key.records));
                (render_bar_chart(rows.collect()))
            }
            @if !job.counters.is_empty() { h3 { "Counters" } }
            table.counters {
                @for group in job.counters.chunk_by(|a, b| a.group == b.group) {
                    tr { th colspan="2" { (group[0].group) } }
                    @for counter in group {
                        @let total = format_signed_count(counter.total);
                        tr { td { (counter.name) } td.number { (total) } }
                    }
                }
            }
            details {
                summary { "Settings" }
                table.settings {
                    @for (key, value) in &job.settings { tr { td { (key) } td { (value) } } }
                }
            }
        }
    }
}

fn format_signed_count(total: i64) -> String {
    format!("{}{}", if total < 0 { "-" } else { "" }, HumanCount(total.unsigned_abs()))
}

fn render_timeline(job: &JobReport) -> Html {
    let render_span = |phase: Phase, (start, end): (f64, f64), label: String| {
        let [left, width] = [start, end - start].map(|seconds| 100.0 * seconds / job.seconds);
        let position = format!("left:{left:.2}%;width:{width:.2}%");
        let title = format!("{label}, {start:.3} to {end:.3} s");
        html! {
            span.(phase.name()) style=(position) title=(title) { @if width >= 5.0 { (label) } }
        }
    };
    let format_label = |span: &TaskSpan| match (span.first_task, span.last_task) {
        (first, last) if first == last => format!("{} {first}", span.phase.name()),
        (first, last) => format!("{} {first} to {last}", span.phase.name()),
    };
    html! {
        h3 { "Timeline" }
        table.chart {
            tr { th { "Phases" } td { div.lane {
                @for span in &job.metrics.phases {
                    (render_span(span.phase, (span.start, span.end), span.phase.name().into()))
                }
            } } }
            @for (thread, spans) in job.metrics.threads.iter().enumerate() {
                tr { th { "Thread " (thread) } td { div.lane {
                    @for span in spans {
                        (render_span(span.phase, (span.start, span.end), format_label(span)))
                    }
                } } }
            }
            @let end_label = format!("{:.3} s", job.seconds);
            tr { th {} td { div.axis { span { "0 s" } span { (end_label) } } } }
        }
    }
}

fn render_partition_sizes(JobMetrics { partitions, .. }: &JobMetrics) -> Html {
    let mut sizes = Vec::from_iter(partitions.iter().map(|size| size.records).enumerate());
    sizes.sort_by_key(|&(_, records)| Reverse(records));
    sizes.truncate(MAX_CHARTED_PARTITION_COUNT);
    sizes.sort();
    html! {
        h3 {
            "Records in each partition"
            @if sizes.len() < partitions.len() {
                " (the " (sizes.len()) " largest of " (partitions.len()) ")"
            }
        }
        @let rows = sizes.iter().map(|(index, records)| (index.to_string(), *records));
        (render_bar_chart(rows.collect()))
    }
}

fn render_bar_chart(rows: Vec<(String, u64)>) -> Html {
    let max_count = rows.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
    html! {
        table.chart {
            @for (label, count) in rows {
                @let width = format!("width:{:.2}%", 100.0 * count as f64 / max_count as f64);
                tr {
                    th title=(label) { (label) }
                    td { div.lane { span.reduce style=(width) {} } }
                    td.number { (HumanCount(count)) }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_parses_back_to_its_report_even_if_its_strings_contain_comment_delimiters() {
        let markup = "\n<!-- --><script> -->\n";
        let mut report = Report::new(markup);
        report.jobs.push(JobReport::new_unfinished(markup, "local"));
        let page = HtmlFormat.render(&report).unwrap();
        assert!(!page.contains("<script") && page.matches("-->").count() == 2, "{page}");
        let parsed = HtmlFormat.parse(&page).unwrap();
        assert_eq!(parsed.jobs[0].name, markup);
        assert_eq!(HtmlFormat.render(&parsed).unwrap(), page);
    }
}
