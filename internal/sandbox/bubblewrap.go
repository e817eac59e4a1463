package sandbox

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

var (
	systemPaths = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64",
		"/etc/alternatives", "/etc/ld.so.cache", "/etc/os-release", "/etc/debian_version", "/etc/passwd", "/etc/group",
		"/etc/ssl/certs", "/etc/ssl/openssl.cnf", "/etc/pki/tls/certs", "/etc/pki/ca-trust",
		"/etc/services", "/etc/protocols"}
	networkPaths = []string{"/etc/resolv.conf", "/etc/hosts", "/etc/nsswitch.conf"}
)

// features are the protections that not every bubblewrap or kernel has.
type features struct {
	// sizes bounds the folders that live in memory.
	sizes bool
	// noNesting keeps the code from making user namespaces of its own.
	noNesting bool
}

func (b Box) bubblewrap(program string, has features) []string {
	line := []string{"bwrap", "--unshare-all", "--die-with-parent", "--new-session", "--cap-drop", "ALL",
		"--hostname", "fleetdiff", "--proc", "/proc", "--dev", "/dev"}
	if has.noNesting {
		line = append(line, "--unshare-user", "--disable-userns")
	}
	for _, dir := range []string{"/tmp", "/var/tmp", "/dev/shm"} {
		if has.sizes {
			line = append(line, "--size", b.memory())
		}
		line = append(line, "--tmpfs", dir)
	}
	visible := systemPaths
	if b.Grants.Network {
		line, visible = append(line, "--share-net"), slices.Concat(visible, networkPaths)
	}
	for _, path := range visible {
		if target, err := os.Readlink(path); err == nil && strings.HasPrefix(target, "usr/") {
			line = append(line, "--symlink", target, path)
		} else {
			line = append(line, "--ro-bind-try", path, path)
		}
	}
	if filepath.IsAbs(program) && !b.shows(program) {
		line = append(line, "--ro-bind", program, program)
	}
	for _, path := range b.Grants.Paths {
		line = append(line, "--ro-bind", path, path)
	}
	for _, mount := range b.Mounts {
		flag := "--ro-bind"
		if mount.Writable {
			flag = "--bind"
		}
		line = append(line, flag, mount.Source, cmp.Or(mount.Target, mount.Source))
	}
	line = append(line, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", b.Path(cmp.Or(b.Dir, "/tmp")))
	// Nobody waits for bubblewrap's own first process, so the CPU time below it
	// would be missing from fleetdiff's. The code itself must not take its place,
	// since the first process can choose to outlive its parent.
	if waiter, err := exec.LookPath("/usr/bin/timeout"); err == nil {
		return append(line, "--as-pid-1", "--", waiter, "1d")
	}
	return append(line, "--")
}

// shows reports whether a path inside the sandbox is covered by what is mounted anyway.
func (b Box) shows(path string) bool {
	dirs := slices.Concat(systemPaths, b.Grants.Paths)
	for _, mount := range b.Mounts {
		dirs = append(dirs, cmp.Or(mount.Target, mount.Source))
	}
	return slices.ContainsFunc(dirs, func(dir string) bool {
		return strings.HasPrefix(path+"/", filepath.Clean(dir)+"/")
	})
}

// Available returns nil if the sandbox works here, and otherwise says what to mend.
func Available() error {
	_, err := probe()
	return err
}

var probe = sync.OnceValues(func() (features, error) {
	cause := "bubblewrap is not installed"
	for _, has := range []features{{sizes: true, noNesting: true}, {sizes: true}, {}} {
		line := append(Box{}.bubblewrap("true", has), "true")
		cmd := exec.CommandContext(context.Background(), line[0], line[1:]...)
		cmd.Env = []string{"PATH=/usr/bin:/bin"}
		out, err := cmd.CombinedOutput()
		if err == nil {
			return has, nil
		}
		if !errors.Is(err, exec.ErrNotFound) {
			cause = fmt.Sprintf("bubblewrap does not work here (%s)", bytes.TrimSpace(out))
		}
	}
	return features{}, fmt.Errorf("%s; mend that, or run the change's code unconfined "+
		"with --no-sandbox (FLEETDIFF_SANDBOX=off for the server)", cause)
})
