package gerritfake

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// queueLength is how many events Gerrit holds for one connection.
const queueLength = 128

type sshServer struct {
	// SSHAddress is a host and port. KeyFile holds the bot's private key, and
	// KnownHostsFile just one of the server's two host keys, as after ssh's first visit.
	SSHAddress, KeyFile, KnownHostsFile string

	config    *ssh.ServerConfig
	mayStream func() bool

	streamsMu sync.Mutex
	streams   map[*stream]bool
}

type stream struct {
	net.Conn
	events          chan []byte
	dropped, frozen atomic.Bool
}

// Write swallows what a frozen connection sends, as a lost route does.
func (c *stream) Write(data []byte) (int, error) {
	if c.frozen.Load() {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey() ed25519.PrivateKey {
	seed := make([]byte, ed25519.SeedSize)
	must(rand.Read(seed))
	return ed25519.NewKeyFromSeed(seed)
}

func startSSH(t testing.TB, mayStream func() bool) *sshServer {
	t.Helper()
	listener := must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	dir, botKey, hostKey := t.TempDir(), newKey(), must(ssh.NewSignerFromKey(newKey()))
	s := &sshServer{SSHAddress: listener.Addr().String(), KeyFile: filepath.Join(dir, "key"),
		KnownHostsFile: filepath.Join(dir, "known_hosts"), mayStream: mayStream, streams: map[*stream]bool{}}
	authenticate := func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if conn.User() != Bot || !bytes.Equal(key.Marshal(), must(ssh.NewPublicKey(botKey.Public())).Marshal()) {
			return nil, errors.New("unknown key")
		}
		return &ssh.Permissions{}, nil
	}
	s.config = &ssh.ServerConfig{PublicKeyCallback: authenticate}
	s.config.AddHostKey(hostKey)
	s.config.AddHostKey(must(ssh.NewSignerFromKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)))))
	if err := errors.Join(
		os.WriteFile(s.KeyFile, pem.EncodeToMemory(must(ssh.MarshalPrivateKey(botKey, ""))), 0o600),
		os.WriteFile(s.KnownHostsFile,
			[]byte(knownhosts.Line([]string{s.SSHAddress}, hostKey.PublicKey())+"\n"), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = listener.Close()
		s.Disconnect()
	})
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(&stream{Conn: conn, events: make(chan []byte, queueLength)})
		}
	}()
	return s
}

func (s *sshServer) serve(c *stream) {
	defer c.Close()
	_, channels, requests, err := ssh.NewServerConn(c, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		channel, requests, err := offer.Accept()
		if err != nil {
			return
		}
		for request := range requests {
			var exec struct{ Command string }
			isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &exec) == nil
			if isExec && strings.HasPrefix(exec.Command, "gerrit stream-events") && s.mayStream() {
				s.streamsMu.Lock()
				s.streams[c] = true
				s.streamsMu.Unlock()
				_ = request.Reply(true, nil)
				go c.pour(channel)
				continue
			}
			_ = request.Reply(isExec, nil)
			if isExec {
				_, _ = fmt.Fprintln(channel.Stderr(), "stream events not permitted")
				_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{1}))
				_ = channel.Close()
			}
		}
	}
	s.streamsMu.Lock()
	defer s.streamsMu.Unlock()
	delete(s.streams, c)
	close(c.events)
}

func (c *stream) pour(channel ssh.Channel) {
	for event := range c.events {
		if c.dropped.Swap(false) {
			_, _ = fmt.Fprintln(channel, `{"type":"dropped-output"}`)
		}
		_, _ = fmt.Fprintf(channel, "%s\n", event)
	}
}

func (s *sshServer) each(do func(*stream)) {
	s.streamsMu.Lock()
	defer s.streamsMu.Unlock()
	for c := range s.streams {
		do(c)
	}
}

// Send puts a line on every stream.
func (s *sshServer) Send(line []byte) {
	s.each(func(c *stream) {
		select {
		case c.events <- line:
		default:
			c.dropped.Store(true)
		}
	})
}

// Disconnect closes every stream.
func (s *sshServer) Disconnect() { s.each(func(c *stream) { _ = c.Close() }) }

// Freeze makes every stream fall silent without closing.
func (s *sshServer) Freeze() { s.each(func(c *stream) { c.frozen.Store(true) }) }
