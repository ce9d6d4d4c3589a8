// Package nfs is a client for NFSv3 and NFSv4.1 that needs no mount, no kernel
// support and no privileges. It does not speak NFSv4.0, and uses no delegations,
// pNFS or byte-range locks.
//
// [Dial] opens a directory on a server as an [FS], which reads as an [io/fs.FS]
// and writes as an [os.Root]. Large reads and writes are pipelined. Calls that
// a lost connection or a restart of the server interrupts are made again.
//
// Once [File.Close] or [File.Sync] has returned nil, the data is on the server's
// stable storage. Nothing is cached from one call of an FS method to the next, so a
// file that is opened after another client closed it shows that client's data.
//
// Errors are of type [*io/fs.PathError] or [*os.LinkError]. The server's refusals
// appear in them as the [syscall.Errno] that a local file system would give, so
// both [errors.Is] and [os.IsNotExist] work.
package nfs
