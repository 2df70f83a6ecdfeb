//! Displays progress while a job runs: as a bar on a terminal, and otherwise as periodic log lines.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use indicatif::{
    HumanBytes, HumanCount, HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle,
};
use log::Level;
use mrhost_common::config::Configuration;
use mrhost_common::config::keys::PROGRESS_INTERVAL_MS;
use mrhost_engine::metrics::{MetricsRecorder, Phase, PhaseProgress};

use super::status_line::StatusLine;

const DEFAULT_LINE_INTERVAL_MS: u64 = 10_000;
/// A job that is shorter than this shows no bar at all.
const BAR_INTERVAL: Duration = Duration::from_millis(200);

/// Calls `run_job`, and meanwhile displays the progress that `recorder` reports.
pub fn run_with_progress<T>(
    config: &Configuration,
    recorder: &MetricsRecorder,
    run_job: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let line_interval_ms =
        config.get_value(PROGRESS_INTERVAL_MS)?.unwrap_or(DEFAULT_LINE_INTERVAL_MS).max(1);
    if !log::log_enabled!(Level::Info) {
        return run_job();
    }
    let has_bar = StatusLine::is_available();
    let interval = if has_bar { BAR_INTERVAL } else { Duration::from_millis(line_interval_ms) };
    thread::scope(|scope| {
        let (_stop_sender, stop_receiver) = mpsc::channel::<()>();
        thread::Builder::new().spawn_scoped(scope, move || {
            let mut bar = None;
            while stop_receiver.recv_timeout(interval) == Err(RecvTimeoutError::Timeout) {
                let position = recorder.get_progress();
                if has_bar {
                    let PhaseProgress { phase, done, total, .. } = position;
                    draw_bar(
                        bar.get_or_insert_with(create_bar),
                        phase,
                        done,
                        total,
                        format_progress(position),
                    );
                } else {
                    log::info!("  {}{}", position.phase.name(), format_progress(position));
                }
            }
        })?;
        run_job()
    })
}

/// The progress of a job on a cluster, of which only percentages are known.
#[derive(Default)]
pub struct ClusterProgress {
    bar: Option<ProgressBar>,
    /// The displayed phase, with the time and percentage at which it was first seen.
    phase_start: Option<(Phase, Instant, u64)>,
}

impl ClusterProgress {
    /// `reduce` is `None` if the job has no reducers.
    pub fn show_percentages(&mut self, map: u64, reduce: Option<u64>) {
        if !(log::log_enabled!(Level::Info) && StatusLine::is_available()) {
            let reduce = reduce.map_or(String::new(), |percent| format!(", reduce {percent}%"));
            return log::info!("  map {map}%{reduce}");
        }
        let (phase, percent) = match reduce {
            Some(reduce) if map == 100 => (Phase::Reduce, reduce),
            _ => (Phase::Map, map),
        };
        self.phase_start.take_if(|(previous_phase, ..)| *previous_phase != phase);
        let (_, start_time, start_percent) =
            *self.phase_start.get_or_insert((phase, Instant::now(), percent));
        let rate =
            percent.saturating_sub(start_percent) as f64 / start_time.elapsed().as_secs_f64();
        let message =
            format!(" {percent}%{}", format_time_left(100u64.saturating_sub(percent), rate));
        draw_bar(self.bar.get_or_insert_with(create_bar), phase, percent, 100, message);
    }
}

fn create_bar() -> ProgressBar {
    let target = ProgressDrawTarget::term_like(Box::new(StatusLine::default()));
    let style = ProgressStyle::with_template("{prefix:6} [{wide_bar:.cyan}]{msg:42}");
    let style = style.expect("the template is valid").progress_chars("=> ");
    ProgressBar::with_draw_target(None, target).with_style(style)
}

fn draw_bar(bar: &ProgressBar, phase: Phase, done: u64, total: u64, message: String) {
    bar.update(|state| {
        state.set_len(total.max(1));
        state.set_pos(done);
    });
    bar.set_prefix(phase.name());
    bar.set_message(message);
}

/// Formats the completed percentage, the rate and the remaining time, if the phase has a total.
fn format_progress(PhaseProgress { phase, done, total, seconds }: PhaseProgress) -> String {
    let Some(percent) = (u128::from(done) * 100).checked_div(total.into()) else {
        return String::new();
    };
    let rate = done as f64 / seconds;
    let remaining_time = format_time_left(total - done, rate);
    match phase {
        Phase::Map => format!(" {percent}%, {}/s{remaining_time}", HumanBytes(rate as u64)),
        _ => format!(" {percent}%, {} records/s{remaining_time}", HumanCount(rate as u64)),
    }
}

fn format_time_left(remaining_count: u64, rate: f64) -> String {
    let remaining_time = Duration::try_from_secs_f64(remaining_count as f64 / rate);
    remaining_time.map_or(String::new(), |remaining_time| {
        format!(", {:#} left", HumanDuration(remaining_time))
    })
}
