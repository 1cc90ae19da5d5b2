//! Dates as people type them, in a stated time zone. What could mean two things is refused.

use jiff::{
    Timestamp, ToSpan, ZonedDateTime,
    civil::{Date, Time, date},
    fmt::temporal::DateTimeParser,
    tz::{AmbiguousOffset, TimeZone},
};

const NO_YEAR: &str = "is ambiguous: it has no year of four digits";
const FORMS: &str = "write it as 2026-03-01, 1 March 2026, March 2026, Q1 2026 or 2026-03-01 14:30";

/// Reads dates in one time zone. Each error is a sentence that quotes what was typed.
pub struct Calendar {
    zone: TimeZone,
    pub name: String,
    now: Timestamp,
}

/// Its ends are in RFC 3339, with the zone's offset. `until` is the first instant after it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Period {
    pub from: Option<String>,
    pub until: Option<String>,
}

/// A calendar's first day, and the first after it.
type Days = (Date, Date);

impl Calendar {
    /// `zone` is an IANA name, `UTC`, or an offset such as `+02:00`.
    pub fn new(zone: &str, now_ms: i64) -> Result<Self, String> {
        let name = zone.trim();
        let found = match name.to_ascii_uppercase().as_str() {
            "UTC" | "GMT" | "Z" => Some(TimeZone::UTC),
            _ if name.starts_with(['+', '-']) => DateTimeParser::new().parse_time_zone(name).ok(),
            // EST is a zone with no summer time, and CST or IST is several.
            _ if name.len() <= 4 => None,
            _ => TimeZone::get(&name.replace(' ', "_")).ok(),
        };
        let zone = found.ok_or_else(|| {
            format!("{:?} names no one time zone: write it as Europe/Berlin, America/New_York, UTC or +02:00", brief(name))
        })?;
        Ok(Self {
            name: zone.iana_name().unwrap_or(name).into(),
            zone,
            now: Timestamp::from_millisecond(now_ms).map_err(|cause| cause.to_string())?,
        })
    }

    /// From the start of `from` to the end of `to`, so that `to` may name the last day or month.
    pub fn period(&self, from: Option<&str>, to: Option<&str>) -> Result<Period, String> {
        let span = |text: Option<&str>| text.map(|text| self.span(text)).transpose();
        let (start, end) = (span(from)?.map(|it| it.0), span(to)?.map(|it| it.1));
        let period = Period {
            from: start.as_ref().map(written),
            until: end.as_ref().map(written),
        };
        match (start, end) {
            (Some(start), Some(end)) if start >= end => Err(format!(
                "the period would end at {}, and begin only at {}",
                written(&end),
                written(&start)
            )),
            (Some(start), _) if start.timestamp() > self.now => Err(format!(
                "the period begins at {}, which is in the future",
                written(&start)
            )),
            _ => Ok(period),
        }
    }

    /// The first instant of what was typed, in RFC 3339.
    pub fn start(&self, text: &str) -> Result<String, String> {
        self.span(text).map(|span| written(&span.0))
    }

    fn span(&self, typed: &str) -> Result<(ZonedDateTime, ZonedDateTime), String> {
        let read = self.read(&typed.trim().to_lowercase());
        read.map_err(|fault| format!("the date {:?} {fault}", brief(typed.trim())))
    }

    fn read(&self, text: &str) -> Result<(ZonedDateTime, ZonedDateTime), String> {
        if let Some(instant) = text.parse().ok().or((text == "now").then_some(self.now)) {
            let instant = ZonedDateTime::new(instant, self.zone.clone());
            return Ok((instant.clone(), instant));
        }
        let (day, time) = split_time(text)?;
        let (first, next) = self.days(day)?;
        let midnight = |date: Date| date.to_zoned_datetime(self.zone.clone()).map_err(no_such);
        let Some(time) = time else {
            return Ok((midnight(first)?, midnight(next)?));
        };
        if first.tomorrow().ok() != Some(next) {
            return Err("has a time and no day".into());
        }
        let (name, local) = (&self.name, first.to_datetime(time));
        let local = self.zone.to_ambiguous_zoned_datetime(local);
        match local.offset() {
            AmbiguousOffset::Gap { .. } => Err(format!(
                "does not exist in {name}, where the clocks went forward"
            )),
            AmbiguousOffset::Fold { before, after } => Err(format!(
                "is ambiguous: it came twice in {name}, where the clocks went back; write it as \
                 {first}T{time} with the offset {before} or {after}"
            )),
            AmbiguousOffset::Unambiguous { .. } => {
                let instant = local.unambiguous().map_err(no_such)?;
                Ok((instant.clone(), instant))
            }
        }
    }

