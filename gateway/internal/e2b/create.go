package e2b

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"time"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/fleet"
)

// seconds is a time as the SDKs give it. They may send a fraction.
type seconds float64

func (s seconds) duration() time.Duration { return api.Duration(1000 * float64(s)) }

type size struct {
	CPUCount float64 `json:"cpuCount"`
	MemoryMB int32   `json:"memoryMB"`
}

func (s size) limits() fleet.Size {
	return fleet.Size{Memory: int64(s.MemoryMB) << 20, CPUs: s.CPUCount}
}

func sizeOf(limits fleet.Size) size {
	return size{CPUCount: math.Ceil(limits.CPUs), MemoryMB: int32(limits.Memory >> 20)}
}

// egressRules are the members that a sandbox's network has both at its creation and in an update.
type egressRules struct {
	AllowOut []string `json:"allowOut,omitzero"`
	DenyOut  []string `json:"denyOut,omitzero"`

	Rules       map[string]json.RawMessage `json:"rules,omitempty"`
	EgressProxy *struct{}                  `json:"egressProxy,omitempty"`
	DNSServers  []string                   `json:"dnsServers,omitempty"`
}

func (e egressRules) check() error {
	switch {
	case len(e.Rules) > 0:
		return unsupported("network rules that transform requests")
	case e.EgressProxy != nil:
		return unsupported("an egress proxy for one sandbox")
	case len(e.DNSServers) > 0:
		return unsupported("DNS servers for one sandbox")
	}
	return nil
}

type network struct {
	egressRules
	AllowPublicTraffic   *bool  `json:"allowPublicTraffic,omitempty"`
	ExposeLocalhostPorts *bool  `json:"exposeLocalhostPorts,omitempty"`
	MaskRequestHost      string `json:"maskRequestHost,omitempty"`
	HTTPSPorts           []int  `json:"httpsPorts,omitempty"`
}

type newSandbox struct {
	size
	TemplateID string            `json:"templateID"`
	Timeout    seconds           `json:"timeout"`
	Metadata   map[string]string `json:"metadata"`
	EnvVars    map[string]string `json:"envVars"`

	Internet *bool   `json:"allow_internet_access"`
	Network  network `json:"network"`

	AutoPause       bool  `json:"autoPause"`
	AutoPauseMemory *bool `json:"autoPauseMemory"`
	AutoResume      struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`
	Retention seconds `json:"pausedRetentionSeconds"`

	MCP *struct{} `json:"mcp"`
	IAM struct {
		Tokens map[string]json.RawMessage `json:"tokens"`
	} `json:"iam"`
	VolumeMounts []json.RawMessage `json:"volumeMounts"`
}

func isFalse(value *bool) bool { return value != nil && !*value }

func (n newSandbox) check() error {
	switch {
	case n.MCP != nil || n.TemplateID == "mcp-gateway":
		return unsupported("E2B's MCP gateway")
	case len(n.IAM.Tokens) > 0:
		return unsupported("E2B's IAM")
	case len(n.VolumeMounts) > 0:
		return unsupported("volumes")
	case isFalse(n.Network.ExposeLocalhostPorts):
		return unsupported("hiding the ports that listen only on localhost")
	case n.TemplateID == "":
		return invalid("a sandbox needs a templateID, such as base")
	case n.AutoResume.Enabled && isFalse(n.AutoPauseMemory):
		return invalid("a sandbox that is paused with its files only cannot resume by itself")
	case n.Retention < 0:
		return invalid("a retention cannot be negative")
	}
	return n.Network.check()
}

func (s *Server) create(c call) error {
	var body newSandbox
	if err := c.decode(&body); err != nil {
		return err
	}
	if err := body.check(); err != nil {
		return err
	}
	box, err := s.fleet.Create(c.Context(), c.key, fleet.CreateOptions{
		Template: body.TemplateID, Timeout: body.Timeout.duration(), Size: body.limits(),
		Env: body.EnvVars, Metadata: body.Metadata, Request: c.Header.Get("Idempotency-Key"),
		Network: fleet.Network{
			Allow: body.Network.AllowOut, Deny: body.Network.DenyOut, Internet: body.Internet,
			Private: isFalse(body.Network.AllowPublicTraffic), MaskHost: body.Network.MaskRequestHost, HTTPSPorts: body.Network.HTTPSPorts,
		},
		Lifecycle: fleet.Lifecycle{
			AutoPause: body.AutoPause, FilesOnly: isFalse(body.AutoPauseMemory), AutoResume: body.AutoResume.Enabled, Retention: body.Retention.duration(),
		},
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, s.detailOf(box))
}

func (s *Server) fork(c call, box *fleet.Sandbox) error {
	const maxForks = 20
	var body struct {
		Timeout seconds `json:"timeout"`
		Count   int     `json:"count"`
	}
	if err := c.decode(&body); err != nil {
		return err
	}
	if body.Count < 0 || body.Count > maxForks {
		return invalid("one call makes between 1 and %d forks", maxForks)
	}
	type result struct {
		Sandbox *detail    `json:"sandbox,omitempty"`
		Error   *errorBody `json:"error,omitempty"`
	}
	var results []result
	err := box.Fork(c.Context(), cmp.Or(body.Count, 1), body.Timeout.duration(), func(fork *fleet.Sandbox, err error) {
		if err != nil {
			results = append(results, result{Error: new(describeError(err))})
		} else {
			results = append(results, result{Sandbox: new(s.detailOf(fork))})
		}
	})
	if err != nil {
		return err
	}
	return c.reply(http.StatusCreated, results)
}
