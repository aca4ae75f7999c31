/*
 * Worker threads and a short queue of jobs, owned by one calling thread.
 *
 * Jobs start in the order submitted and are collected in that order. While it waits, the caller
 * runs jobs itself, as hand 0, so a pool with no threads gets the same work done. Threads start
 * when the queue backs up and end with fo_pool_free.
 */
#ifndef FANOUT_BASE_POOL_H
#define FANOUT_BASE_POOL_H

#include <stdbool.h>
#include <stddef.h>

#define FO_POOL_JOBS 64
#define FO_POOL_THREADS 32

/* The first member of a job. */
typedef struct fo_job {
    const void *lane; /* jobs of one lane take turns: see fo_pool_await_turn */
    int status;       /* once collected, what `run` returned: 0 for success */
    bool done;
} fo_job;

typedef struct fo_pool fo_pool;

/* `hand` is 0 for the caller, and from 1 for the threads. */
typedef int fo_run(void *context, fo_job *job, size_t hand);

/* NULL when out of memory. */
fo_pool *fo_pool_new(fo_run *run, void *context);

/* Ends the threads. Jobs that have not started never will. */
void fo_pool_free(fo_pool *pool);

/* How many threads may work; none at first. Lower it only while no job is pending. */
void fo_pool_allow(fo_pool *pool, size_t threads);

/* Jobs submitted and not collected. Submit only while there are fewer than FO_POOL_JOBS. */
size_t fo_pool_pending(const fo_pool *pool);
void fo_pool_submit(fo_pool *pool, fo_job *job);

/* Gets a thread going on a job that waits, without more jobs to make that worth while. */
void fo_pool_hasten(fo_pool *pool);

typedef enum fo_patience {
    FO_POLL,
    FO_HELP, /* run other jobs meanwhile */
    FO_WAIT  /* unless there is no thread: for jobs that could only wait for their turn */
} fo_patience;

/* The oldest pending job, if or once it is done; or NULL. */
fo_job *fo_pool_collect(fo_pool *pool, fo_patience patience);

/*
 * Called by `run`: waits for the earlier jobs of the lane. Returns 0, or the status of a job that
 * failed, after which no job gets its turn until all have been collected.
 */
int fo_pool_await_turn(fo_pool *pool, const fo_job *job);

/* A number of threads that, with the caller, suits the CPUs available. */
size_t fo_pool_default_threads(void);

#endif
