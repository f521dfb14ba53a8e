package wire

// What `corf-guest furnish` makes in a pod's volume.
const (
	FurnishedGuest  = "corf-guest"
	FurnishedPasswd = "passwd"
	FurnishedGroup  = "group"
	FurnishedHome   = "home"
)

// ExitReachable is how `corf-guest probe` says that its pod is not isolated.
const ExitReachable = 113
