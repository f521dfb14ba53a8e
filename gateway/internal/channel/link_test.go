package channel

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/runtime/config"
)

func TestFlakyNetworkKeepsAChannelDownOnlyForSeconds(t *testing.T) {
	for lasted, want := range map[time.Duration]time.Duration{0: 5 * time.Minute, 30 * time.Second: 16 * time.Second, time.Hour: time.Second} {
		testenv.Equal(t, retryDelay(nil, discountFailures(20, lasted)), want)
	}
}

// slowAdapter counts its calls of Run that are under way. Each takes a second to end.
type slowAdapter struct {
	Adapter
	running atomic.Int32
}

func (a *slowAdapter) Run(ctx context.Context, _ Inbox) error {
	a.running.Add(1)
	defer a.running.Add(-1)
	<-ctx.Done()
	time.Sleep(time.Second)
	return nil
}

func TestChannelThatIsTurnedOffAndOnNeverRunsTwice(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		service, settings := new(slowAdapter), new(config.Config)
		h, err := Open(Options{
			Dir: state.Dir(t.TempDir()), Config: func() *config.Config { return settings },
			Adapters: map[string]NewAdapter{"telegram": func(config.Channel, state.Dir) (Adapter, error) { return service, nil }},
		})
		testenv.Must(t, err)
		defer h.Close()
		for _, enabled := range []bool{true, false, true} {
			settings.Channels.Telegram = &config.Channel{Enabled: &enabled}
			h.Sync()
			synctest.Wait()
			testenv.Equal(t, service.running.Load(), 1)
		}
		time.Sleep(time.Minute)
		testenv.Equal(t, service.running.Load(), 1)
	})
}