    fn days(&self, text: &str) -> Result<Days, String> {
        let today = self.now.to_zoned_datetime(self.zone.clone()).date();
        let words: Vec<&str> = text
            .split(|c: char| c.is_whitespace() || ",./-–".contains(c))
            .filter(|word| !["", "of", "at"].contains(word))
            .collect();
        let any_month = |word: &str| month(word).or(small(word));
        let unread = || format!("cannot be read: {FORMS}");
        match words[..] {
            ["today"] => one_day(today),
            ["yesterday"] => one_day(today.yesterday().map_err(no_such)?),
            [only] if only.len() == 8 => one_day(only.parse().map_err(|_| unread())?),
            [only] => months(year(only).ok_or_else(unread)?, 1, 12),
            [a, b] => match year(a).zip(Some(b)).or(year(b).zip(Some(a))) {
                Some((year, rest)) => match quarter(rest) {
                    Some(quarter) => months(year, quarter * 3 - 2, 3),
                    None => months(year, any_month(rest).ok_or_else(unread)?, 1),
                },
                None if any_month(a).and(any_month(b)).is_some() => Err(NO_YEAR.into()),
                None => Err(unread()),
            },
            [a, b, c] => match (year(a), year(c)) {
                (Some(year), _) => {
                    let (month, date) = any_month(b).zip(small(c)).ok_or_else(unread)?;
                    day(year, month, date)
                }
                (None, Some(year)) => match (small(a), small(b)) {
                    (Some(a), Some(b)) => either_order(year, a, b),
                    (Some(date), None) => day(year, month(b).ok_or_else(unread)?, date),
                    (None, date) => {
                        day(year, month(a).ok_or_else(unread)?, date.ok_or_else(unread)?)
                    }
                },
                (None, None) if small(c).is_some() => Err(NO_YEAR.into()),
                (None, None) => Err(unread()),
            },
            _ => Err(unread()),
        }
    }
}

fn year(word: &str) -> Option<i16> {
    word.parse().ok().filter(|_| word.len() == 4)
}

/// A number of up to two digits, such as `3` or `29th`.
fn small(word: &str) -> Option<i8> {
    let mut endings = ["st", "nd", "rd", "th"].iter();
    let digits = endings.find_map(|it| word.strip_suffix(it)).unwrap_or(word);
    digits.parse().ok().filter(|_| digits.len() <= 2)
}

/// By its English name, or three letters or more of it.
fn month(word: &str) -> Option<i8> {
    let name = |month| date(2000, month, 1).strftime("%B").to_string();
    (1..=12).find(|&it| word.len() >= 3 && name(it).to_lowercase().starts_with(word))
}

fn quarter(word: &str) -> Option<i8> {
    let number = word.strip_prefix('q')?.parse().ok();
    number.filter(|it| (1..=4).contains(it))
}

fn brief(text: &str) -> &str {
    &text[..text.floor_char_boundary(60)]
}

fn written(instant: &ZonedDateTime) -> String {
    let time = instant.timestamp();
    time.display_with_offset(instant.offset()).to_string()
}

fn no_such(_: jiff::Error) -> String {
    "is not in the calendar".into()
}

fn one_day(date: Date) -> Result<Days, String> {
    Ok((date, date.tomorrow().map_err(no_such)?))
}

fn day(year: i16, month: i8, day: i8) -> Result<Days, String> {
    one_day(Date::new(year, month, day).map_err(no_such)?)
}

fn months(year: i16, first: i8, count: i8) -> Result<Days, String> {
    let (first, _) = day(year, first, 1)?;
    Ok((first, first.checked_add(count.months()).map_err(no_such)?))
}

/// `03/04/2026` is a day in April in Europe, and one in March in America.
fn either_order(year: i16, a: i8, b: i8) -> Result<Days, String> {
    match (day(year, b, a), day(year, a, b)) {
        (Ok((one, _)), Ok((other, _))) if one != other => Err(format!(
            "is ambiguous: write {one} for {}, or {other} for {}",
            one.strftime("%-d %B %Y"),
            other.strftime("%-d %B %Y"),
        )),
        (one, other) => one.or(other),
    }
}

