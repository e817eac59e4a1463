package gerrit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"

	"fleetdiff/internal/input"
)

type stream struct {
	address, user, knownHosts string
	key                       ssh.Signer
	keepalive                 time.Duration
}

func newStream(settings Settings, host string) (*stream, error) {
	s := &stream{
		address: withSSHPort(cmp.Or(settings.SSHAddress, host)),
		user:    settings.User, knownHosts: settings.SSHKnownHosts,
		keepalive: cmp.Or(max(settings.SSHKeepalive, 0), 30*time.Second),
	}
	pem, err := input.Text([]byte(settings.SSHKey))
	if err == nil {
		s.key, err = ssh.ParsePrivateKey(pem)
	}
	if err != nil {
		return nil, fmt.Errorf("FLEETDIFF_GERRIT_SSH_KEY must hold a private key without a passphrase, "+
			"or FLEETDIFF_GERRIT_SSH_KEY_FILE its path: %w", err)
	}
	if s.knownHosts == "" {
		return nil, fmt.Errorf("set FLEETDIFF_GERRIT_SSH_KNOWN_HOSTS to a file with the server's host key; %s",
			s.howToLearnKey())
	}
	if _, err := knownhosts.New(s.knownHosts); err != nil {
		return nil, fmt.Errorf("FLEETDIFF_GERRIT_SSH_KNOWN_HOSTS: %w", err)
	}
	return s, nil
}

func withSSHPort(address string) string {
	if _, _, err := net.SplitHostPort(address); err != nil {
		return net.JoinHostPort(address, "29418")
	}
	return address
}

func (s *stream) howToLearnKey() string {
	host, port, _ := net.SplitHostPort(s.address)
	return fmt.Sprintf(`"ssh-keyscan -p %s %s" prints it, `+
		`to be compared with the fingerprint that Gerrit's administrator has`, port, host)
}

// keepAlive ends a connection that has stopped answering, which a read would never notice.
func (s *stream) keepAlive(ctx context.Context, client *ssh.Client, end context.CancelCauseFunc) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(s.keepalive):
		}
		silence := time.AfterFunc(s.keepalive, func() {
			end(fmt.Errorf("no answer to a keepalive in %s", s.keepalive))
		})
		_, _, _ = client.SendRequest("keepalive@openssh.com", true, nil)
		silence.Stop()
	}
}

// connect returns a client that is closed when ctx ends.
func (s *stream) connect(ctx context.Context) (*ssh.Client, error) {
	client, err := s.handshake(ctx, nil)
	// A server has several host keys, and may have offered one of a type that is not on file.
	if unknown, ok := errors.AsType[*knownhosts.KeyError](err); ok && len(unknown.Want) > 0 {
		var algorithms []string
		for _, known := range unknown.Want {
			if known.Key.Type() == ssh.KeyAlgoRSA {
				algorithms = append(algorithms, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256)
			}
			algorithms = append(algorithms, known.Key.Type())
		}
		client, err = s.handshake(ctx, algorithms)
	}
	if _, ok := errors.AsType[*knownhosts.KeyError](err); ok {
		return nil, fmt.Errorf("%s does not hold the host key that %s showed (%w); %s", s.knownHosts, s.address, err,
			s.howToLearnKey())
	}
	if err != nil {
		return nil, fmt.Errorf("connecting to %s@%s over SSH: %w", s.user, s.address, err)
	}
	return client, nil
}

func (s *stream) handshake(ctx context.Context, hostKeyAlgorithms []string) (*ssh.Client, error) {
	// The file is read each time, so that a new host key needs no restart.
	verify, err := knownhosts.New(s.knownHosts)
	if err != nil {
		return nil, err
	}
	conn, err := (&net.Dialer{Timeout: handshakeTimeout}).DialContext(ctx, "tcp", s.address)
	if err != nil {
		return nil, err
	}
	hangUp := func() { _ = conn.Close() }
	context.AfterFunc(ctx, hangUp)
	defer time.AfterFunc(handshakeTimeout, hangUp).Stop()
	secured, channels, requests, err := ssh.NewClientConn(conn, s.address, &ssh.ClientConfig{
		User: s.user, Auth: []ssh.AuthMethod{ssh.PublicKeys(s.key)},
		HostKeyCallback: verify, HostKeyAlgorithms: hostKeyAlgorithms,
	})
	if err != nil {
		return nil, err
	}
	return ssh.NewClient(secured, channels, requests), nil
}
