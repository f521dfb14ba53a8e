package connect

import (
	"encoding/json"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/runtime/session"
)

// IsEvent reports whether an event has the given name, and if so decodes its payload.
func IsEvent(event api.Event, name string, payload any) bool {
	return event.Event == name && json.Unmarshal(event.Payload, payload) == nil
}

// IsSession reports whether a full key from the gateway is the session that the user has named.
func IsSession(key, named string) bool {
	full, _ := session.ParseKey(named, "") // the gateway reports an invalid key
	return key == string(full)
}
