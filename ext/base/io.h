/*
 * Whole operations on top of the system-call seam: they carry on after EINTR and short counts, and
 * take the portable way where the system lacks the direct one. Failure is a negated errno.
 */
#ifndef FANOUT_BASE_IO_H
#define FANOUT_BASE_IO_H

#include "base/buffer.h"
#include "base/sys.h"

int fo_io_open(int dir, const char *name, fo_open_mode mode);

/* Closes *fd unless it is negative, and sets it to -1. For when the result cannot matter. */
void fo_io_release(int *fd);

/* Closes a file that was written, and returns `status` or, if that is 0, the close's result. */
int fo_io_finish(int fd, int status);

/* A file that ends early gives -EIO. */
int fo_io_read(int fd, void *data, size_t size, uint64_t offset);
int fo_io_write(int fd, const void *data, size_t size, uint64_t offset);
int fo_io_copy(int from, uint64_t from_offset, int to, uint64_t to_offset, uint64_t size);
int fo_io_sync(int fd);

/* Reads all of a regular file into `contents`; makes a file that holds exactly `contents`. */
int fo_io_load(int dir, const char *name, fo_buffer *contents);
int fo_io_store(int dir, const char *name, fo_text contents, bool sync);

/*
 * Renames a file unless the new name is taken (-EEXIST). May be repeated after a crash. Where that
 * takes a hard link the old name stays, for the caller to remove once the new one is durable.
 */
int fo_io_rename_new(int from_dir, const char *from, int to_dir, const char *to);

/* Opens the directory at a relative path, which may be empty, following no link (-ELOOP). */
int fo_io_descend(int dir, fo_text path);

/* Removes a file or a tree, following no link. A missing name is no failure. */
int fo_io_remove(int dir, const char *name);

#endif
