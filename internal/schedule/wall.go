package schedule

import (
	"time"
	_ "time/tzdata" // a container may have none
)

// wall returns what the clock on the wall shows at t, as a time in UTC.
func wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// instant is the inverse of wall. Of a time that comes twice it gives the earlier, which time.Date does not promise.
func instant(shown time.Time, zone *time.Location) time.Time {
	by := func(near time.Time) time.Time {
		_, offset := near.In(zone).Zone()
		return shown.Add(-time.Duration(offset) * time.Second).In(zone)
	}
	before, after := by(shown.Add(-day)), by(shown.Add(day))
	if !wall(before).Equal(shown) && wall(after).Equal(shown) {
		return after
	}
	return before
}

// Within reports whether the clock in a zone shows a time from start up to end, which may lie past midnight.
func Within(t time.Time, zone *time.Location, start, end time.Duration) bool {
	shown := wall(t.In(zone))
	clock := shown.Sub(shown.Truncate(day))
	if start <= end {
		return start <= clock && clock < end
	}
	return start <= clock || clock < end
}
