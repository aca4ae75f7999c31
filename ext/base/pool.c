#define _POSIX_C_SOURCE 200809L

#include "base/pool.h"

#include <pthread.h>
#include <signal.h>

#include "base/buffer.h"
#include "base/sqlite.h"
#include "base/sys.h"

/* Waking a thread costs the caller microseconds, so it is done for a few jobs at a time. */
#define WORTH_WAKING 3

/* Past this many, threads only wait for the one that scans. */
#define MOST_DEFAULT_THREADS 8

typedef struct worker {
    fo_pool *pool;
    pthread_t thread;
} worker;

struct fo_pool {
    fo_run *run;
    void *context;
    worker workers[FO_POOL_THREADS];
    size_t running;

    pthread_mutex_t mutex; /* guards the rest, and each job's `status` and `done` */
    pthread_cond_t work;
    pthread_cond_t progress;
    fo_job *queue[FO_POOL_JOBS];
    size_t collected; /* these three only count up: collected <= started <= submitted */
    size_t started;
    size_t submitted;
    size_t allowed;
    size_t idle;
    int failure;
    bool stopping;
};

static fo_job *job_at(const fo_pool *pool, size_t position)
{
    return pool->queue[position % FO_POOL_JOBS];
}

/* Called, and returns, with the mutex held. */
static void run_next(fo_pool *pool, size_t hand)
{
    fo_job *job = job_at(pool, pool->started++);
    pthread_mutex_unlock(&pool->mutex);
    int status = pool->run(pool->context, job, hand);
    pthread_mutex_lock(&pool->mutex);
    job->status = status;
    job->done = true;
    if (pool->failure == 0)
        pool->failure = status;
    pthread_cond_broadcast(&pool->progress);
}

static void *work(void *argument)
{
    fo_pool *pool = ((worker *)argument)->pool;
    size_t hand = (size_t)((worker *)argument - pool->workers) + 1;
    pthread_mutex_lock(&pool->mutex);
    while (!pool->stopping) {
        if (pool->started < pool->submitted) {
            run_next(pool, hand);
        } else {
            pool->idle++;
            pthread_cond_wait(&pool->work, &pool->mutex);
            pool->idle--;
        }
    }
    pthread_mutex_unlock(&pool->mutex);
    return NULL;
}

static void start_thread(fo_pool *pool)
{
    /* Signals are the application's, and belong on its threads. */
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    worker *next = &pool->workers[pool->running];
    next->pool = pool;
    if (pthread_create(&next->thread, NULL, work, next) == 0)
        pool->running++;
    else
        pool->allowed = pool->running;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static void stop_threads(fo_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    pool->stopping = true;
    pthread_cond_broadcast(&pool->work);
    pthread_mutex_unlock(&pool->mutex);
    while (pool->running > 0)
        pthread_join(pool->workers[--pool->running].thread, NULL);
    pool->stopping = false;
}

/* Gets one more thread going if at least `backlog` jobs wait to start. Needs the mutex. */
static void rouse(fo_pool *pool, size_t backlog)
{
    if (pool->submitted - pool->started < backlog)
        return;
    if (pool->idle > 0)
        pthread_cond_signal(&pool->work);
    else if (pool->running < pool->allowed)
        start_thread(pool);
}

fo_pool *fo_pool_new(fo_run *run, void *context)
{
    fo_pool *pool = fo_alloc(sizeof *pool);
    if (!pool)
        return NULL;
    pool->run = run;
    pool->context = context;
    pthread_mutex_init(&pool->mutex, NULL);
    pthread_cond_init(&pool->work, NULL);
    pthread_cond_init(&pool->progress, NULL);
    return pool;
}

void fo_pool_free(fo_pool *pool)
{
    if (!pool)
        return;
    stop_threads(pool);
    pthread_cond_destroy(&pool->progress);
    pthread_cond_destroy(&pool->work);
    pthread_mutex_destroy(&pool->mutex);
    sqlite3_free(pool);
}

void fo_pool_allow(fo_pool *pool, size_t threads)
{
    if (threads < pool->running)
        stop_threads(pool);
    pool->allowed = threads < FO_POOL_THREADS ? threads : FO_POOL_THREADS;
}

size_t fo_pool_pending(const fo_pool *pool)
{
    return pool->submitted - pool->collected;
}

void fo_pool_submit(fo_pool *pool, fo_job *job)
{
    job->done = false;
    pthread_mutex_lock(&pool->mutex);
    pool->queue[pool->submitted++ % FO_POOL_JOBS] = job;
    rouse(pool, WORTH_WAKING);
    pthread_mutex_unlock(&pool->mutex);
}

void fo_pool_hasten(fo_pool *pool)
{
    pthread_mutex_lock(&pool->mutex);
    rouse(pool, 1);
    pthread_mutex_unlock(&pool->mutex);
}

fo_job *fo_pool_collect(fo_pool *pool, fo_patience patience)
{
    if (fo_pool_pending(pool) == 0)
        return NULL;
    pthread_mutex_lock(&pool->mutex);
    fo_job *job = job_at(pool, pool->collected);
    while (patience != FO_POLL && !job->done) {
        rouse(pool, patience == FO_HELP ? 2 : 1);
        if (pool->started < pool->submitted && (patience == FO_HELP || pool->running == 0))
            run_next(pool, 0);
        else
            pthread_cond_wait(&pool->progress, &pool->mutex);
    }
    if (!job->done)
        job = NULL;
    else if (++pool->collected == pool->submitted)
        pool->failure = 0;
    pthread_mutex_unlock(&pool->mutex);
    return job;
}

static bool must_wait(const fo_pool *pool, const fo_job *job)
{
    for (size_t at = pool->collected; job_at(pool, at) != job; at++) {
        if (job_at(pool, at)->lane == job->lane && !job_at(pool, at)->done)
            return true;
    }
    return false;
}

int fo_pool_await_turn(fo_pool *pool, const fo_job *job)
{
    pthread_mutex_lock(&pool->mutex);
    while (must_wait(pool, job))
        pthread_cond_wait(&pool->progress, &pool->mutex);
    int failure = pool->failure;
    pthread_mutex_unlock(&pool->mutex);
    return failure;
}

size_t fo_pool_default_threads(void)
{
    size_t others = (size_t)fo_sys_cpu_count() - 1;
    return others < MOST_DEFAULT_THREADS ? others : MOST_DEFAULT_THREADS;
}
