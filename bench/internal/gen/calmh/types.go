package calmh

// The plain structs of messages.x.
type (
	// Pair is pair.
	Pair struct {
		A int32
		B int32
	}
	// Ints is ints.
	Ints struct{ Values []int32 }
	// Hypers is hypers.
	Hypers struct{ Values []int64 }
	// Fattr3 is fattr3, flattened to spare calls.
	Fattr3 struct {
		Kind      uint32
		Mode      uint32
		Nlink     uint32
		UID       uint32
		GID       uint32
		Size      uint64
		Used      uint64
		Major     uint32
		Minor     uint32
		Fsid      uint64
		Fileid    uint64
		Atime     uint32
		AtimeNano uint32
		Mtime     uint32
		MtimeNano uint32
		Ctime     uint32
		CtimeNano uint32
	}
	// WriteArgs is write_args.
	WriteArgs struct {
		File   []byte // max:64
		Offset uint64
		Count  uint32
		Stable uint32
		Data   []byte
	}
	// Readings is readings.
	Readings struct{ Values []reading }

	reading struct {
		Sensor uint32
		Taken  int64
		Value  int32
		OK     bool
		Total  uint64
	}
	account struct {
		Login    string // max:32
		FullName string
		Home     string
		Shell    string
	}
)
