package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"

	"github.com/corf-dev/corf/gateway/api"
	"github.com/corf-dev/corf/gateway/internal/backends"
	"github.com/corf-dev/corf/gateway/internal/doctor"
	"github.com/corf-dev/corf/internal/loopback"
	"github.com/corf-dev/corf/internal/state"
	"github.com/corf-dev/corf/internal/store"
	"github.com/corf-dev/corf/runtime/config"
)

const firstConfig = `# Corf wrote this on its first run, and only "corf mcp" changes it. Every key is optional:
# see docs/configuration.md. The gateway takes up an edit while it runs.
outsiders:
  webhookSecrets: false
  visitorSkills: false
gateway:
  listen: %s
targets:
  sandbox:
    kind: %s
`

// writeFirstConfig records the first run's choices, so that Corf never moves to weaker isolation by itself.
func writeFirstConfig(ctx context.Context, dir state.Dir) error {
	if config.Exists(dir) {
		return nil
	}
	kind, err := backends.Detect(ctx, dir)
	if err != nil {
		// Nothing is written, so the next start chooses again.
		slog.Warn("commands cannot run yet", "error", err)
		return nil
	}
	listener, err := loopback.ListenOrAny(config.DefaultListen)
	if err != nil {
		return err
	}
	defer listener.Close()
	return store.Replace(dir.Config(), fmt.Appendf(nil, firstConfig, listener.Addr(), kind))
}

// DetectSandbox returns the kind of sandbox that a first run would choose:
// "docker" if an engine answers, and otherwise "bwrap" if bubblewrap works.
func DetectSandbox(ctx context.Context, options Options) (kind string, err error) {
	dir, err := options.stateDir()
	if err != nil {
		return "", err
	}
	return backends.Detect(ctx, dir)
}

// BuildImages builds or pulls the Docker images that the config's targets and browsers use, which would otherwise
// happen at their first use. It returns their names, and passes lines about slow work to progress.
func BuildImages(ctx context.Context, options Options, progress func(line string)) ([]string, error) {
	dir, err := options.stateDir()
	if err != nil {
		return nil, err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return nil, err
	}
	return backends.BuildImages(ctx, dir, settings, progress)
}

// InstallBrowser sets the agents' browser up ahead of its first use. With Docker that builds an image, and passes lines
// about it to progress. With bubblewrap it runs installers, which may ask for a password, and whose output goes to log.
func InstallBrowser(ctx context.Context, options Options, progress func(line string), log io.Writer) error {
	dir, err := options.stateDir()
	if err != nil {
		return err
	}
	if err := errors.Join(dir.Create(), writeFirstConfig(ctx, dir)); err != nil {
		return err
	}
	settings, err := config.Load(dir)
	if err != nil {
		return err
	}
	return backends.InstallBrowser(ctx, dir, settings, progress, log)
}

// Check examines a state directory's config, files, targets and models, as `corf doctor` does.
// It starts no gateway and no sandbox, and may be called while a gateway runs.
func Check(ctx context.Context, options Options) ([]api.Finding, error) {
	dir, err := options.stateDir()
	if err != nil {
		return nil, err
	}
	return doctor.Examine(ctx, dir), nil
}
