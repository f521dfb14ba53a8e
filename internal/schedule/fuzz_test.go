package schedule_test

import (
	"testing"
	"time"

	"github.com/corf-dev/corf/internal/schedule"
	"github.com/corf-dev/corf/internal/testenv"
)

func FuzzAScheduleIsRefusedOrNamesATime(f *testing.F) {
	for _, when := range []string{"friday 9am", "the 29th of February at 8:00", "every weekday at 8", "in 1h 30 min", "every 2 days", "TZ=UTC */5 9-17 * * mon", "2027-03-28T02:30", "0000-01-10"} {
		f.Add(when)
	}
	now := time.Date(2027, 1, 11, 10, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, when string) {
		settled, err := schedule.Schedule{When: when, TZ: "Europe/Oslo"}.Settle(now)
		if err != nil {
			return
		}
		// A single time may have passed, which the scheduler refuses.
		if _, notOnce := time.Parse(time.RFC3339Nano, settled.At); notOnce != nil && settled.Next(now).IsZero() {
			t.Errorf("%q is taken as %v, which never runs", when, settled)
		}
		again, err := settled.Settle(now)
		testenv.Must(t, err)
		testenv.Equal(t, again, settled)
	})
}
