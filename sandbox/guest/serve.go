package guest

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/yamux"

	"github.com/corf-dev/corf/internal/unixsock"
	"github.com/corf-dev/corf/sandbox/guest/internal/changes"
	"github.com/corf-dev/corf/sandbox/guest/internal/disk"
	"github.com/corf-dev/corf/sandbox/guest/internal/kernel"
	"github.com/corf-dev/corf/sandbox/guest/internal/resolver"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
	"github.com/corf-dev/corf/sandbox/internal/owner"
	"github.com/corf-dev/corf/sandbox/internal/wire"
)

type server struct {
	secretHash  string
	welcome     wire.Welcome
	outputDir   string
	isolated    bool
	inContainer bool
	user        owner.User // set if the guest started as root
	reaper      *kernel.Reaper
	handlers    map[string]handler
	trees       sync.Map      // maps a path to its *filetree.Directory
	disk        *disk.Watcher // nil without isolation
	resolver    resolver.Resolver
	// interceptor is nil where only the proxy leads out.
	interceptor *kernel.Interceptor

	// These are for a standalone sandbox.
	standalone bool
	pauser     kernel.Pauser
	changes    changes.Tracker

	mu        sync.Mutex
	processes map[string]*process
	gateway   *yamux.Session // the newest connection
	agent     net.Listener   // for SSH clients, once a command has needed it
}

// Serve runs the guest until it is killed.
func Serve(args []string) error {
	options, err := guestcmd.ParseServe(args)
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	s := &server{
		secretHash: options.SecretHash,
		welcome: wire.Welcome{
			Workspace: options.Workspace, Home: os.Getenv("HOME"), Guest: self, RemoteWorkspace: options.RemoteWorkspace, Root: options.Root,
		},
		outputDir:   options.OutputDir,
		isolated:    options.Isolated,
		inContainer: options.Socket == guestcmd.Socket,
		standalone:  options.Standalone,
		processes:   map[string]*process{},
	}
	if err := s.becomeUser(options.User); err != nil {
		return err
	}
	if err := kernel.Harden(); err != nil {
		return err
	}
	listener, err := listen(options.Socket)
	if err != nil {
		return err
	}

	s.reaper = kernel.StartReaper()
	s.handlers, s.welcome.Capabilities = s.routes(), []string{wire.CapabilityTrees, wire.CapabilityCheckpoints, wire.CapabilityUsers, wire.CapabilityCredentials}
	// Not every back end can read the error of a guest that has exited, so it stays up and reports the problem in its greeting.
	if err := s.prepare(); err != nil {
		s.welcome.Problem = err.Error()
	}
	s.describeEnvironment()
	serve := func(conn net.Conn) { s.serveGateway(conn.(*net.UnixConn)) }
	if options.DirectSocketDir != "" {
		listenDirectly(options.DirectSocketDir, serve)
	}
	acceptForever(listener, serve)
	return nil
}

// listenDirectly opens a second socket in a mounted directory. It may fail, since the gateway can also dial through the engine.
func listenDirectly(dir string, serve func(net.Conn)) {
	path := filepath.Join(dir, guestcmd.DirectSocket)
	if listener, err := unixsock.Listen(path); err == nil {
		_ = os.Chmod(path, 0o666) // the gateway may be another user
		go acceptForever(listener, serve)
	}
	_ = os.WriteFile(filepath.Join(dir, guestcmd.DirectTried), nil, 0o600)
}

func (s *server) describeEnvironment() {
	_, err := os.Stat(filepath.Join(wire.SkillsDir, "workspace"))
	s.welcome.OS, s.welcome.Skills = runtime.GOOS, s.isolated && err == nil
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); value != "" {
			s.welcome.Variables = append(s.welcome.Variables, name)
		}
	}
}

func (s *server) prepare() error {
	if s.standalone {
		if err := s.becomeStandalone(); err != nil {
			return err
		}
	}
	if err := enterWorkspace(s.welcome.Workspace); err != nil {
		return err
	}
	bash, err := lookPath("bash")
	if err != nil {
		return errors.New("it has no bash on its PATH, which Corf needs to run scripts: install Bash there")
	}
	if !s.isolated {
		s.welcome.Notes = filepath.Join(filepath.Dir(s.outputDir), "agent")
		return os.MkdirAll(s.welcome.Notes, 0o700)
	}
	setDefaults(map[string]string{"SHELL": bash.Path}) // or each Bash would look its user up
	if !s.standalone || !s.welcome.Root {              // with root, programs are installed where they belong
		if err := provisionHome(s.welcome.Home); err != nil {
			return err
		}
	}
	removeOldOutput(s.outputDir)
	s.allowQuit()
	s.watchDisk()
	s.startIntercepting()
	return s.startProxy()
}

// allowQuit lets the gateway end the guest, which no signal but SIGKILL does.
func (s *server) allowQuit() {
	s.welcome.Capabilities = append(s.welcome.Capabilities, wire.CapabilityQuit)
	routeCall(s.handlers, wire.Quit, func(wire.None) (wire.None, error) {
		os.Exit(0)
		return wire.None{}, nil
	})
}

func listen(socket string) (net.Listener, error) {
	switch {
	case socket == "":
		inherited := os.NewFile(3, "listener")
		defer inherited.Close()
		return net.FileListener(inherited)
	case socket[0] == '@':
		return net.ListenUnix("unix", &net.UnixAddr{Name: socket})
	default:
		return unixsock.Listen(socket)
	}
}

// acceptForever keeps going until listener is closed, since commands can cause other errors by using up descriptors.
func acceptForever(listener net.Listener, serve func(net.Conn)) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(100 * time.Millisecond)
			continue
		}
		go serve(conn)
	}
}
