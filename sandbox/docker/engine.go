package docker

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"slices"
)

// engine is what differs between engines.
type engine struct {
	podman, rootless bool
	// remapped is set if its containers' users are none of this machine's (userns-remap).
	remapped bool
	selinux  bool
	// unlimited is set if it takes limits and holds none, without a word.
	unlimited bool
}

func (b *Backend) describeEngine(ctx context.Context) (*engine, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.engine == nil {
		info, err := b.client.Info(ctx)
		if err != nil {
			return nil, b.explain(err)
		}
		has := func(option string) bool { return slices.Contains(info.SecurityOptions, "name="+option) }
		podman := info.ContainerdCommit.ID == "" // Docker runs its containers through containerd
		b.engine = &engine{podman: podman, rootless: has("rootless") || podman && b.isRootlessPodman(ctx), remapped: has("userns"), selinux: has("selinux")}
		b.engine.unlimited = b.engine.rootless && (info.CgroupVersion == "1" || info.CgroupDriver == "none")
	}
	return b.engine, nil
}

// isRootlessPodman reads a member that the client drops. Podman 4.3, as in Debian 12, says it nowhere else.
func (b *Backend) isRootlessPodman(ctx context.Context) bool {
	dial := func(ctx context.Context, _, _ string) (net.Conn, error) { return b.client.Dialer()(ctx) }
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://engine/info", nil)
	response, err := (&http.Transport{DialContext: dial, DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	var info struct{ Rootless bool }
	return json.NewDecoder(response.Body).Decode(&info) == nil && info.Rootless
}
