// Package schedule reads times, intervals and cron expressions as people write them, and says when each is next due.
package schedule

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

// Schedule is one time, an interval or a cron expression, in OpenClaw's form.
type Schedule struct {
	// When is any kind of schedule, in words. Settle parses it into the other fields, and keeps it only if it repeats.
	When string `json:"when,omitempty" jsonschema:"Such as friday 9am, or every weekday at 8."`
	Kind string `json:"kind,omitempty" jsonschema:"at, every or cron."`
	At   string `json:"at,omitempty" jsonschema:"Such as 2027-03-01 09:30, tomorrow 9am, or in 20m."`
	AtMs int64  `json:"atMs,omitempty"`
	// Every is turned into EveryMs, which counts from AnchorMs.
	Every    string `json:"every,omitempty" jsonschema:"Such as 90m or 2 days."`
	EveryMs  int64  `json:"everyMs,omitempty"`
	AnchorMs int64  `json:"anchorMs,omitempty"`
	Expr     string `json:"expr,omitempty"`
	TZ       string `json:"tz,omitempty" jsonschema:"Such as Europe/Oslo."`
}

const day = 24 * time.Hour

// Settle validates a schedule, and resolves relative times and zone names against now. Without a
// zone, a cron expression is in this machine's, and everything else is in UTC.
func (s Schedule) Settle(now time.Time) (Schedule, error) {
	s, err := s.parseWords()
	if err != nil {
		return s, err
	}
	given := map[string]bool{"at": s.At != "" || s.AtMs != 0, "every": s.Every != "" || s.EveryMs != 0, "cron": s.Expr != ""}
	maps.DeleteFunc(given, func(_ string, is bool) bool { return !is })
	kind := strings.ToLower(cmp.Or(s.Kind, strings.Join(slices.Collect(maps.Keys(given)), "")))
	if !given[kind] {
		return s, errors.New("a schedule has one of at, every and expr, as its kind says")
	}
	if prefix, rest, _ := strings.Cut(strings.TrimSpace(s.Expr), " "); strings.Contains(prefix, "TZ=") {
		_, s.TZ, _ = strings.Cut(prefix, "=")
		s.Expr = rest
	}
	zone, err := Zone(s.TZ)
	if err != nil {
		return s, err
	}
	settled := Schedule{Kind: kind, When: s.When}
	if s.TZ != "" {
		settled.TZ = zone.String()
	}
	switch kind {
	case "at":
		at := time.UnixMilli(s.AtMs)
		if s.At != "" {
			at, err = parseTime(s.At, now, settled.zone())
		}
		settled.At = at.UTC().Format(time.RFC3339Nano)
	case "every":
		every := time.Duration(min(s.EveryMs, 1e12)) * time.Millisecond
		if s.Every != "" {
			every, err = ParseInterval(s.Every)
		}
		settled.EveryMs, settled.AnchorMs = every.Milliseconds(), cmp.Or(s.AnchorMs, now.UnixMilli())
		if err == nil && every < time.Second {
			err = errors.New("an interval is at least a second")
		}
	default:
		settled.Expr = strings.Join(strings.Fields(s.Expr), " ")
		_, err = parseExpression(settled.Expr)
		if err == nil && settled.Next(now).IsZero() {
			err = fmt.Errorf("%q names a day that never comes", s.Expr)
		}
	}
	return settled, err
}

func (s Schedule) zone() *time.Location {
	if zone, err := Zone(s.TZ); err == nil && (s.TZ != "" || s.Kind == "cron") {
		return zone
	}
	return time.UTC
}

// Next returns the first time after the given one at which a settled schedule is due, or the zero time.
func (s Schedule) Next(after time.Time) time.Time {
	switch zone := s.zone(); s.Kind {
	case "at":
		if at, _ := time.Parse(time.RFC3339Nano, s.At); at.After(after) {
			return at
		}
	case "every":
		return nextInterval(time.UnixMilli(s.AnchorMs).In(zone), time.Duration(s.EveryMs)*time.Millisecond, after)
	case "cron":
		if spec, err := parseExpression(s.Expr); err == nil {
			return nextMatch(spec, after.In(zone))
		}
	}
	return time.Time{}
}

// Show formats a time in the schedule's zone, with the zone's name.
func (s Schedule) Show(t time.Time) string {
	return strings.TrimSpace(t.In(s.zone()).Format("Mon 2006-01-02 15:04:05 -07:00 ") + cmp.Or(s.TZ, t.In(s.zone()).Format("MST")))
}

func (s Schedule) String() string {
	what := map[string]string{"at": "once", "every": fmt.Sprint("every ", time.Duration(s.EveryMs)*time.Millisecond), "cron": s.Expr}[s.Kind]
	return strings.TrimSpace(what + " " + s.TZ)
}

// nextInterval counts whole days in wall-clock time, so that a daily job keeps its hour when daylight saving time changes.
func nextInterval(anchor time.Time, every time.Duration, after time.Time) time.Time {
	for count := max(after.Sub(anchor)/every-1, 0); ; count++ {
		next := anchor.Add(count * every)
		if every%day == 0 && count > 0 {
			next = instant(wall(anchor).Add(count*every), anchor.Location())
		}
		if next.After(after) {
			return next
		}
	}
}

// nextMatch returns the next time that matches spec. A fixed hour that the clocks
// repeat matches once, and one that they skip matches an hour later.
func nextMatch(spec *cron.SpecSchedule, after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if spec.Hour&everyHour == everyHour {
		return spec.Next(after)
	}
	for next := spec.Next(wall(after).Add(-2 * time.Hour)); !next.IsZero(); next = spec.Next(next) {
		if at := instant(next, after.Location()); at.After(after) {
			return at
		}
	}
	return time.Time{}
}

func parseExpression(expression string) (*cron.SpecSchedule, error) {
	fields := strings.Fields(strings.ToLower(expression))
	if last := len(fields) - 1; last >= 4 {
		fields[last-1], fields[last] = shortNames(fields[last-1]), withSundayAsZero(shortNames(fields[last]))
	}
	parsed, err := cron.NewParser(cron.SecondOptional | cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow | cron.Descriptor).Parse(strings.Join(fields, " "))
	spec, ok := parsed.(*cron.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("%q is not a cron expression (%w): write minute, hour, day, month and weekday, as in 0 9 * * mon-fri", expression, cmp.Or(err, errors.New("it is an interval")))
	}
	return spec, nil
}

// shortNames cuts the names of months and weekdays down to the three letters that the library knows.
func shortNames(field string) string {
	return letters().ReplaceAllStringFunc(field, func(word string) string {
		if _, isDay := weekdayOf(word); isDay || monthOf(word) != 0 {
			return word[:3]
		}
		return word
	})
}

// withSundayAsZero rewrites a field of weekdays for the library, which knows Sunday neither as 7 nor as the end of a range.
func withSundayAsZero(field string) string {
	days := strings.Split(field, ",")
	for i, day := range days {
		switch first, last, isRange := strings.Cut(day, "-"); {
		case day == "7" || day == "7-7" || day == "7-sun" || day == "sun-sun":
			days[i] = "0"
		case isRange && (last == "7" || last == "sun"):
			days[i] = first + "-6,0"
		}
	}
	return strings.Join(days, ",")
}
