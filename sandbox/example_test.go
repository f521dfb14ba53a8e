package sandbox_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/host"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)

	// This back end runs anywhere, and isolates nothing. Those of docker and bwrap do.
	manager, err := sandbox.NewManager(sandbox.Options{Dir: dir, Targets: map[string]sandbox.Target{"here": {Backend: host.New(dir, "")}}})
	if err != nil {
		panic(err)
	}
	defer manager.Close()
	defer func() { _ = manager.RemoveAll(ctx) }() // or they would outlive this program

	box, err := manager.Acquire(ctx, sandbox.Claim{Session: "ada", Target: "here", Workspace: filepath.Join(dir, "workspace")})
	if err != nil {
		panic(err)
	}
	defer box.Release()

	// An id starts its command once, so this is safe to repeat after a crash.
	for range 2 {
		process, err := box.Start(ctx, sandbox.Command{ID: "greet", Argv: sandbox.Bash("echo hello >> log; cat log; exit 3")})
		if err != nil {
			panic(err)
		}
		status, err := process.Wait(ctx, 0, func(chunk sandbox.Chunk) error {
			_, err := os.Stdout.Write(chunk.Data)
			return err
		})
		if err != nil {
			panic(err)
		}
		fmt.Println("exit code", status.Exit.Code)
	}
	// Output:
	// hello
	// exit code 3
	// hello
	// exit code 3
}