/// The date, and the time of day that follows it.
fn split_time(text: &str) -> Result<(&str, Option<Time>), String> {
    let half = ["am", "pm"].into_iter().find(|half| text.ends_with(half));
    if half.is_none() && !text.contains(':') {
        return Ok((text, None));
    }
    let rest = text[..text.len() - half.map_or(0, str::len)].trim_end();
    let day = rest.trim_end_matches(|c: char| c.is_ascii_digit() || c == ':');
    let unread =
        || format!("has a time that cannot be read: {FORMS}, and give the time zone apart");
    let numbers: Result<Vec<i8>, _> = rest[day.len()..].split(':').map(str::parse).collect();
    let is_time = |it: &Vec<i8>| it.len() <= 3 && !day.contains(':');
    let numbers = numbers.ok().filter(is_time).ok_or_else(unread)?;
    let hour = match (half, numbers[0]) {
        (None, hour) => hour,
        (Some(half), hour @ 1..=12) => hour % 12 + if half == "pm" { 12 } else { 0 },
        _ => return Err(unread()),
    };
    let part = |at| numbers.get(at).copied().unwrap_or(0);
    let time = Time::new(hour, part(1), part(2), 0).map_err(|_| unread())?;
    Ok((day.strip_suffix('t').unwrap_or(day), Some(time)))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// At 2027-01-01T00:00:00Z.
    fn calendar(zone: &str) -> Result<Calendar, String> {
        Calendar::new(zone, 1_798_761_600_000)
    }

    fn berlin(text: &str) -> Result<String, String> {
        let period = calendar("europe/berlin")?.period(Some(text), Some(text))?;
        Ok(format!(
            "{} {}",
            period.from.unwrap(),
            period.until.unwrap()
        ))
    }

    #[test]
    fn a_day_is_the_same_however_it_is_typed_and_ends_at_its_own_midnight() {
        let typed = [
            "2026-03-29",
            " 2026/3/29 ",
            "20260329",
            "29/03/2026",
            "3/29/2026",
            "29.3.2026",
            "29 March 2026",
            "29th of Mar. 2026",
            "March 29, 2026",
            "29-MAR-2026",
            "29\u{a0}March 2026",
        ];
        for text in typed {
            assert_eq!(
                berlin(text).unwrap(),
                "2026-03-29T00:00:00+01:00 2026-03-30T00:00:00+02:00",
                "{text}"
            );
        }
    }

    #[test]
    fn months_quarters_and_years_are_whole() {
        let cases = [
            (
                "2026-02",
                "2026-02-01T00:00:00+01:00 2026-03-01T00:00:00+01:00",
            ),
            (
                "Sept 2026",
                "2026-09-01T00:00:00+02:00 2026-10-01T00:00:00+02:00",
            ),
            (
                "Q4 2026",
                "2026-10-01T00:00:00+02:00 2027-01-01T00:00:00+01:00",
            ),
            (
                "2026",
                "2026-01-01T00:00:00+01:00 2027-01-01T00:00:00+01:00",
            ),
            (
                "yesterday",
                "2026-12-31T00:00:00+01:00 2027-01-01T00:00:00+01:00",
            ),
        ];
        for (text, period) in cases {
            assert_eq!(berlin(text).unwrap(), period);
        }
    }

    #[test]
    fn a_time_is_in_the_stated_zone_unless_it_has_an_offset() {
        let york = calendar("America/New York").unwrap();
        for text in [
            "2026-07-01 14:30",
            "2026-07-01T14:30:00",
            "July 1, 2026 at 2:30 PM",
            "2026-07-01T18:30:00Z",
        ] {
            assert_eq!(
                york.start(text).unwrap(),
                "2026-07-01T14:30:00-04:00",
                "{text}"
            );
        }
        let start = calendar("+05:30").unwrap().start("1 May 2026 12am");
        assert_eq!(start.unwrap(), "2026-05-01T00:00:00+05:30");
    }

    #[test]
    fn what_could_mean_two_things_or_none_is_refused_by_name() {
        let cases = [
            (
                "03/04/2026",
                "2026-04-03 for 3 April 2026, or 2026-03-04 for 4 March 2026",
            ),
            ("1/13/26", "no year of four digits"),
            ("1 March", "no year of four digits"),
            ("2026-10-25 02:30", "came twice in Europe/Berlin"),
            ("2026-03-29 02:30", "clocks went forward"),
            ("2026-02-30", "not in the calendar"),
            ("2026-03-01 14:30 EST", "time zone apart"),
            ("soon", "cannot be read"),
            ("", "cannot be read"),
        ];
        for (text, cause) in cases {
            let error = berlin(text).unwrap_err();
            assert!(
                error.contains(cause) && error.contains(&format!("{text:?}")),
                "{error}"
            );
        }
        assert!(berlin("2031").unwrap_err().contains("future"));
        for zone in ["EST", "IST", "UTC+2", "Mars/Olympus"] {
            assert!(calendar(zone).is_err(), "{zone}");
        }
    }
}
