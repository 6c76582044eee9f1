#include "src/queue/client/status/watch.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/signalfd.h>
#include <termios.h>
#include <unistd.h>

#include "src/base/duration.h"
#include "src/queue/client/client.h"
#include "src/queue/client/status/chart.h"
#include "src/queue/client/status/phrase.h"
#include "src/queue/client/status/view.h"
#include "src/queue/protocol/wire.h"

#define ENTER_FULL_SCREEN "\033[?1049h\033[?25l"
#define LEAVE_FULL_SCREEN "\033[?25h\033[?1049l"
#define CURSOR_HOME "\033[H"
#define ERASE_LINE "\033[2K"
#define ERASE_BELOW "\033[J"
/* A job's empty line, heading, progress and titles. */
#define LINES_AROUND_RANKS 4
/* The table's empty line and titles. */
#define LINES_ABOVE_JOBS 2

struct watch {
    struct screen screen;
    struct chart *chart;
    json_t *running;
    json_t *others;
    size_t waiting;
    size_t ended;
    int64_t cores;
    int64_t free_cores;

    bool full_screen;
    bool keyboard;
    struct termios saved;
    int signals;
};

static void on_page(const json_t *reply, void *context)
{
    struct watch *watch = context;
    const json_t *jobs = json_object_get(reply, "jobs");
    for (size_t i = 0; i < json_array_size(jobs); i++) {
        json_t *job = json_array_get(jobs, i);
        bool pending = phrase_is_pending(job);
        watch->waiting += pending;
        json_array_append(phrase_is_running(job) && !pending ? watch->running : watch->others, job);
    }
    watch->waiting += (size_t)wire_integer(reply, "waiting");
    watch->ended += (size_t)wire_integer(reply, "ended");
    watch->cores = wire_integer(reply, "cores");
    watch->free_cores = wire_integer(reply, "free_cores");
}

static char *draw_chart(const json_t *rank, void *context)
{
    const struct watch *watch = context;
    int width = CLAMP((watch->screen.width - 50) / 2, 10, CHART_WIDEST);
    return chart_draw(watch->chart, rank, width, watch->screen.unicode);
}

static void draw_table(struct watch *watch, const json_t *jobs, size_t rows, double now)
{
    g_autoptr(Table) table = view_jobs_table();
    for (size_t i = 0; i < MIN(rows, json_array_size(jobs)); i++)
        view_jobs_add(table, json_array_get(jobs, i), now);
    g_string_append_c(watch->screen.text, '\n');
    table_render(table, &watch->screen, 0);
}

/* JOBS are the first of TOTAL. Those that the screen has no room for are counted. */
static void fill_with_table(struct watch *watch, const json_t *jobs, size_t total, double now)
{
    int room = watch->screen.height - LINES_ABOVE_JOBS;
    for (const char *at = watch->screen.text->str; *at; at++)
        room -= *at == '\n';
    size_t rows = (int)total <= room ? total : (size_t)MAX(room - 1, 0);
    if (rows > 0)
        draw_table(watch, jobs, rows, now);
    if (rows < total)
        screen_paragraph(&watch->screen, "", STYLE_FAINT, "and %zu more", total - rows);
}

static void draw_running(struct watch *watch, const json_t *job, size_t rank_rows, double now)
{
    struct screen *screen = &watch->screen;
    g_autofree char *progress = phrase_progress(job, now, false);
    g_string_append_c(screen->text, '\n');
    view_detail_heading(screen, job, now);
    screen_paragraph(screen, "  ", phrase_state_style(job) == STYLE_WARNING ? STYLE_WARNING : STYLE_PLAIN,
                     "%s", progress ? progress : "starting");
    view_ranks(screen, json_object_get(job, "status"), rank_rows, draw_chart, watch);
}

/* The running jobs share most of the screen. Where too many run for that, they join the table. */
static void compose(struct watch *watch, double now)
{
    size_t running = json_array_size(watch->running);
    size_t others = json_array_size(watch->others);
    size_t height = (size_t)watch->screen.height;
    screen_paragraph(&watch->screen, "", STYLE_TITLE, "%zu running, %zu waiting; %d of %d cores busy%s",
                     running, watch->waiting, (int)(watch->cores - watch->free_cores), (int)watch->cores,
                     watch->keyboard ? "; q quits" : "");
    size_t for_table = others ? MIN(others + 2, height / 4) : 0;
    size_t share = (height - 1 - for_table) / MAX(running, 1);
    g_autoptr(json_t) listed = json_array();
    for (size_t i = 0; i < running; i++) {
        if (share >= LINES_AROUND_RANKS + 2)
            draw_running(watch, json_array_get(watch->running, i), share - LINES_AROUND_RANKS, now);
        else
            json_array_append(listed, json_array_get(watch->running, i));
    }
    json_array_extend(listed, watch->others);
    size_t unsent = MAX(watch->waiting + watch->ended, others) - others;
    if (json_array_size(listed) > 0)
        fill_with_table(watch, listed, json_array_size(listed) + unsent, now);
}

