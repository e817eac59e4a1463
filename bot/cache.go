package bot

import (
	"fmt"
	"path/filepath"

	"fleetdiff/bot/internal/store"
	"fleetdiff/internal/cache"
)

type boundedCache interface {
	cache.Store
	Trim(limit int64)
}

func openCache(options Options) boundedCache {
	if options.Store.Remote() {
		return options.Store.Cache()
	}
	return cache.Dir(filepath.Join(options.DataDir, "cache"))
}

// A projectCache is one project's part of the cache.
type projectCache struct {
	*Bot
	prefix   string
	writable bool
}

func (b *Bot) cacheFor(project store.Key, writable bool) cache.Store {
	return projectCache{b, fmt.Sprintf("%q %q ", project.Forge, project.Project), writable}
}

func (c projectCache) Get(key string) ([]byte, bool) {
	data, found := c.cache.Get(c.prefix + key)
	if found {
		c.metrics.cacheHits.Inc()
	} else {
		c.metrics.cacheMisses.Inc()
	}
	return data, found
}

func (c projectCache) Put(key string, data []byte) {
	if c.writable {
		c.cache.Put(c.prefix+key, data)
	}
}
