// Package saved makes engines of what was worked out elsewhere: catalogs or
// pillar dumps from before and after a change, plans, and PCC's results.
package saved
