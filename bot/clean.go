package bot

import (
	"context"
	"errors"
	"time"
)

const cleanInterval = 10 * time.Minute

// keepClean bounds what the bot leaves on the disk and in the database.
func (b *Bot) keepClean(ctx context.Context) {
	clean := func() {
		b.cache.Trim(b.options.CacheMiB << 20)
		err := errors.Join(b.store.Clean(ctx, b.options.Retention), b.mirrors.Clean(ctx))
		if err != nil && ctx.Err() == nil {
			b.options.Log.Warn().Err(err).Msg("could not clean up")
		}
	}
	clean()
	every(ctx, min(cleanInterval, b.options.Retention), clean)
}
