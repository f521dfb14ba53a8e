// Package wire is the protocol between the gateway and a session's browser:
// lines of JSON on the browser's standard input and output, which no page can reach.
package wire

import "time"

// Version changes with the messages. A sandbox's guest may be older than the gateway.
const Version = 1

const (
	// MaxText is the most bytes of a page in one reply, which leaves room for notes in a tool's result.
	MaxText = 26 << 10
	// MaxMessage bounds a line from the browser.
	MaxMessage = 512 << 10
	// MaxFiles bounds the files that one call moves.
	MaxFiles = 10
	// MaxFile bounds each of them.
	MaxFile = 100 << 20
)

// Places in the browser's sandbox.
const (
	// CookieFile and StorageFile are in its workspace.
	CookieFile  = "cookies.json"
	StorageFile = "storage.json"
	// ScratchDir is in its home, and is emptied when the browser starts.
	ScratchDir = "browser"
)

// Input is a line to the browser. One of its members is set.
type Input struct {
	Call    *Call    `json:"call,omitempty"`
	Consent *Consent `json:"consent,omitempty"`
	// Glance names a file of [ScratchDir] that is to get a [View]. It has no reply.
	Glance string `json:"glance,omitempty"`
}

// Call asks for one action. It ends any call before it.
type Call struct {
	Version int    `json:"version"`
	ID      string `json:"id"`
	// Request has been checked, and its Paths are in the browser's sandbox.
	Request Params `json:"request"`
	// Timeout does not count the wait for consent.
	Timeout time.Duration `json:"timeout"`
}

// Consent answers an [Output] that asks for it.
type Consent struct {
	Address string `json:"address"`
	// Refusal is empty if the browser may go there.
	Refusal string `json:"refusal,omitempty"`
}

// Output is a line from the browser, during the call with that ID.
type Output struct {
	ID string `json:"id"`
	// Ask is a "host:port" to which a tab wants to navigate.
	Ask   string `json:"ask,omitempty"`
	Reply *Reply `json:"reply,omitempty"`
}

// Reply ends a call.
type Reply struct {
	Text  string `json:"text,omitempty"`
	Error string `json:"error,omitempty"`
	// Files were made or downloaded. The gateway takes them away.
	Files []File `json:"files,omitempty"`
	// Broken means that the browser must be started anew.
	Broken bool `json:"broken,omitempty"`
}

// File is a file in the browser's sandbox.
type File struct {
	Path string `json:"path"`
	// Name is what the page calls a download. A screenshot or a PDF has none.
	Name string `json:"name,omitempty"`
}

// GlanceTimeout is how long a page has to give its picture.
const GlanceTimeout = 2 * time.Second

// View is the content of the file that a glance asks for.
type View struct {
	URL string `json:"url,omitempty"`
	// Picture is a JPEG. A page that is busy, or shows a dialog, gives none.
	Picture []byte `json:"picture,omitempty"`
}
