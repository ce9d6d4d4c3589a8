package rpc

type poller struct{}

func (p *poller) begin()             {}
func (p *poller) end()               {}
func (p *poller) again(uintptr) bool { return false }
