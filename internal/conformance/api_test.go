package conformance_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/oncrpc/oncrpc/internal/conformance"
	s "github.com/oncrpc/oncrpc/internal/conformance/special"
	"github.com/oncrpc/oncrpc/rpc"
	"github.com/oncrpc/oncrpc/xdr"
)

func TestSlotGivesOnlyTheSelectedArm(t *testing.T) {
	shared, other := s.NewManyArmsSameType(3, 7), s.NewManyArmsOther(99, 8)
	if arm := shared.SameType(); arm == nil || *arm != 7 {
		t.Errorf("SameType = %v, want 7", arm)
	}
	if arm := other.Other(); arm == nil || *arm != 8 {
		t.Errorf("Other = %v, want 8", arm)
	}
	if shared.Number() != nil || shared.Other() != nil || other.SameType() != nil {
		t.Error("a getter gives an arm that the discriminant does not select")
	}
}

func TestIncompleteValueIsRefused(t *testing.T) {
	for _, test := range []struct {
		v    conformance.Value
		want error
	}{
		{&s.ManyArms{Which: 1}, xdr.ErrArm},
		{new(s.NewManyArmsSameType(4, 7)), xdr.ErrArm},
		{&s.AllVoid{}, xdr.ErrDiscriminant},
		{&s.Route{}, xdr.ErrBound},
	} {
		if _, err := xdr.Marshal(test.v); !errors.Is(err, test.want) {
			t.Errorf("%+v: got %v, want %v", test.v, err, test.want)
		}
	}
}

func TestEnumNames(t *testing.T) {
	const want = "GREEN MINUS_ONE LOWEST Color(3)"
	if got := fmt.Sprint(s.GREEN, s.ALSO_MINUS_ONE, s.LOWEST, s.Color(3)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestUnimplementedServer(t *testing.T) {
	server := serveGo(t, func(server *rpc.Server) { s.RegisterConformV2Server(server, s.UnimplementedConformV2Server{}) })
	c, err := rpc.Dial(t.Context(), "tcp", fmt.Sprint("127.0.0.1:", server["tcp"]))
	if err != nil {
		t.Fatal(err)
	}
	defer c.Close()
	var client s.ConformV2Server = s.NewConformV2Client(c)
	if err := client.Nothing(t.Context()); err != nil {
		t.Errorf("the null procedure: %v", err)
	}
	if _, err := client.Subtract(t.Context(), 1, 2); !errors.Is(err, rpc.ErrProcUnavail) {
		t.Errorf("Subtract: %v, want ErrProcUnavail", err)
	}
}
