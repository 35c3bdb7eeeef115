//! Uptime and latency, with a column for each day.

use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};
use maud::{Markup, html};
use mcpassay_checks::catalog::health::{Day, Health, UPTIME_DAYS};

const STEP: i64 = 10;
const HEIGHT: u64 = 48;

/// `column` gives a day's class, its height, and its words.
fn chart(
    health: &Health,
    now: Timestamp,
    name: &str,
    summary: &str,
    column: impl Fn(&Day) -> (&'static str, u64, String),
) -> Markup {
    let today = TimeZone::UTC.to_datetime(now).date();
    let dates = (0..UPTIME_DAYS).map(|at| (at * STEP, today.saturating_sub((UPTIME_DAYS - 1 - at).days())));
    html! { figure.chart {
        figcaption { strong { (name) } " " (summary) }
        svg viewBox={ "0 0 " (UPTIME_DAYS * STEP) " " (HEIGHT) } preserveAspectRatio="none" role="img" aria-label={ (name) ": " (summary) } {
            @for (left, date) in dates {
                @let (class, height, words) = health.days.iter().find(|it| it.date == date).map_or(("none", 0, "no probe".into()), &column);
                rect class=(class) x=(left) y=(HEIGHT - height.max(3)) width=(STEP - 2) height=(height.max(3)) { title { (date) ": " (words) } }
            }
        }
        div.axis { span { (UPTIME_DAYS) " days ago" } span { "today" } }
    } }
}

/// Nothing for a server that was not probed in this time.
pub fn of(health: &Health, now: Timestamp) -> Option<Markup> {
    let (passed, all @ 1..) = health.uptime(now) else { return None };
    let slowest = health.days.iter().rev().take(UPTIME_DAYS as usize).map(|day| day.latency_ms).max().unwrap_or(0);
    let uptime = chart(health, now, "Uptime", &format!("{passed} of {all} probes passed"), |day| {
        let (class, all) = (
            if day.failed == 0 {
                "good"
            } else if day.passed == 0 {
                "bad"
            } else {
                "mixed"
            },
            day.passed + day.failed,
        );
        // The height says it too, for those who cannot tell the colours apart.
        (
            class,
            HEIGHT / 4 + HEIGHT * 3 / 4 * u64::from(day.passed) / u64::from(all.max(1)),
            format!("{} of {all} passed", day.passed),
        )
    });
    let latency = chart(health, now, "Latency", &format!("daily means up to {slowest} ms"), |day| match day.passed {
        0 => ("none", 0, "no answer".into()),
        _ => ("plain", (HEIGHT * day.latency_ms / slowest.max(1)).min(HEIGHT), format!("{} ms", day.latency_ms)),
    });
    Some(html! { div.charts { (uptime) @if passed > 0 { (latency) } } })
}
