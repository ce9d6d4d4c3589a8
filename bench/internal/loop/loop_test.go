package loop

import "testing"

func TestTimerRefusesOtherBytes(t *testing.T) {
	// This bool is true, and comes back as 1.
	for _, op := range []Op{Encode, Marshal, Decode, Fresh, Alias, AliasFresh} {
		for last, wantErr := range map[byte]bool{1: false, 2: true} {
			timer, err := Any[bool]().Open(op, []byte{0, 0, 0, last})
			if err != nil {
				t.Fatal(err)
			}
			if _, _, err := timer(3); (err != nil) != wantErr {
				t.Errorf("%s of %d: error %v", op, last, err)
			}
		}
	}
}
