//! The summary that is logged when a job has finished.

use mrhost_common::diagnostics::escape_line;

use super::JobReport;

impl JobReport {
    /// Logs the job's metrics and counters under a heading with `status_text`, such as "succeeded".
    pub fn log_summary(&self, status_text: &str) {
        let mut lines = vec![format!("Job {} {status_text} in {:.3} s", self.name, self.seconds)];
        lines
            .extend(self.format_metrics().iter().map(|(label, text)| format!("  {label}: {text}")));
        for counters in self.counters.chunk_by(|a, b| a.group == b.group) {
            lines.push(format!("  {}", escape_line(&counters[0].group)));
            lines.extend(
                counters
                    .iter()
                    .map(|counter| format!("    {}={}", escape_line(&counter.name), counter.total)),
            );
        }
        log::info!("{}", lines.join("\n"));
    }
}
