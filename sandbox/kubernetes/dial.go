package kubernetes

import (
	"context"
	"fmt"
	"io"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/klog/v2"

	"github.com/corf-dev/corf/sandbox"
)

// Dial implements [sandbox.Backend]. All commands pass through here, so here a pod must prove its isolation.
func (b *Backend) Dial(ctx context.Context, name string) (io.ReadWriteCloser, error) {
	if err := b.checkAlive(ctx, name); err != nil {
		return nil, err
	}
	if !b.options.AcceptUnenforced {
		if err := b.awaitIsolation(ctx, name); err != nil {
			return nil, err
		}
	}
	stdin, writer := io.Pipe()
	reader, stdout := io.Pipe()
	ctx, hangUp := context.WithCancel(context.WithoutCancel(ctx))
	go func() {
		err := b.exec(ctx, name, remotecommand.StreamOptions{Stdin: stdin, Stdout: stdout}, "dial", guestSocket)
		stdin.CloseWithError(err)
		stdout.CloseWithError(err)
	}()
	return execStream{reader, writer, hangUp}, nil
}

func (b *Backend) checkAlive(ctx context.Context, name string) error {
	pod, err := b.pods.Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return fmt.Errorf("%w: pod %s: it was deleted", sandbox.ErrGone, name)
	} else if err != nil {
		return b.explain(err)
	}
	if reason := whyEnded(pod); reason != "" {
		return fmt.Errorf("%w: pod %s: %s", sandbox.ErrGone, name, reason)
	}
	return nil
}

// exec runs one of the guest's commands in a pod, to its end.
func (b *Backend) exec(ctx context.Context, name string, streams remotecommand.StreamOptions, args ...string) error {
	request := b.pods.GetClient().Get().Namespace(b.namespace).Resource("pods").Name(name).SubResource("exec").VersionedParams(&corev1.PodExecOptions{
		Container: container,
		Command:   append([]string{guestPath}, args...),
		Stdin:     streams.Stdin != nil,
		Stdout:    streams.Stdout != nil,
		Stderr:    streams.Stderr != nil,
	}, b.parameters)
	executor, err := remotecommand.NewWebSocketExecutor(b.config, http.MethodGet, request.URL().String())
	if err != nil {
		return err
	}
	// Its log would call each hang-up an error.
	return executor.StreamWithContext(klog.NewContext(ctx, klog.Logger{}), streams)
}

type execStream struct {
	*io.PipeReader
	*io.PipeWriter
	hangUp func()
}

func (s execStream) Close() error {
	s.hangUp()
	s.PipeReader.Close()
	return s.PipeWriter.Close()
}