static void paint(struct watch *watch)
{
    struct screen *screen = &watch->screen;
    screen_measure(screen);
    compose(watch, phrase_now());
    if (watch->full_screen) {
        g_auto(GStrv) lines = g_strsplit(screen->text->str, "\n", 0);
        g_string_assign(screen->text, CURSOR_HOME);
        for (int i = 0; lines[i] && i < screen->height; i++)
            g_string_append_printf(screen->text, "%s%s%s", i ? "\r\n" : "",
                                   lines[i + 1] ? ERASE_LINE : ERASE_BELOW, lines[i]);
    } else {
        g_string_append_c(screen->text, '\n');
    }
    screen_flush(screen);
    fflush(stdout);
}

static void set_terminal(struct watch *watch, bool ours)
{
    if (watch->keyboard) {
        struct termios raw = watch->saved;
        raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
        tcsetattr(STDIN_FILENO, TCSANOW, ours ? &raw : &watch->saved);
    }
    if (watch->full_screen)
        fputs(ours ? ENTER_FULL_SCREEN : LEAVE_FULL_SCREEN, stdout);
    fflush(stdout);
}

/* Gives false for a signal to leave. */
static bool obey_signal(struct watch *watch)
{
    struct signalfd_siginfo signal;
    if (read(watch->signals, &signal, sizeof signal) != sizeof signal)
        return true;
    if (signal.ssi_signo == SIGTSTP) {
        set_terminal(watch, false);
        raise(SIGSTOP);
        set_terminal(watch, true);
    } else if (signal.ssi_signo != SIGWINCH) {
        return false;
    }
    paint(watch);
    return true;
}

/* Waits a second. Gives false when the user leaves. */
static bool linger(struct watch *watch)
{
    struct pollfd events[] = {{watch->signals, POLLIN, 0}, {watch->keyboard ? STDIN_FILENO : -1, POLLIN, 0}};
    int64_t until_us = g_get_monotonic_time() + SECOND_US;
    for (int64_t left_us; (left_us = until_us - g_get_monotonic_time()) > 0;) {
        if (poll(events, G_N_ELEMENTS(events), (int)(left_us / MILLISECOND_US) + 1) <= 0)
            continue;
        char key = 0;
        if ((events[0].revents && !obey_signal(watch)) ||
            (events[1].revents && (read(STDIN_FILENO, &key, 1) != 1 || g_ascii_tolower(key) == 'q')))
            return false;
    }
    return !ferror(stdout);
}

/* Only a screen that has to be given back needs its signals caught. */
static void take_terminal(struct watch *watch)
{
    watch->full_screen = watch->screen.terminal && g_strcmp0(g_getenv("TERM"), "dumb") != 0;
    if (!watch->full_screen)
        return;
    static const int caught[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH};
    sigset_t set;
    sigemptyset(&set);
    for (size_t i = 0; i < G_N_ELEMENTS(caught); i++)
        sigaddset(&set, caught[i]);
    sigprocmask(SIG_BLOCK, &set, NULL);
    watch->signals = signalfd(-1, &set, SFD_CLOEXEC);
    watch->keyboard = tcgetpgrp(STDIN_FILENO) == getpgrp() && tcgetattr(STDIN_FILENO, &watch->saved) == 0;
    set_terminal(watch, true);
}

static json_t *refresh(struct watch *watch, json_t *request, GError **error)
{
    json_array_clear(watch->running);
    json_array_clear(watch->others);
    watch->waiting = watch->ended = 0;
    json_object_set_new(request, "most_idle", json_integer(watch->screen.height));
    json_t *remarks = client_ask_pages("list", request, on_page, watch, error);
    chart_sample(watch->chart, watch->running);
    return remarks;
}

json_t *watch_run(json_t *selection, GError **error)
{
    g_autoptr(Chart) chart = chart_new();
    g_autoptr(json_t) running = json_array();
    g_autoptr(json_t) others = json_array();
    struct watch watch = {.chart = chart, .running = running, .others = others, .signals = -1};
    bool selective = json_object_size(selection) > 0;
    json_object_set_new(selection, "detail", json_integer(DETAIL_SUMMARY));
    json_object_set_new(selection, "unfinished", json_boolean(!selective));
    screen_open(&watch.screen);
    json_t *remarks = refresh(&watch, selection, error);
    bool all_ended = false;
    for (bool first = true; remarks && json_array_size(json_object_get(remarks, "complaints")) == 0;
         first = false) {
        all_ended = selective && watch.waiting + json_array_size(running) == 0;
        if (all_ended)
            break;
        if (first)
            take_terminal(&watch);
        paint(&watch);
        if (!linger(&watch))
            break;
        json_decref(remarks);
        remarks = refresh(&watch, selection, error);
    }
    set_terminal(&watch, false);
    if (all_ended)
        draw_table(&watch, others, SIZE_MAX, phrase_now());
    screen_flush(&watch.screen);
    screen_clear(&watch.screen);
    return remarks;
}
