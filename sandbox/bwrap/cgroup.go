package bwrap

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/corf-dev/corf/internal/backoff"
)

const (
	cgroupMount = "/sys/fs/cgroup"
	// cpuPeriod is the kernel's default, in microseconds.
	cpuPeriod = 100_000
)

// Limits bound each sandbox, where the user has a cgroup to put it in. Zero is none.
type Limits struct {
	Memory int64
	CPUs   float64
	Pids   int64
}

// NewLimited is like [New], with limits.
func NewLimited(dir string, limits Limits) *Backend { return &Backend{dir: dir, limits: limits} }

// A limit lists the files to write for one controller, with their values, in each version of cgroups. All but the first file may be missing.
type limit struct {
	controller string
	v1, v2     [][2]string
}

func (l Limits) list() (limits []limit) {
	if memory := strconv.FormatInt(l.Memory, 10); l.Memory > 0 {
		limits = append(limits, limit{
			"memory",
			[][2]string{{"memory.limit_in_bytes", memory}, {"memory.memsw.limit_in_bytes", memory}},
			[][2]string{{"memory.max", memory}, {"memory.swap.max", "0"}},
		})
	}
	if quota := strconv.Itoa(int(l.CPUs * cpuPeriod)); l.CPUs > 0 {
		limits = append(limits, limit{"cpu", [][2]string{{"cpu.cfs_quota_us", quota}}, [][2]string{{"cpu.max", quota}}})
	}
	if pids := [][2]string{{"pids.max", strconv.FormatInt(l.Pids, 10)}}; l.Pids > 0 {
		limits = append(limits, limit{"pids", pids, pids})
	}
	return limits
}

// A cgroup has a directory on the machine, and a path inside the sandbox at which the guest reads its counters.
type cgroup struct{ dir, inside string }

// place returns the cgroup for a limit of a sandbox. own is the content of /proc/self/cgroup.
func (l limit) place(own, name string) (cgroup, [][2]string) {
	var unified string
	for line := range strings.Lines(own) {
		_, rest, _ := strings.Cut(strings.TrimSpace(line), ":")
		controllers, path, _ := strings.Cut(rest, ":")
		if slices.Contains(strings.Split(controllers, ","), l.controller) {
			return cgroup{filepath.Join(cgroupMount, l.controller, path, name), filepath.Join(cgroupMount, l.controller)}, l.v1
		} else if controllers == "" {
			unified = path
		}
	}
	// In version 2, a cgroup that has processes gives no controllers to its children. So the sandbox's is a sibling.
	return cgroup{filepath.Join(cgroupMount, filepath.Dir(unified), name), cgroupMount}, l.v2
}

// makeCgroups returns the cgroups that a sandbox must join, and a warning for each limit that it cannot have.
func (b *Backend) makeCgroups(name string, limits Limits) (made []cgroup, warnings []string, err error) {
	own, _ := os.ReadFile("/proc/self/cgroup")
	var recorded string
	for _, l := range limits.list() {
		group, files := l.place(string(own), name)
		// Recorded first, so that Remove finds it even if the gateway dies right now.
		recorded += group.dir + "\n"
		if err := os.WriteFile(b.path(name, "cgroups"), []byte(recorded), 0o600); err != nil {
			return nil, nil, err
		}
		if err := group.set(files); err != nil {
			warnings = append(warnings, fmt.Sprintf("this sandbox has no %s limit, since the gateway has no cgroup for it (%v): "+
				"start it with `systemd-run --user --scope corf gateway`, or use a docker target", l.controller, err))
		} else if !slices.Contains(made, group) {
			made = append(made, group)
		}
	}
	return made, warnings, nil
}

func (g cgroup) set(files [][2]string) error {
	// Moving a process needs write access to this file. It also shows that the parent is a cgroup at all.
	if err := unix.Access(filepath.Join(filepath.Dir(g.dir), "cgroup.procs"), unix.W_OK); err != nil {
		return fmt.Errorf("%s: %w", filepath.Dir(g.dir), err)
	}
	if err := os.MkdirAll(g.dir, 0o755); err != nil {
		return err
	}
	for i, file := range files {
		if err := os.WriteFile(filepath.Join(g.dir, file[0]), []byte(file[1]), 0o644); err != nil && i == 0 {
			return err
		}
	}
	return nil
}

// inCgroups returns a command line that joins groups and then execs bubblewrap, so that no process of the sandbox is ever outside them.
func inCgroups(groups []cgroup, args []string) []string {
	if len(groups) == 0 {
		return append([]string{"bwrap"}, args...)
	}
	const script = `while [ "$1" != -- ]; do echo $$ >"$1/cgroup.procs" || exit; shift; done; shift; exec "$0" "$@"`
	program, _ := exec.LookPath("bwrap") // Check has found it
	argv := []string{"/bin/sh", "-c", script, program}
	for _, group := range groups {
		argv = append(argv, group.dir)
	}
	return slices.Concat(argv, []string{"--"}, args)
}

// showCgroups returns the arguments that let the guest tell a command which limit it has hit.
func showCgroups(groups []cgroup) (args []string) {
	for _, group := range groups {
		args = append(args, "--dir", "/sys", "--dir", "/sys/fs", "--dir", cgroupMount, "--ro-bind", group.dir, group.inside)
	}
	return args
}

// removeCgroups removes a killed sandbox's cgroups, once its last processes have left them.
func (b *Backend) removeCgroups(ctx context.Context, name string) error {
	recorded, _ := os.ReadFile(b.path(name, "cgroups"))
	for line := range strings.Lines(string(recorded)) {
		dir := strings.TrimSpace(line)
		for errors.Is(syscall.Rmdir(dir), syscall.EBUSY) {
			if err := backoff.Sleep(ctx, 5*time.Millisecond); err != nil {
				return fmt.Errorf("the cgroup %s still has processes: %w", dir, err)
			}
		}
	}
	return nil
}
