package docker

// FindHost returns the address that New would take, without a word to that engine.
func FindHost() (string, error) {
	found, err := findEngine("")
	return found.host, err
}
