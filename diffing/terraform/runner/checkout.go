package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"fleetdiff/internal/git"
	"fleetdiff/internal/scratch"
)

// Checkouts lends out writable copies of one tree, each to one plan at a
// time. Plans write into their code's folders, and a copy is lent again only
// after what a plan left there is gone.
type Checkouts struct {
	Tree *git.Tree

	mu   sync.Mutex
	idle []*checkout
}

type checkout struct {
	dir    string
	stamps map[string]stamp
}

// A stamp changes when a file does.
type stamp struct {
	mode     fs.FileMode
	size     int64
	modified time.Time
}

func stampOf(entry fs.DirEntry) (stamp, error) {
	info, err := entry.Info()
	if err != nil {
		return stamp{}, err
	}
	if info.IsDir() {
		return stamp{mode: info.Mode()}, nil
	}
	return stamp{info.Mode(), info.Size(), info.ModTime()}, nil
}

// take returns a copy, which is made below parent if none is idle.
func (p *Checkouts) take(parent string) (*checkout, error) {
	p.mu.Lock()
	if last := len(p.idle) - 1; last >= 0 {
		defer p.mu.Unlock()
		c := p.idle[last]
		p.idle = p.idle[:last]
		return c, nil
	}
	p.mu.Unlock()
	dir, err := os.MkdirTemp(parent, "code-")
	if err != nil {
		return nil, err
	}
	if err := p.Tree.Checkout(dir); err != nil {
		return nil, err
	}
	c := &checkout{dir: dir, stamps: map[string]stamp{}}
	return c, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil {
			c.stamps[name], err = stampOf(entry)
		}
		return err
	})
}

func (p *Checkouts) giveBack(c *checkout) {
	if c.restore() != nil {
		_ = scratch.Remove(c.dir) // closing the engine tries again
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, c)
}

var errEdited = errors.New("a plan edited the repository's own files")

// restore removes what was added, and fails if anything else differs.
func (c *checkout) restore() error {
	intact := 0
	err := filepath.WalkDir(c.dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		was, known := c.stamps[name]
		if !known {
			if err := os.RemoveAll(name); err != nil || !entry.IsDir() {
				return err
			}
			return fs.SkipDir
		}
		if now, err := stampOf(entry); err != nil || now != was {
			return errEdited
		}
		intact++
		return nil
	})
	if err == nil && intact != len(c.stamps) {
		return errEdited
	}
	return err
}
