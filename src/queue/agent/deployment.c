#include "src/queue/agent/deployment.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "src/backends/starter.h"
#include "src/base/child.h"
#include "src/base/command.h"
#include "src/base/error.h"
#include "src/queue/protocol/engine_spec.h"
#include "src/queue/protocol/records.h"
#include "src/queue/protocol/wire.h"
#include "src/queue/transfer/files.h"

#define FAILURE_LINK "failure"
#define LONGEST_FAILURE 500
#define TIME_LIMIT "2h"

/* Its arguments are the folder with what was sent, the engine's folder, and the packages. It says only why it
 * fails. The URL may hold a secret, so it comes in a file, and wget is quiet. */
static const char script[] =
    "cd \"$2\" || exit; sent=$1; shift 2; exec 3>&2 >>\"$sent/log\" 2>&1\n"
    "fail() { echo \"$1: $(grep -m 1 '^E: \\|^tar: ' \"$sent/log\" || tail -n 1 \"$sent/log\")\" >&3; exit "
    "1; }\n"
    "packages() { $sudo env DEBIAN_FRONTEND=noninteractive apt-get -y -o DPkg::Lock::Timeout=600 \"$@\" "
    "3>&-; }\n"
    "sudo=; [ \"$(id -u)\" = 0 ] || sudo='sudo -n'; lacking=\n"
    "for package; do\n"
    "    dpkg-query -W -f '${Status}' -- \"$package\" | grep -q ' installed' || lacking=yes\n"
    "done\n"
    "if [ -n \"$lacking\" ] && command -v apt-get; then\n"
    "    $sudo true || fail 'packages need root or sudo without a password'\n"
    "    packages update; : >\"$sent/log\"\n"
    "    packages install -- \"$@\" || fail apt-get\n"
    "fi\n"
    "[ ! -e \"$sent/" DEPLOYMENT_FILES "\" ] ||\n"
    "    cp -R --remove-destination \"$sent/" DEPLOYMENT_FILES "/.\" . || fail deploy_local_files\n"
    "[ ! -e \"$sent/" DEPLOYMENT_ARCHIVE "\" ] ||\n"
    "    tar -xf \"$sent/" DEPLOYMENT_ARCHIVE "\" || fail deploy_local_archive\n"
    "if [ -e \"$sent/url\" ]; then\n"
    "    wget -q -t 3 -T 60 -i \"$sent/url\" -O \"$sent/fetched\" ||\n"
    "        { echo \"wget exited with $?\"; fail deploy_remote_archive; }\n"
    "    tar -xf \"$sent/fetched\" || fail deploy_remote_archive\n"
    "fi\n"
    "sync -f . || sync\n";

struct work {
    const json_t *setup;
    const char *digest;
    const char *sent;   /* the folder with what the courier sent */
    const char *engine; /* its folder */
    const char *mark;   /* a link there that names the digest */
};

static bool run_script(const struct agent *agent, const struct work *work, GError **error)
{
    const char *url = json_get_text(work->setup, "url");
    g_autofree char *url_path = g_build_filename(work->sent, "url", NULL);
    if (url && !g_file_set_contents(url_path, url, -1, error))
        return false;
    const char *const opening[] = {"timeout", TIME_LIMIT, "sh", "-c", script, "sh", work->sent, work->engine};
    g_auto(GStrv) packages = wire_unpack_words(json_object_get(work->setup, "packages"));
    g_autoptr(GPtrArray) argv = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(opening); i++)
        g_ptr_array_add(argv, (char *)opening[i]);
    for (char **package = packages; package && *package; package++)
        g_ptr_array_add(argv, *package);
    g_ptr_array_add(argv, NULL);
    g_autofree char *output = command_output((const char *const *)argv->pdata, agent->environment, 0, error);
    return output != NULL;
}

G_GNUC_NORETURN static void deploy(const struct agent *agent, const struct work *work)
{
    G_GNUC_UNUSED int ignored = chdir(work->engine);
    GError *error = NULL;
    g_autofree char *mark = g_build_filename(work->engine, work->mark, NULL);
    unlink(mark);
    if (run_script(agent, work, &error) &&
        (symlink(work->digest, mark) == 0 || error_from_errno(&error, "cannot write %s", mark)))
        records_remove(work->sent);
    else
        starter_make_link(work->sent, FAILURE_LINK, g_strndup(error->message, LONGEST_FAILURE));
    _exit(0);
}

/* With the lock held. */
static const char *decide(const struct agent *agent, const struct work *work, bool sent, int lock,
                          GError **error)
{
    g_autofree char *deployed = starter_read_link(work->engine, work->mark);
    g_autofree char *failure = starter_read_link(work->sent, FAILURE_LINK);
    g_autofree char *log = g_build_filename(work->sent, "log", NULL);
    if (g_strcmp0(deployed, work->digest) == 0)
        return DEPLOYMENT_READY;
    if (failure || access(log, F_OK) == 0) {
        error_set(error, "%s", failure ? failure : "it was interrupted, or the disk is full");
        return NULL;
    }
    if (!sent)
        return DEPLOYMENT_ABSENT;
    if (g_mkdir_with_parents(work->sent, 0700) != 0) {
        error_from_errno(error, "cannot start in %s", work->sent);
        return NULL;
    }
    struct child_options options = {CHILD_STREAMS(lock, CHILD_NO_STREAM, CHILD_NO_STREAM),
                                    .own_session = true};
    pid_t child = child_fork(&options, error);
    if (child == 0)
        deploy(agent, work);
    return child < 0 ? NULL : DEPLOYMENT_BUSY;
}

const char *deployment_advance(const struct agent *agent, const char *folder, const json_t *request,
                               GError **error)
{
    const json_t *setup = json_object_get(request, "setup");
    const char *digest = json_get_text(request, "digest");
    if (!files_stays_inside(digest)) {
        error_set(error, "the request is malformed");
        return NULL;
    }
    g_autofree char *engine = engine_spec_path(setup);
    g_autofree char *sent = g_build_filename(folder, digest, NULL);
    /* Nodes may share the folder, and each needs the packages. */
    g_autofree char *mark = g_strconcat(".yawatch-", strrchr(agent->folder, '/') + 1, NULL);
    g_autofree char *path = g_build_filename(engine, ".yawatch-lock", NULL);
    int lock = g_mkdir_with_parents(engine, 0777) == 0 ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    const char *state = NULL;
    if (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0)
        state = decide(agent, &(struct work){setup, digest, sent, engine, mark},
                       json_is_true(json_object_get(request, "sent")), lock, error);
    else if (errno == EWOULDBLOCK)
        state = DEPLOYMENT_BUSY;
    else
        error_from_errno(error, "cannot write in %s", engine);
    if (lock >= 0)
        close(lock);
    return state;
}
