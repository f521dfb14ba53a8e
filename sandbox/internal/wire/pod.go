package wire

// What `corf-guest furnish` makes in a pod's volume.
const (
	FurnishedGuest  = "corf-guest"
	FurnishedPasswd = "passwd"
	FurnishedGroup  = "group"
	FurnishedHome   = "home"
)

// What `corf-guest probe` prints. An exit code would not do: an exec whose stream breaks can pass for a success.
const (
	ProbeBlocked = "blocked"
	ProbeReached = "reached"
)
