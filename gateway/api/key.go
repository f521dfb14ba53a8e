package api

// KeyLimits says what a key of the sandbox API may do. In a new key, a member that is left out gets its default.
type KeyLimits struct {
	// Sandboxes bounds the key's sandboxes, paused ones included. MemoryBytes bounds the sum of their
	// memory limits, and DiskBytes their files together with the key's snapshots and templates.
	Sandboxes   int   `json:"sandboxes,omitempty"`
	MemoryBytes int64 `json:"memoryBytes,omitempty"`
	DiskBytes   int64 `json:"diskBytes,omitempty"`
	// LifetimeSeconds is how long a sandbox may run without a pause.
	LifetimeSeconds int64 `json:"lifetimeSeconds,omitempty"`
	// Rate is how many requests a second the key may make, apart from those to its sandboxes.
	Rate int `json:"rate,omitempty"`
	// Templates lists the config's templates that the key may use. An empty list allows all.
	Templates []string `json:"templates,omitempty"`
	// Images has a glob for each image from which the key's builds may start.
	Images []string `json:"images,omitempty"`
	// Egress is "public", "ask" or "off". Allow lists hosts that pass in any mode, written as in egress.allow.
	Egress string   `json:"egress,omitempty"`
	Allow  []string `json:"allow,omitempty"`
	// Security is "full" or "allowlist".
	Security string `json:"security,omitempty"`
	// Runtime names the Docker runtime or the RuntimeClass under which all the key's sandboxes must run.
	Runtime string `json:"runtime,omitempty"`
	NoSudo  bool   `json:"noSudo,omitempty"`
	NoBuild bool   `json:"noBuild,omitempty"`
}

// KeyCreateParams holds the parameters of "keys.create".
type KeyCreateParams struct {
	Name string `json:"name"`
	KeyLimits
}

// KeyParams names a key, for "keys.remove".
type KeyParams struct {
	Name string `json:"name"`
}

// NewKey is a key with its secret, which is never shown again.
type NewKey struct {
	Name string `json:"name"`
	Key  string `json:"key"`
	// Env has the variables that point E2B's SDKs at this gateway.
	Env map[string]string `json:"env"`
}

// Key describes a key of the sandbox API.
type Key struct {
	Name        string       `json:"name"`
	CreatedAtMs int64        `json:"createdAtMs"`
	Limits      KeyLimits    `json:"limits"`
	Sandboxes   []KeySandbox `json:"sandboxes"`
}

// KeySandbox describes one of a key's sandboxes.
type KeySandbox struct {
	ID       string `json:"id"`
	Template string `json:"template"`
	// State is "running" or "paused".
	State       string `json:"state"`
	CreatedAtMs int64  `json:"createdAtMs"`
	EndsAtMs    int64  `json:"endsAtMs"`
}

// PortLinkParams holds the parameters of "port.link".
type PortLinkParams struct {
	SandboxRef
	Port int `json:"port"`
	// Path is where in the port's site the link leads. It starts with a slash.
	Path string `json:"path,omitempty"`
}

// PortLink opens a port of a session's sandbox in the browser that uses it first.
type PortLink struct {
	URL string `json:"url"`
}
