package bwrap

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/corf-dev/corf/sandbox"
	"github.com/corf-dev/corf/sandbox/internal/guestcmd"
)

var environment = []string{"HOME=" + guestcmd.Home, "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}

// sharedEtc is what programs in /usr need of /etc. None of it is secret.
var sharedEtc = []string{
	"alternatives", "ld.so.cache", "ld.so.conf", "ld.so.conf.d", "os-release", "localtime", "nsswitch.conf",
	"protocols", "services", "mime.types", "terminfo", "fonts", "ca-certificates", "crypto-policies",
	"ssl/certs", "ssl/cert.pem", "ssl/openssl.cnf", "pki/tls/certs", "pki/ca-trust",
}

// isolation returns the arguments that every sandbox starts with.
func isolation() []string {
	args := []string{
		"--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try",
		"--hostname", "corf", "--chdir", "/", "--proc", "/proc", "--dev", "/dev",
		"--perms", "1777", "--tmpfs", "/dev/shm", "--ro-bind", "/usr", "/usr",
	}
	if os.Getuid() == 0 {
		// A user namespace made by root would leave commands as root on the
		// machine. So there is none, and the guest changes user before all else.
		args = append(args, "--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID")
	} else {
		args = append(args, "--unshare-user")
	}
	for _, dir := range []string{"/bin", "/sbin", "/lib", "/lib32", "/lib64"} {
		if target, err := os.Readlink(dir); err == nil {
			args = append(args, "--symlink", target, dir)
		} else {
			args = append(args, "--ro-bind-try", dir, dir)
		}
	}
	// Parents that bubblewrap makes by itself are closed to other users.
	for _, dir := range []string{"/corf", "/corf/bin", "/etc", "/etc/ssl", "/etc/pki", "/etc/pki/tls"} {
		args = append(args, "--dir", dir)
	}
	for _, name := range sharedEtc {
		args = append(args, "--ro-bind-try", "/etc/"+name, "/etc/"+name)
	}
	return args
}

// hideState covers the state directory and home where they lie under /usr.
func (b *Backend) hideState() (args []string) {
	userHome, _ := os.UserHomeDir()
	for _, dir := range []string{filepath.Dir(b.dir), userHome} {
		if dir, err := filepath.EvalSymlinks(dir); err == nil && strings.HasPrefix(dir, "/usr/") {
			args = append(args, "--tmpfs", dir)
		}
	}
	return args
}

// mounts returns the arguments that show the workspace, what guards it, and the target's own mounts.
func mounts(spec sandbox.Spec) (args []string) {
	if spec.Standalone == nil {
		for _, path := range spec.WorkspacePaths() {
			args = append(args, bind(sandbox.Mount{Source: spec.Workspace, Target: path, Writable: true})...)
		}
	}
	for _, shown := range spec.ReadOnlyMounts() {
		args = append(args, bind(sandbox.Mount{Source: shown[0], Target: shown[1]})...)
	}
	for _, mount := range spec.Mounts() {
		args = append(args, bind(mount)...)
	}
	return args
}

// bind returns the arguments for one mount. They name each directory above it, since those that bubblewrap adds by itself are closed to other users.
func bind(mount sandbox.Mount) (args []string) {
	parent := "/"
	for name := range strings.SplitSeq(filepath.Dir(mount.Target), "/") {
		parent = filepath.Join(parent, name)
		args = append(args, "--dir", parent)
	}
	if mount.Writable {
		return append(args, "--bind", mount.Source, mount.Target)
	}
	return append(args, "--ro-bind", mount.Source, mount.Target)
}
