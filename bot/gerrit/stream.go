package gerrit

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"golang.org/x/crypto/ssh"

	"fleetdiff/bot/forge"
)

const (
	maxEventSize     = 16 << 20
	handshakeTimeout = 30 * time.Second
	firstPause       = 500 * time.Millisecond
	longestPause     = 30 * time.Second
)

// Watch passes on the events of "gerrit stream-events" until ctx ends. The
// stream has no replay, so each connection and overflow asks for a poll.
func (c *Client) Watch(ctx context.Context, notify func(forge.Event)) error {
	if c.stream == nil {
		return nil
	}
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		started := time.Now()
		err := c.stream.follow(ctx, func() {
			c.log.Info().Str("address", c.stream.address).Msg("following Gerrit's events")
			notify(forge.Event{})
		}, func(line []byte) {
			var e event
			if json.Unmarshal(line, &e, anyText) != nil || e.Type == "dropped-output" {
				notify(forge.Event{})
				return
			}
			for _, hint := range e.hints(c.settings.User) {
				notify(hint)
			}
		})
		if time.Since(started) > longestPause {
			pause = firstPause
		}
		if ctx.Err() == nil {
			c.log.Warn().Err(err).Stringer("retry_in", pause).Msg("lost Gerrit's event stream")
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(pause):
		}
	}
}

// follow reads one connection to its end, and returns why that came.
func (s *stream) follow(ctx context.Context, connected func(), handle func(line []byte)) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	client, err := s.connect(ctx)
	if err != nil {
		return err
	}
	go s.keepAlive(ctx, client, end)
	err = readEvents(client, connected, handle)
	return cmp.Or(context.Cause(ctx), err)
}

func readEvents(client *ssh.Client, connected func(), handle func(line []byte)) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	events, outErr := session.StdoutPipe()
	complaints, errErr := session.StderrPipe()
	// Holding standard input open keeps the server from seeing its end.
	_, inErr := session.StdinPipe()
	if err := cmp.Or(outErr, errErr, inErr, session.Start("gerrit stream-events")); err != nil {
		return err
	}
	connected()
	lines := bufio.NewScanner(events)
	lines.Buffer(nil, maxEventSize)
	for lines.Scan() {
		handle(lines.Bytes())
	}
	if err := lines.Err(); err != nil {
		return err
	}
	if complaint, _ := io.ReadAll(io.LimitReader(complaints, 300)); len(complaint) > 0 {
		return fmt.Errorf("the server said %q; the bot's account needs the capability Stream Events, "+
			"which the group Service Users has", strings.TrimSpace(string(complaint)))
	}
	return errors.New("the connection was closed")
}
