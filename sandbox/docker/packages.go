package docker

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/corf-dev/corf/shellguard"
)

// baseLabel holds the id of the image to which packages were added.
const baseLabel = "dev.corf.base"

// With Pattern-Only, apt does not take a name that it lacks for a regular expression.
const packagesDockerfile = `FROM %[1]s
USER root
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends -o APT::Cmd::Pattern-Only=true %[2]s \
 && rm -rf /var/lib/apt/lists/*
LABEL ` + baseLabel + `=%[1]s
`

// PreparePackages is like [Backend.Prepare], for the image with Debian packages added.
func (b *Backend) PreparePackages(ctx context.Context, packages []string, progress func(line string)) (string, error) {
	name, err := b.Prepare(ctx, progress)
	if err != nil || len(packages) == 0 {
		return name, err
	}
	if i := slices.IndexFunc(packages, func(name string) bool { return !shellguard.IsPackage(name) }); i >= 0 {
		return "", fmt.Errorf("%q is not the name of a Debian package", packages[i])
	}
	base, err := b.inspectImage(ctx, name)
	if err != nil {
		return "", err
	}
	listed := strings.Join(slices.Compact(slices.Sorted(slices.Values(packages))), " ")
	r := recipe{repository: "corf-packages", dockerfile: fmt.Sprintf(packagesDockerfile, base.ID, listed)}
	name, err = r.name()
	if err != nil {
		return "", err
	}
	return name, b.fetchIfMissing(ctx, name, progress, func(ctx context.Context) error {
		err := b.build(ctx, name, r, nil, progress)
		var complaints []string
		for _, line := range lastLines(err) {
			if _, complaint, ok := strings.Cut(line, "E: "); ok {
				complaints = append(complaints, complaint)
			} else if strings.Contains(line, "apt-get: not found") {
				complaints = append(complaints, "the image has no apt-get")
			}
		}
		if complaints == nil {
			complaints = lastLines(err)
		}
		if complaints != nil {
			return fmt.Errorf("apt cannot install %s: %s", listed, strings.Join(complaints, "; "))
		}
		return err
	})
}
