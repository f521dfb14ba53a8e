package channel

import (
	"testing"

	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/testenv"
)

func TestRequestOfANewOwnerLeavesRoomForAnother(t *testing.T) {
	v, err := openVisitors(state.Dir(t.TempDir()))
	testenv.Must(t, err)
	getsCode := func(sender string, allowFrom ...string) bool {
		code, err := v.pairingCode("telegram", sender, "", allowFrom)
		testenv.Must(t, err)
		return code != ""
	}
	testenv.Equal(t, getsCode("1") && getsCode("2") && getsCode("3"), true)
	testenv.Equal(t, getsCode("4"), false)
	testenv.Equal(t, getsCode("4", "1"), true)
}
