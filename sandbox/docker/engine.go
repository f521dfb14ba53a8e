package docker

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/corf-dev/corf/internal/lazy"
	"github.com/corf-dev/corf/sandbox/internal/deadline"
)

// engine is what differs between engines.
type engine struct {
	podman, rootless bool
	// remapped is set if its containers' users are none of this machine's (userns-remap).
	remapped bool
	selinux  bool
	// unlimited is set if it accepts limits and silently enforces none.
	unlimited bool
	snap      bool
}

// describeEngine must come before any other request. It settles the API's version, which
// the client would otherwise do under a lock that it holds while it waits for the engine.
func (b *Backend) describeEngine(ctx context.Context) (*engine, error) {
	if known := b.engine.Load(); known != nil {
		return known, nil
	}
	ping, err := b.client.Ping(ctx)
	if err != nil {
		return nil, b.explain(err)
	}
	b.negotiate.Do(func() {
		b.client.NegotiateAPIVersionPing(ping)
		b.imageClient.NegotiateAPIVersionPing(ping)
	})
	info, err := b.client.Info(ctx)
	if err != nil {
		return nil, b.explain(err)
	}
	has := func(option string) bool { return slices.Contains(info.SecurityOptions, "name="+option) }
	e := &engine{
		podman:   info.ContainerdCommit.ID == "", // Docker runs its containers through containerd
		remapped: has("userns"),
		selinux:  has("selinux"),
		snap:     strings.HasPrefix(info.DockerRootDir, "/var/snap/"),
	}
	e.rootless = has("rootless") || e.podman && b.isRootlessPodman(ctx)
	e.unlimited = e.rootless && (info.CgroupVersion == "1" || info.CgroupDriver == "none")
	if ctx.Err() != nil { // isRootlessPodman may have had no answer
		return nil, b.explain(context.Cause(ctx))
	}
	b.engine.Store(e)
	return e, nil
}

// checkRuntime fails unless a container would get the runtime with that name. It asks each time, since the engine's settings can change.
func (b *Backend) checkRuntime(ctx context.Context, name string) error {
	if name == "" {
		return nil
	}
	engine, err := b.describeEngine(ctx)
	if err != nil {
		return err
	}
	info, err := b.client.Info(ctx)
	_, listed := info.Runtimes[name]
	isShim := strings.Contains(name, ".") // Docker also takes the unlisted name of a containerd shim, such as io.containerd.runsc.v1
	switch {
	case err != nil:
		return b.explain(err)
	case engine.podman && path.Base(info.DefaultRuntime) != path.Base(name): // its API ignores a container's runtime, and says nothing
		return fmt.Errorf("through its API Podman uses only its default runtime, which is %s and not %s: set runtime in containers.conf, or use Docker", info.DefaultRuntime, name)
	case !engine.podman && !listed && !isShim:
		return fmt.Errorf("the Docker engine has no runtime %q: name one of %s, or add it to the engine's daemon.json",
			name, strings.Join(slices.Sorted(maps.Keys(info.Runtimes)), ", "))
	}
	return nil
}

// missingController matches how crun and runc say that a cgroup controller is not delegated to the user.
var missingController = lazy.Regexp("controller `(cpu|memory|pids)` is not available|\\b(cpu|memory|pids)\\.max\\b")

// explainStart adds the remedy to the known reasons for which a container does not start, or dies at once.
func (e *engine) explainStart(err error) error {
	if e.snap && strings.Contains(err.Error(), "operation not permitted") {
		return fmt.Errorf("%w: Docker from the snap cannot run a container with no-new-privileges, which Corf requires: "+
			"install Docker from your distribution or from docker.com, or give the target kind: bwrap", err)
	}
	match := missingController().FindStringSubmatch(err.Error())
	if match == nil {
		return err
	}
	controller, remedy := match[1]+match[2], "add it to Delegate= with `sudo systemctl edit user@.service`, and log in again"
	if controller == "cpu" {
		remedy += ", or do without that limit by giving the target cpus: 0"
	}
	return fmt.Errorf("%w: the engine may not use the %s controller: %s", err, controller, remedy)
}

// isRootlessPodman reads a field of /info that the client drops. Podman 4.3, as in Debian 12, says it nowhere else.
func (b *Backend) isRootlessPodman(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, deadline.Answer)
	defer cancel()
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
