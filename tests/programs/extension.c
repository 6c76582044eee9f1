/* An extension for any CPython: extension.call(f) calls f from C. It declares what it needs of the stable ABI
 * itself, so that it builds without Python's headers. */
#include <stddef.h>

#define METH_O 8
#define ABI_VERSION 3

struct method {
    const char *name;
    void *(*function)(void *, void *);
    int flags;
    const char *doc;
};

struct module {
    void *head[5];
    const char *name;
    const char *doc;
    ptrdiff_t size;
    struct method *methods;
    void *hooks[4];
};

void *PyObject_CallNoArgs(void *callable);
void *PyModule_Create2(struct module *module, int version);

static void *call_from_c(void *module, void *callable)
{
    return module ? PyObject_CallNoArgs(callable) : NULL;
}

void *PyInit_extension(void)
{
    static struct method methods[] = {{"call", call_from_c, METH_O, NULL}, {0}};
    static struct module module = {.name = "extension", .size = -1, .methods = methods};
    return PyModule_Create2(&module, ABI_VERSION);
}
