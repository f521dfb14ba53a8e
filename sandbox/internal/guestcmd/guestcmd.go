// Package guestcmd is the command line of corf-guest, for the back ends that build it and the guest that reads it.
//
// A pod's guest comes from an image that may be older than the gateway, so no word of it may change.
package guestcmd

import (
	"flag"
	"os"
	"path/filepath"
)

// Subcommands that the back ends run.
const (
	Serve     = "serve"
	Dial      = "dial"
	Machine   = "machine"
	Provision = "furnish"
	Probe     = "probe"
)

// Verbs of the Machine subcommand.
const (
	MachineStart = "start"
	MachineJoin  = "join"
	MachineStop  = "stop"
)

// Paths in an isolated sandbox.
const (
	Workspace = "/workspace"
	Home      = "/corf/home"
	// Socket is where the guest of a container listens. It is abstract, so no command can replace it.
	Socket = "@corf-guest"
)

// How an isolated sandbox resolves names. Queries go over TCP, which the guest can intercept where it may not bind port 53.
const (
	NameServer     = "127.0.0.1"
	ResolverOption = "use-vc"
	ResolvConf     = "nameserver " + NameServer + "\noptions " + ResolverOption + "\n"
)

// OwnNetworkVariable is set for a guest whose commands may reach IP addresses without the gateway.
const OwnNetworkVariable = "CORF_OWN_NETWORK"

// The default user of a standalone sandbox, and that user's home, which stands in for the workspace.
const (
	StandaloneUser = "user"
	StandaloneHome = "/home/user"
)

// Files that Provision makes in a pod's volume.
const (
	ProvisionedGuest  = "corf-guest"
	ProvisionedPasswd = "passwd"
	ProvisionedGroup  = "group"
	ProvisionedHome   = "home"
)

// Files that the guest makes in [ServeOptions.DirectSocketDir]: a socket, if it can, and then a marker that it has tried.
const (
	DirectSocket = "socket"
	DirectTried  = "ready"
)

// What Probe prints. An exit code would not do, since an exec whose stream breaks can look like a success.
const (
	ProbeBlocked = "blocked"
	ProbeReached = "reached"
)

// ServeOptions are the flags of the Serve subcommand. The zero value of each means its default.
type ServeOptions struct {
	SecretHash, Socket, DirectSocketDir string
	Workspace, OutputDir, User          string
	Isolated, RemoteWorkspace, Root     bool
	Standalone                          bool
}

// StandaloneOptions returns the options that every standalone sandbox has.
func StandaloneOptions(secretHash string) ServeOptions {
	return ServeOptions{Isolated: true, Standalone: true, Workspace: StandaloneHome, SecretHash: secretHash}
}

func (o *ServeOptions) flagSet() *flag.FlagSet {
	flags := flag.NewFlagSet(Serve, flag.ContinueOnError)
	flags.StringVar(&o.SecretHash, "secret-hash", o.SecretHash, "SHA-256 of the gateway's secret")
	flags.StringVar(&o.Socket, "socket", o.Socket, "where to listen; by default the inherited descriptor 3")
	flags.StringVar(&o.DirectSocketDir, "hatch", o.DirectSocketDir, "a mounted directory in which to listen on a second socket")
	flags.StringVar(&o.Workspace, "workspace", o.Workspace, "where commands start")
	flags.StringVar(&o.OutputDir, "output-dir", o.OutputDir, "where large output is kept")
	flags.StringVar(&o.User, "user", o.User, "UID:GID to switch to")
	flags.BoolVar(&o.Isolated, "isolated", o.Isolated, "all files are the sandbox's own, and the only network is the gateway")
	flags.BoolVar(&o.RemoteWorkspace, "apart", o.RemoteWorkspace, "the workspace is not the gateway's own directory")
	flags.BoolVar(&o.Root, "root", o.Root, "stay root, and let the user become root with sudo")
	flags.BoolVar(&o.Standalone, "standalone", o.Standalone, "there is no workspace, and commands run as "+StandaloneUser)
	return flags
}

// Flags returns the options as arguments.
func (o ServeOptions) Flags() (args []string) {
	o.flagSet().VisitAll(func(f *flag.Flag) {
		if value := f.Value.String(); value != "" && value != "false" {
			args = append(args, "--"+f.Name+"="+value)
		}
	})
	return args
}

// Command returns the whole command line that starts the guest at path.
func (o ServeOptions) Command(path string) []string {
	return append([]string{path, Serve}, o.Flags()...)
}

// ParseServe reads what [ServeOptions.Flags] returns, and fills in the defaults.
func ParseServe(args []string) (ServeOptions, error) {
	o := ServeOptions{Workspace: Workspace, OutputDir: filepath.Join(os.Getenv("HOME"), ".corf", "output")}
	err := o.flagSet().Parse(args)
	return o, err
}
