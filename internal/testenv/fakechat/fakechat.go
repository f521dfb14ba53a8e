// Package fakechat has stand-ins for chat services, for tests. Each speaks its service's wire
// format to the real client library, and refuses what the service's documentation says that it refuses.
package fakechat

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/corf-dev/corf/internal/testenv"
)

// Every fake service uses these ids and this token.
const (
	Owner    = "111"
	Stranger = "222"
	Group    = "333"
	Token    = "s3cret-t0ken"
	Thread   = "444"
	BotRole  = "998"
	bot      = "999"
)

// MaxFile is the size of the largest file that a fake service accepts.
const MaxFile = 100_000

// Message is a message from a person or, if To is set, from the agent.
type Message struct {
	ID       int
	From, To string
	InGroup  bool
	Mentions bool
	// MentionsRole is the id of a role that it mentions, on Discord.
	MentionsRole string
	// InThread puts it in a thread of the group, on Discord. Carrier is set on iMessage for another service, such as SMS.
	InThread bool
	Carrier  string
	Text     string
	// Quote is the text of the message that it replies to.
	Quote    string
	Sticker  bool
	FileName string
	File     []byte
	Voice    bool
	// Buttons holds the commands of the agent's buttons. Press sends a person's Text as a button press.
	Buttons []string
	Press   bool
	// Styles holds Signal's text styles, which are sent separately from the text.
	Styles []string
}

// Service is a running stand-in.
type Service struct {
	// Keys holds the corf.yaml keys that connect a channel to this service.
	Keys       string
	URL        string
	HasButtons bool
	// Down makes every request fail. Throttle is the number of sends still to refuse with status 429.
	Down     atomic.Bool
	Throttle atomic.Int32
	// Offline is the number of sends still to refuse with status 502, like a bridge that has lost its network.
	Offline atomic.Int32
	// Unconfirmed makes BlueBubbles answer with status 500 to a text that has arrived.
	Unconfirmed atomic.Bool
	// Confirmed counts the messages that the service will not send again, and Typed the typing indicators.
	Confirmed, Typed atomic.Int32

	t     testing.TB
	limit int

	mu             sync.Mutex
	incoming, sent []Message
	read           int
}

// New starts a service with the given routes. It refuses a text longer than limit UTF-16 units.
func New(t testing.TB, limit int, routes func(*Service, *http.ServeMux)) *Service {
	s, mux := &Service{t: t, limit: limit}, http.NewServeMux()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Down.Load() {
			panic(http.ErrAbortHandler)
		}
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	s.URL = server.URL
	routes(s, mux)
	s.Keys += fmt.Sprintf(", apiUrl: %q", s.URL)
	return s
}

// Say delivers a message from a person. Reuse an ID to simulate a redelivery.
func (s *Service) Say(m Message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.ID = cmp.Or(m.ID, 1000+len(s.incoming))
	s.incoming = append(s.incoming, m)
}

// Incoming returns the messages from people, from the nth on. It waits briefly if there are none.
func (s *Service) Incoming(ctx context.Context, n int) []Message {
	for tries := 0; ; tries++ {
		s.mu.Lock()
		messages := slices.Clone(s.incoming[min(n, len(s.incoming)):])
		s.mu.Unlock()
		if len(messages) > 0 || ctx.Err() != nil || tries == 20 {
			return messages
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// push calls send with each unconfirmed message, until send fails or the service is down.
func (s *Service) push(ctx context.Context, send func(Message) error) {
	for ctx.Err() == nil && !s.Down.Load() {
		for _, m := range s.Incoming(ctx, int(s.Confirmed.Load())) {
			if s.Down.Load() || send(m) != nil {
				return
			}
			s.Confirmed.Add(1)
		}
	}
}

// lose drops the undelivered messages, like a service that queues nothing for a disconnected client.
func (s *Service) lose() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.Confirmed.Store(int32(len(s.incoming)))
}

// File returns the file of the message with that id.
func (s *Service) File(id string) []byte { return s.find(id).File }

func (s *Service) find(id string) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.incoming[slices.IndexFunc(s.incoming, func(m Message) bool { return fmt.Sprint(m.ID) == id })]
}

// Accept takes a message from the agent, and returns an HTTP status.
func (s *Service) Accept(m Message) int {
	m.To = strings.TrimPrefix(m.To, "+")
	switch {
	case s.Throttle.Load() > 0:
		s.Throttle.Add(-1)
		return http.StatusTooManyRequests
	case s.Offline.Load() > 0:
		s.Offline.Add(-1)
		return http.StatusBadGateway
	case len(m.File) > MaxFile:
		return http.StatusRequestEntityTooLarge
	case m.FileName != "" && len(m.File) == 0:
		s.t.Errorf("the file %s is empty", m.FileName)
		return http.StatusBadRequest
	case slices.ContainsFunc(m.Buttons, func(command string) bool { return len(command) > 64 }):
		s.t.Errorf("a command of %q is over Telegram's 64 bytes", m.Buttons)
		return http.StatusBadRequest
	case !slices.Contains([]string{Owner, Stranger, Group, Thread}, m.To):
		return http.StatusBadRequest
	case len(utf16.Encode([]rune(m.Text))) > s.limit || strings.TrimSpace(m.Text+m.FileName) == "":
		s.t.Errorf("a message of %d bytes is empty, or over the service's limit", len(m.Text))
		return http.StatusBadRequest
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent = append(s.sent, m)
	return http.StatusOK
}

// Sent returns every message that the agent has sent.
func (s *Service) Sent() []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.sent)
}

// Next waits for the agent's next message.
func (s *Service) Next() (m Message) {
	s.t.Helper()
	testenv.Eventually(s.t, "the agent writes", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.read == len(s.sent) {
			return false
		}
		m, s.read = s.sent[s.read], s.read+1
		return true
	})
	return m
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func decode[T any](encoded io.Reader) (value T) {
	_ = json.NewDecoder(encoded).Decode(&value)
	return value
}

func upload(r *http.Request, field string) (name string, data []byte) {
	file, header, err := r.FormFile(field)
	if err != nil {
		return "", nil
	}
	defer file.Close()
	data, _ = io.ReadAll(file)
	return header.Filename, data
}

// members returns the value of every JSON string member with that name.
func members(encoded, name string) (values []string) {
	for _, found := range regexp.MustCompile(`"`+name+`":"([^"]*)"`).FindAllStringSubmatch(encoded, -1) {
		values = append(values, found[1])
	}
	return values
}

func pick[T any](condition bool, yes, no T) T {
	if condition {
		return yes
	}
	return no
}
