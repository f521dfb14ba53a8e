package sandbox_test

import (
	"bytes"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/corf-dev/corf/internal/testenv"
	"github.com/corf-dev/corf/internal/testenv/boxes"
	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/bwrap"
)

// fillSlowly writes for ever at about 100 MB a second, so that a slow machine does not fill its disk before the guest gets to run.
const fillSlowly = "while head -c 1M /dev/zero; do sleep 0.01; done >"

func TestConformanceOfTheLimitOnDisk(t *testing.T) {
	cases{"a writer is stopped, and all else goes on": func(t *testing.T, box *sandbox.Sandbox) {
		testenv.Must(t, box.LimitDisk(t.Context(), 20<<20))
		prints(t, box, "head -c 15M /dev/zero > ~/file; ln ~/file ~/link", "")
		if !underGVisor() {
			prints(t, box, "truncate -s 1G sparse", "")
		}
		bystander := boxes.Start(t, box, "sleep 999", sandbox.Command{})
		for _, script := range []string{fillSlowly + "fill", "for i in $(seq 999); do fallocate -l 2M fill$i; sleep 0.02; done"} {
			_, exit := boxes.Wait(t, boxes.Start(t, box, script, sandbox.Command{}))
			testenv.Equal(t, exit, sandbox.Exit{Code: 137, Limit: "disk"})
			status, err := bystander.Status(t.Context())
			testenv.Must(t, err)
			testenv.Equal(t, status.Exit, nil)
		}
		testenv.Fails(t, box.WriteFile(t.Context(), "more", 0, bytes.NewReader(make([]byte, 10)), 10), "disk limit")

		output, exit := boxes.Wait(t, boxes.Start(t, box, "ls fill; sleep 0.1; rm fill* ~/file ~/link; head -c 15M /dev/zero > again", sandbox.Command{}))
		testenv.Equal(t, output, "fill\n")
		testenv.Equal(t, exit, sandbox.Exit{})

		// A writer that its command has left behind is stopped too.
		pid, _ := boxes.Run(t, box, "(sleep 0.1; "+fillSlowly+"left) &>/dev/null & echo $!")
		testenv.Eventually(t, "it has ended", func() bool {
			_, code := boxes.Run(t, box, "kill -0 "+pid)
			return code != 0
		})
	}}.run(t, isolatedKinds)
}

func TestConformanceOfTheLimitOnAQuietWriter(t *testing.T) {
	cases{"it cannot hide behind busy commands": func(t *testing.T, box *sandbox.Sandbox) {
		testenv.Must(t, box.LimitDisk(t.Context(), 1<<20))
		writer := boxes.Start(t, box, "exec python3 -c 'import os, time\nf = open(\"fill\", \"w\")\n"+
			"for i in range(1, 100):\n os.posix_fallocate(f.fileno(), 0, i << 21); time.sleep(0.2)'", sandbox.Command{})
		testenv.Eventually(t, "the writer has ended", func() bool {
			boxes.Start(t, box, "sleep 1", sandbox.Command{})
			status, err := writer.Status(t.Context())
			testenv.Must(t, err)
			return status.Exit != nil
		})
		_, exit := boxes.Wait(t, writer)
		testenv.Equal(t, exit, sandbox.Exit{Code: 137, Limit: "disk"})
	}}.run(t, isolatedKinds)
}

// BenchmarkWritingPastTheLimit reports how far the fastest writer gets.
func BenchmarkWritingPastTheLimit(b *testing.B) {
	const limit = 256 << 20
	dir := boxes.Dir(b)
	box := boxes.New(b, dir, boxes.Bwrap(b, dir))
	testenv.Must(b, box.LimitDisk(b.Context(), limit))
	var most float64
	for b.Loop() {
		boxes.Run(b, box, "dd if=/dev/zero of=fill bs=1M count=4096")
		output, _ := boxes.Run(b, box, "stat -c %s fill; rm fill")
		size, err := strconv.ParseFloat(strings.TrimSpace(output), 64)
		testenv.Must(b, err)
		most = max(most, size-limit)
	}
	b.ReportMetric(most/(1<<20), "most-MiB-past")
}

func TestBubblewrapHasLimitsOrSaysWhyNot(t *testing.T) {
	dir := boxes.Dir(t)
	boxes.Bwrap(t, dir)
	target := sandbox.Target{Backend: bwrap.NewLimited(dir, bwrap.Limits{Pids: 64, CPUs: 1})}
	manager := boxes.Manager(t, sandbox.Options{Dir: dir, Targets: map[string]sandbox.Target{"test": target}})
	var said string
	box, err := manager.Acquire(t.Context(), sandbox.Claim{Session: "test", Target: "test", Workspace: testenv.Workspace(t), Progress: func(line string) { said += line }})
	testenv.Must(t, err)
	if strings.Contains(said, "no pids limit") {
		testenv.Contains(t, said, "systemd-run --user")
		return
	}
	process := boxes.Start(t, box, "python3 -c 'import os, time\nfor _ in range(100):\n if not os.fork(): time.sleep(999)'", sandbox.Command{})
	_, exit := boxes.Wait(t, process)
	testenv.Equal(t, exit.Limit, "pids")

	recorded, err := os.ReadFile(filepath.Join(dir, "bwrap", box.Lease().Name, "cgroups"))
	testenv.Must(t, err)
	testenv.Must(t, manager.RemoveAll(t.Context()))
	for group := range strings.FieldsSeq(string(recorded)) {
		_, err := os.Stat(group)
		testenv.Fails(t, err, "no such file")
	}
}
