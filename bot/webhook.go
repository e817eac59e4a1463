package bot

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"fleetdiff/bot/forge"
)

type webhook struct {
	*Bot
	name    string
	source  forge.Source
	memory  *semaphore.Weighted
	limiter *rate.Limiter
}

func (h *webhook) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	status, err := h.receive(w, r)
	h.metrics.webhooks.WithLabelValues(h.name, strconv.Itoa(status)).Inc()
	if err != nil {
		h.options.Log.Warn().Err(err).Str("forge", h.name).Int("status", status).Msg("refused a webhook")
		http.Error(w, err.Error(), status)
	}
}

var errHookTooLarge = fmt.Errorf("a webhook may have at most %d MiB", maxHookSize>>20)

// receive answers with success only once the event is stored, or known to be of no use.
func (h *webhook) receive(w http.ResponseWriter, r *http.Request) (int, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), hookTimeout)
	defer cancel()
	size := r.ContentLength
	if size > maxHookSize {
		return http.StatusRequestEntityTooLarge, errHookTooLarge
	}
	if size < 0 {
		size = maxHookSize
	}
	if size > usualHookSize {
		if h.memory.Acquire(ctx, size) != nil {
			return http.StatusServiceUnavailable, errors.New("too many large webhooks at once")
		}
		defer h.memory.Release(size)
	}
	body := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := body.ReadFrom(http.MaxBytesReader(w, r.Body, maxHookSize)); err != nil {
		if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
			return http.StatusRequestEntityTooLarge, errHookTooLarge
		}
		return http.StatusBadRequest, fmt.Errorf("reading the webhook: %w", err)
	}
	events, err := h.source.Hook(r.Header, body.Bytes())
	switch {
	case errors.Is(err, forge.ErrUnauthorized):
		return http.StatusUnauthorized, err
	case err != nil:
		return http.StatusBadRequest, err
	case !h.limiter.Allow(): // only now, so that strangers cannot use up the forge's share
		w.Header().Set("Retry-After", "1")
		return http.StatusTooManyRequests, fmt.Errorf("more than %d webhooks a second", hooksPerSecond)
	}
	if err := h.enqueueEvents(ctx, h.name, events...); err != nil {
		h.options.Log.Error().Err(err).Msg("could not store an event")
		return http.StatusServiceUnavailable, errors.New("the event could not be stored; polling will make up for it")
	}
	if len(events) > 0 {
		if project := projectKey(h.name, events[0].Project); h.allows(project) {
			_ = h.store.SawWebhook(ctx, project) // without it, the project is only polled more often
		}
	}
	return http.StatusOK, nil
}
