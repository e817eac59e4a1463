package report

// An Engine says how to speak of one engine's targets.
type Engine struct {
	// Name is unique in a run.
	Name string `json:"name" redact:"name"`
	// Noun is what a target is called, and Unit what is counted in one: "host" and "key".
	Noun string `json:"noun" redact:"name"`
	Unit string `json:"unit" redact:"name"`
	// Plans is set if items are planned actions, so that a delete destroys something.
	Plans bool `json:"plans,omitempty"`
}

// Engines are those of one run.
type Engines []Engine

// Get describes the named engine.
func (engines Engines) Get(name string) Engine {
	for _, engine := range engines {
		if engine.Name == name {
			return engine
		}
	}
	return Engine{Name: name, Noun: "target", Unit: "item"}
}

// Noun returns what all of some targets are called: "host", "root", or "target" for a mixture.
func (engines Engines) Noun(targets []Target) string {
	noun := "target"
	for i, target := range targets {
		if own := engines.Get(target.Engine).Noun; i == 0 {
			noun = own
		} else if own != noun {
			return "target"
		}
	}
	return noun
}

// Engine describes the named engine.
func (r *Report) Engine(name string) Engine { return r.Engines.Get(name) }

// Noun returns what all of some targets are called.
func (r *Report) Noun(targets []Target) string { return r.Engines.Noun(targets) }
