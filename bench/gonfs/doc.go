// Package gonfs tests the NFS client against a second server, willscott/go-nfs.
package gonfs
