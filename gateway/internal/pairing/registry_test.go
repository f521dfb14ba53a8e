package pairing

import (
	"path/filepath"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
)

func TestOwnersNameForADeviceOutlastsItsNextPairing(t *testing.T) {
	registry, err := Open(filepath.Join(t.TempDir(), "devices.json"), "secret")
	testenv.Must(t, err)
	pairAs := func(name string) string {
		paired, err := registry.Pair(Device{ID: "id", Name: name})
		testenv.Must(t, err)
		return paired.Name
	}
	pairAs("cli")
	testenv.Equal(t, pairAs("laptop"), "laptop")

	_, err = registry.Rename("id", "kitchen")
	testenv.Must(t, err)
	testenv.Equal(t, pairAs("laptop"), "kitchen")
	testenv.Equal(t, pairAs("cli"), "kitchen")
}
