package runner

import (
	"archive/zip"
	"bytes"
	"io"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"fleetdiff/diffing/engine"
	"fleetdiff/internal/value"
)

// openState returns the refreshed state that a plan file holds. An encrypted plan gives an error.
func openState(planFile []byte) (io.ReadCloser, error) {
	archive, err := zip.NewReader(bytes.NewReader(planFile), int64(len(planFile)))
	if err != nil {
		return nil, err
	}
	return archive.Open("tfstate")
}

// stateVersion reads only the start of the state.
func stateVersion(planFile []byte) (found engine.StateVersion) {
	state, err := openState(planFile)
	if err != nil {
		return found
	}
	defer state.Close()
	const headerSize = 512
	decoder := jsontext.NewDecoder(io.LimitReader(state, headerSize))
	for token, err := decoder.ReadToken(); err == nil; token, err = decoder.ReadToken() {
		switch decoder.StackPointer() { // the key comes first, and then its value
		case "/lineage":
			found.Lineage = token.String()
		case "/serial":
			found.Serial, _ = strconv.ParseUint(token.String(), 10, 64)
		}
	}
	return found
}

// stateReads returns the outputs of other states that a plan has read. One that fails part way still leaves its file.
func stateReads(planFile []byte) map[string][]*value.Value {
	const largestState = 256 << 20
	file, err := openState(planFile)
	if err != nil {
		return nil
	}
	defer file.Close()
	var state struct {
		Resources []struct {
			Type      string         `json:"type"`
			Name      string         `json:"name"`
			Instances jsontext.Value `json:"instances"`
		} `json:"resources"`
	}
	_ = json.UnmarshalRead(io.LimitReader(file, largestState), &state) // what was read before an error still counts
	reads := map[string][]*value.Value{}
	for _, resource := range state.Resources {
		if resource.Type != "terraform_remote_state" {
			continue
		}
		instances, _ := value.FromJSON(resource.Instances) // the decoder has checked it
		for _, instance := range instances.Elements() {
			reads[resource.Name] = append(reads[resource.Name], instance.Get("attributes", "outputs", "value"))
		}
	}
	return reads
}
