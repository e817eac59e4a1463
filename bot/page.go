package bot

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"strings"

	"golang.org/x/sync/semaphore"

	"fleetdiff/bot/internal/store"
	"fleetdiff/diffing/report"
	"fleetdiff/reporters"
)

type reportPage struct {
	*Bot
	renderings *semaphore.Weighted
}

func (p *reportPage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("Content-Security-Policy", reporters.HTMLPolicy())
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Referrer-Policy", "no-referrer") // the address is all that guards the report
	header.Set("X-Robots-Tag", "noindex")
	header.Set("Cache-Control", "private, no-cache")
	id, asJSON := strings.CutSuffix(r.PathValue("id"), ".json")
	write, kind := reporters.HTML, "text/html; charset=utf-8"
	if asJSON {
		write, kind = reporters.JSON, "application/json"
	}
	var page bytes.Buffer
	out := io.WriteCloser(nopCloser{&page})
	zipped := strings.Contains(r.Header.Get("Accept-Encoding"), "gzip")
	if zipped {
		out = gzip.NewWriter(&page)
	}
	switch err := errors.Join(p.render(r.Context(), id, out, write), out.Close()); {
	case errors.Is(err, store.ErrNotFound):
		http.Error(w, "There is no such report. Old ones are removed; "+
			"comment `fleetdiff rerun` on the change for a new one.", http.StatusNotFound)
	case err != nil:
		p.options.Log.Warn().Err(err).Msg("could not serve a report")
		http.Error(w, "The report cannot be read just now.", http.StatusServiceUnavailable)
	default:
		header.Set("Content-Type", kind)
		if zipped {
			header.Set("Content-Encoding", "gzip")
		}
		_, _ = page.WriteTo(w)
	}
}

func (p *reportPage) render(
	ctx context.Context, id string, out io.Writer, write func(io.Writer, *report.Report) error,
) error {
	if strings.ContainsFunc(id, func(r rune) bool { return r < '0' || r > 'Z' }) {
		return store.ErrNotFound
	}
	run, err := p.store.Run(ctx, id)
	if err != nil {
		return err
	}
	if err := p.renderings.Acquire(ctx, 1); err != nil {
		return err
	}
	defer p.renderings.Release(1)
	report, err := p.store.Report(ctx, id)
	if err != nil {
		return err
	}
	if run.AcceptedBy != "" {
		report.Verdict.Pass, report.Verdict.AcceptedBy = true, run.AcceptedBy
	}
	return write(out, report)
}

type nopCloser struct{ io.Writer }

func (nopCloser) Close() error { return nil }

func (b *Bot) reportURL(id string) string { return b.options.PublicURL + "/reports/" + id }
